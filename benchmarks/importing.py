"""Importing 500 agent files in mixed styles, with the command and over HTTP.

The baseline is the same import of one file, which is mostly startup time.
"""

import statistics
import time

from benchmarks.support.rows import Row, format_value
from tests.support.agentfiles import write_agents
from tests.support.server import Server

FILE_COUNT = 500


def run(directory):
    with Server(directory, {"HOME": str(directory)}) as server:

        def import_with_cli(root):
            result = server.run_cli("import", root, "-p", root)
            assert result.returncode == 0, result.stderr

        def import_over_http(root):
            server.post("/api/imports", root=str(root))

        for label, import_agents in (
            ("`agentui import`", import_with_cli),
            ("POST /api/imports", import_over_http),
        ):
            single_file_seconds, all_files_seconds = (
                _measure_import(directory, import_agents, file_count)
                for file_count in (1, FILE_COUNT)
            )
            baseline = f"{format_value(single_file_seconds, 's')}: one file"
            yield Row(
                f"{label}, {FILE_COUNT} files", all_files_seconds, "s", at_most=2, baseline=baseline
            )


def _measure_import(directory, import_agents, file_count):
    durations = []
    for attempt in range(3):
        root = directory / f"{import_agents.__name__}-{file_count}-{attempt}"
        write_agents(root / ".claude/agents", file_count)
        start = time.perf_counter()
        import_agents(root)
        durations.append(time.perf_counter() - start)
        assert (root / ".agentui/project.yaml").read_text().count("source:") == file_count
    return statistics.median(durations)
