"""A graph of 200 agents in Chromium, compared with one of five."""

import statistics

from benchmarks.support.rows import Row, format_value
from tests.page.screen import find_node, wait_for_graph
from tests.page.teams import BIG, SMALL, build_project_yaml
from tests.support.browser import Browser
from tests.support.server import Server

RELOAD_COUNT = 5
RENDER_TIME_SCRIPT = """
new MutationObserver((_, observer) => {
  if (!document.querySelector(".node")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.renderedAt = performance.now())));
}).observe(document, { subtree: true, childList: true });
"""
OBSERVE_MUTATIONS_SCRIPT = """() => {
  window.mutatedNodes = new Set();
  const recordMutation = ({ target }) => mutatedNodes.add(target.closest(".place") ?? target);
  new MutationObserver((records) => records.forEach(recordMutation)).observe(
    document.querySelector("agent-graph"), { subtree: true, childList: true, attributes: true });
}"""
PAN_SCRIPT = """async () => {
  const canvas = document.querySelector(".canvas");
  const start = performance.now();
  for (let frame = 0; frame < 120; frame++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaX: frame % 40 < 20 ? 4 : -4 }));
    await new Promise(requestAnimationFrame);
  }
  return 120_000 / (performance.now() - start);
}"""


def run(directory):
    browser = Browser()
    try:
        large = measure_graph(browser, directory / "big", BIG, "WORKER-7")
        small = measure_graph(browser, directory / "small", SMALL, "API")
    finally:
        browser.close()
    rows = [
        (f"Reload to graph drawn, median of {RELOAD_COUNT}", "ms", {}),
        ("Nodes touched by one agent's run", "", {"at_most": 1}),
        ("Frames a second while panning", "", {"at_least": 50}),
    ]
    for (label, unit, target), measured, baseline in zip(rows, large, small, strict=True):
        yield Row(
            label, measured, unit, **target, baseline=f"{format_value(baseline, unit)}: five agents"
        )


def measure_graph(browser, directory, parents_by_agent, worker):
    env = {"HOME": str(directory), "PATH": "/usr/bin:/bin"}
    with (
        Server(directory, env, {"shop": build_project_yaml(parents_by_agent)}) as server,
        browser.profile() as tabs,
    ):
        tabs.context.add_init_script(RENDER_TIME_SCRIPT)
        page = tabs.open(server.link)
        load_durations = []
        for _ in range(RELOAD_COUNT):
            wait_for_graph(page)
            page.reload()
            load_durations.append(page.wait_for_function("() => window.renderedAt").json_value())

        wait_for_graph(page)
        page.evaluate(OBSERVE_MUTATIONS_SCRIPT)
        server.send_message(worker, "Go")
        find_node(page, worker).and_(page.locator('[data-status="ok"]')).wait_for()
        return (
            statistics.median(load_durations),
            page.evaluate("mutatedNodes.size"),
            page.evaluate(PAN_SCRIPT),
        )
