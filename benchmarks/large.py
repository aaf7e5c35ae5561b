"""The page on large inputs: 1,000 agents, a directory of 100,000 files, and a file of 1 GB.

Each baseline is the same step on a small input. Times run from the action to its paint.
"""

import statistics
from contextlib import closing

from benchmarks.graph import measure_graph
from benchmarks.support.rows import Row, format_value
from tests.page.teams import SMALL
from tests.support.browser import Browser
from tests.support.chat import Chat
from tests.support.server import Server

THOUSAND_AGENTS = {
    "BOSS": "",
    **{f"LEAD-{lead}": "BOSS" for lead in range(30)},
    **{f"WORKER-{worker}": f"LEAD-{worker % 30}" for worker in range(969)},
}
TIME_ACTION_SCRIPT = """async () => {
    const findRow = (name) => [...document.querySelectorAll("[role=treeitem]")]
      .find((item) => item.textContent.startsWith(name));
    const hasText = (selector, text) =>
      document.querySelector(selector)?.textContent.includes(text);
    const start = performance.now();
    %s;
    while (!(%s)) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""
PRESS_KEY_SCRIPT = (
    "document.querySelector('.tree').dispatchEvent(new KeyboardEvent('keydown', {key: '%s'}))"
)
TYPE_MENTION_SCRIPT = """const input = document.querySelector("agent-chat textarea");
    input.value = "@%s";
    input.dispatchEvent(new Event("input"))"""
LOG_LINE = b"2027-01-07 12:00:00 INFO order 1234567 was paid, and its receipt has been sent\n"


def run(directory):
    with closing(Browser()) as browser:
        large = measure_graph(browser, directory / "thousand", THOUSAND_AGENTS, "WORKER-7")
        small = measure_graph(browser, directory / "five", SMALL, "API")
        rows = [
            ("1,000 agents: reload to graph drawn", "ms", {"at_most": 2000}),
            ("1,000 agents: nodes touched by one's run", "", {"at_most": 1}),
            ("1,000 agents: frames a second while panning", "", {"at_least": 30}),
        ]
        yield from build_comparison_rows(rows, large, small, "five agents")

        large = measure_file_tree(browser, directory / "many", 100_000, 2**30)
        small = measure_file_tree(browser, directory / "few", 100, 2**20)
        rows = [
            ("100,000 files: opening their folder", "ms", {"at_most": 2000}),
            ("100,000 files: a step in the tree", "ms", {"at_most": 50}),
            ("100,000 files: the first `@` search", "ms", {"at_most": 1000}),
            ("100,000 files: later searches", "ms", {"at_most": 100}),
            ("1 GB: opening it in the viewer", "ms", {"at_most": 300}),
        ]
        yield from build_comparison_rows(rows, large, small, "100 files, or 1 MB")


def build_comparison_rows(rows, large, small, baseline_label):
    for (label, unit, target), measured, baseline in zip(rows, large, small, strict=True):
        yield Row(
            label,
            measured,
            unit,
            **target,
            baseline=f"{format_value(baseline, unit)}: {baseline_label}",
        )


def measure_file_tree(browser, directory, file_count, log_size):
    server = Server(
        directory, {"HOME": str(directory)}, {"shop": "agents: [{id: BOSS, model: demo}]"}
    )
    (server.root / "data").mkdir()
    for index in range(file_count):
        (server.root / f"data/order-{index:06}.json").touch()
    with (server.root / "server.log").open("wb") as log:
        log.write(LOG_LINE * (2**20 // len(LOG_LINE)))
        log.truncate(log_size)  # a sparse file: the remainder uses no disk space

    with server, browser.profile() as tabs:
        page = tabs.open(server.link)
        Chat.open(page)

        def time_action(action, condition="true"):
            return page.evaluate(TIME_ACTION_SCRIPT % (action, condition))

        def time_search(index):
            return time_action(
                TYPE_MENTION_SCRIPT % f"{index:06}", f"hasText('.completion', '{index:06}')"
            )

        first_search_ms, later_search_ms = (
            time_search(1),
            statistics.median(map(time_search, range(2, 9))),
        )
        page.get_by_role("treeitem", name="server.log").wait_for()
        view_file_ms = time_action(
            "findRow('server.log').click()", "hasText('.listing', 'receipt')"
        )
        open_directory_ms = time_action("findRow('data').click()", "findRow('order-000000')")
        key_press_ms = statistics.median(
            time_action(PRESS_KEY_SCRIPT % "ArrowDown") for _ in range(9)
        )
        assert not tabs.errors, tabs.errors
    return open_directory_ms, key_press_ms, first_search_ms, later_search_ms, view_file_ms
