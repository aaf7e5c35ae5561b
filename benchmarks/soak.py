"""10,000 turns of the real CLI through one server. It takes about ten minutes."""

from benchmarks.support.rows import Row, format_value
from tests.support import endurance

SLOW = True
METRICS = ("Memory (RSS)", "MB"), ("Descriptors", ""), ("Threads", ""), ("Processes", "")


def run(directory):
    early_sample, late_sample = endurance.soak(directory, turns=10_000)
    for (name, unit), before, after in zip(METRICS, early_sample, late_sample, strict=True):
        baseline = f"{format_value(before, unit)}: after 2,000"
        yield Row(name, after, unit, at_most=before * 1.1 + 2, baseline=baseline)
