"""200 SIGKILLs of a busy server, at random moments. It takes about ten minutes."""

from benchmarks.support.rows import Row
from tests.support import endurance

SLOW = True


def run(directory):
    violations, counts = endurance.kill_at_random(directory, kills=200, seed=2)
    for name, count in counts.items():
        yield Row(name.capitalize(), count)
    for name in dict.fromkeys(["processes left", *violations]):
        yield Row(name.capitalize(), violations[name], at_most=0)
