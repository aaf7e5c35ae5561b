"""Search over 100,000 messages: the API's response, and a key press to results on the screen.

Words follow Zipf's law, as in prose. The baseline scans the same database with LIKE.
"""

import itertools
import random
import sqlite3
import statistics
import string
from contextlib import closing

from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import measure_median
from tests.support.browser import Browser
from tests.support.chat import seed
from tests.support.server import Server

MESSAGE_COUNT = 100_000
PROJECT_YAML = "agents: [{id: BOSS, model: demo}]"
TYPE_QUERY_SCRIPT = """async (query) => {
    const input = document.querySelector("message-search input");
    const rendered = new Promise((resolve) =>
      new MutationObserver(resolve).observe(document.querySelector(".hits"), {childList: true}));
    const start = performance.now();
    input.value = query;
    input.dispatchEvent(new Event("input"));
    await rendered;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""


def run(directory):
    rng = random.Random(1)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(30_000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    texts = [
        " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(5, 120)))
        for _ in range(MESSAGE_COUNT)
    ]
    queries = {
        "a rare word": {"q": words[-1]},
        "the commonest word": {"q": words[0]},
        "three words": {"q": f"{words[1]} {words[40]} {words[900]}"},
        "two letters": {"q": words[0][:2]},
        "one letter": {"q": words[0][0]},
        "a word of another project": {"q": words[0], "project": "blog"},
    }
    with Server(
        directory, {"HOME": str(directory)}, {"shop": PROJECT_YAML, "blog": PROJECT_YAML}
    ) as server:
        seed(server, texts)
        with closing(sqlite3.connect(server.home / "agentui.db")) as database:
            sql = "SELECT data FROM events WHERE data LIKE ? ORDER BY seq DESC LIMIT 100"
            scan_ms = measure_median(lambda: database.execute(sql, [f"%{words[-1]}%"]).fetchall())
        baseline = f"{format_value(scan_ms, 'ms')}: a scan for the rare word"
        for name, query in queries.items():
            elapsed_ms = measure_median(
                lambda query=query: server.get("/api/search", limit=100, **query)
            )
            yield Row(f"Answer to {name}", elapsed_ms, "ms", at_most=100, baseline=baseline)

        with closing(Browser()) as browser, browser.profile() as tabs:
            page = tabs.open(server.link)
            page.get_by_role("button", name="Search conversations").click()
            elapsed_ms = statistics.median(
                page.evaluate(TYPE_QUERY_SCRIPT, word) for word in words[100:1000:100]
            )
            assert page.locator(".hit mark").count() > 0
        yield Row(
            "From a key to results on the screen", elapsed_ms, "ms", at_most=100, baseline=baseline
        )
