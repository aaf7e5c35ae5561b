"""What a permission verdict costs, in a repository of 20,000 files."""

import shlex
import subprocess
import time
from functools import partial
from statistics import median

from agentui.engines.permissions import judge_edit, judge_shell
from agentui.protocol.turns import LaunchConfig
from benchmarks.support.rows import Row, format_value
from tests.support.project_directory import ProjectDirectory
from tests.support.repositories import run_git

COMMANDS = ("cat src/0/0.py", "git status", "git diff", "rg foo", "grep -rn foo .")


def measure_milliseconds(function):
    durations = []
    for _ in range(15):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return median(durations) * 1000


def run(directory):
    files = {f"src/{index % 200}/{index}.py": "pass\n" for index in range(20_000)}
    root = ProjectDirectory(
        directory.resolve(), {**files, ".env": "KEY=1\n", ".gitignore": ".env\n"}
    ).path
    run_git(root, "init", "--quiet")
    run_git(root, "add", "--all")
    run_git(root, "-c", "gc.auto=0", "commit", "--quiet", "--message=First")
    launch = LaunchConfig(conversation="c", agent="A", root=root, cwd=root)
    for command in COMMANDS:
        classify_command = partial(judge_shell, launch, command)
        assert classify_command()[0] == "allow"
        run_command = partial(
            subprocess.run,
            shlex.split(command),
            cwd=root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        baseline = f"{format_value(measure_milliseconds(run_command), 'ms')}: running it"
        yield Row(
            f"Classify `{command}`", measure_milliseconds(classify_command), "ms", baseline=baseline
        )
    yield Row(
        "Judge an edit", measure_milliseconds(partial(judge_edit, launch, ["src/a.py"])), "ms"
    )
