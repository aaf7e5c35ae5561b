"""The chat in real Chromium: a long history, long replies, and ten windows that stream.

Replies come from the real CLI. Main-thread time is that thread's CPU time, layout included.
"""

import json
import statistics
from contextlib import closing, contextmanager

from benchmarks.support.rows import Row, format_value
from benchmarks.support.runs import build_team_yaml
from tests.support import claude
from tests.support.anthropic import ModelServer, Reply, Text
from tests.support.browser import Browser
from tests.support.chat import Chat, seed
from tests.support.server import Server

WORKERS = [f"W{number}" for number in range(10)]
MIXED_MARKDOWN = """## A heading

Some prose with `code`, **bold** words and [a link](https://example.com), long enough to wrap.

- One item
- Another, with `Vec<T>`

```python
def total(items):
    return sum(item.price for item in items)  # in cents
```

| Name | Count |
|---|--:|
| Apples | 3 |

"""
REPLY_SHAPES = {
    "mixed": ("", MIXED_MARKDOWN),
    "one paragraph": ("", "Some words with `code` and **bold** that never end, "),
    "one list": ("", "- An item with `code` and **bold** in it\n"),
    "one code fence": ("```python\n", "total = sum(item.price for item in items)  # in cents\n"),
}
TRACE_CATEGORIES = ["devtools.timeline", "disabled-by-default-devtools.timeline"]
END_MARKER = "The very end."
OPEN_CHAT_SCRIPT = """async (lastText) => {
    const { openChat } = await import("/static/ui/intents.js");
    const start = performance.now();
    openChat("shop", "BOSS");
    while (!document.querySelector(".chat-rows")?.textContent.includes(lastText)) {
      await new Promise(requestAnimationFrame);
    }
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
}"""
RENDER_ONCE_SCRIPT = """async (texts) => {
    const { marked } = await import("/static/vendor/marked/marked.js");
    const container = document.body.appendChild(document.createElement("div"));
    container.style.cssText = "position: fixed; width: 480px";
    const start = performance.now();
    container.innerHTML = texts.map((text) => marked.parse(text)).join("");
    container.offsetHeight;
    container.remove();
    return performance.now() - start;
}"""
FRAME_RATE_SCRIPT = """async (seconds) => {
    let frames = 0;
    const start = await new Promise(requestAnimationFrame);
    while ((await new Promise(requestAnimationFrame)) - start < seconds * 1000) frames += 1;
    return frames / seconds;
}"""
IS_RENDERED_SCRIPT = (
    "(end) => document.querySelector('.reply .markdown > :last-child')?.textContent.includes(end)"
)


def run(directory):
    with ModelServer() as model, closing(Browser()) as browser:
        env = claude.build_environment(directory / "home", model)

        @contextmanager
        def start_server(name):
            server = Server(directory / name, env, {"shop": build_team_yaml(WORKERS)})
            with server, browser.profile() as tabs:
                tabs.context.set_default_timeout(300_000)
                yield server, tabs
                assert not tabs.errors, tabs.errors

        with start_server("history") as (server, tabs):
            yield measure_history(server, tabs)
        for shape, size in [*((shape, 200_000) for shape in REPLY_SHAPES), ("mixed", 2_000_000)]:
            with start_server(f"{shape} {size}") as (server, tabs):
                yield from measure_long_reply(tabs.open(server.link), model, shape, size)
        with start_server("windows") as (server, tabs):
            yield measure_ten_windows(server, tabs.open(server.link), model)


def measure_history(server, tabs):
    texts = [
        f"{MIXED_MARKDOWN}Answer {index}." if index % 2 else f"Question {index}?"
        for index in range(5000)
    ]
    seed(server, texts)
    page = tabs.open(server.link)
    durations = []
    for _ in range(5):
        page.locator('[data-agent="BOSS"]').wait_for()
        durations.append(page.evaluate(OPEN_CHAT_SCRIPT, "Answer 4999."))
        Chat.of(page, "BOSS").button("Close").click()
        page.reload()
    render_once_ms = page.evaluate(RENDER_ONCE_SCRIPT, texts)
    baseline = f"{format_value(render_once_ms, 'ms')}: drawing them all with marked"
    label = "Opening 5,000 messages, median of 5"
    return Row(label, statistics.median(durations), "ms", at_most=300, baseline=baseline)


def measure_long_reply(page, model, shape, size):
    prefix, repeated_text = REPLY_SHAPES[shape]
    text = prefix + repeated_text * (size // len(repeated_text)) + END_MARKER
    chat = Chat.open(page)
    model.push(Reply(Text(text, chunk=20)))
    browser = page.context.browser
    browser.start_tracing(page=page, categories=TRACE_CATEGORIES)
    chat.send("Write")
    page.wait_for_function(IS_RENDERED_SCRIPT, arg=END_MARKER, polling=200)
    page.evaluate(FRAME_RATE_SCRIPT, 0.3)
    task_durations = list_main_thread_durations(json.loads(browser.stop_tracing())["traceEvents"])
    cpu_seconds, longest_ms = sum(task_durations) / 1000, max(task_durations)
    render_once_ms = page.evaluate(RENDER_ONCE_SCRIPT, [text])

    name = f"{size // 1000:,} KB, {shape}"
    baseline = f"{format_value(render_once_ms / 1000, 's')}: drawing it once, whole, with marked"
    limit = 2 if size <= 200_000 else None
    yield Row(f"{name}: main thread", cpu_seconds, "s", at_most=limit, baseline=baseline)
    baseline = f"{format_value(render_once_ms, 'ms')}: the same"
    yield Row(f"{name}: longest task", longest_ms, "ms", at_most=100, baseline=baseline)


def list_main_thread_durations(trace):
    """Return the CPU time in milliseconds of each main-thread task in `trace`."""
    main_thread = next(
        (event["pid"], event["tid"]) for event in trace if event["name"] == "FireAnimationFrame"
    )
    task_events = [
        event
        for event in trace
        if event["name"] == "RunTask" and (event["pid"], event["tid"]) == main_thread
    ]
    return [task.get("tdur", 0) / 1000 for task in task_events]


def measure_ten_windows(server, page, model):
    chats = [Chat.open(page, worker) for worker in WORKERS]
    idle_frame_rate = page.evaluate(FRAME_RATE_SCRIPT, 2)
    model.responder = lambda request: Reply(Text(MIXED_MARKDOWN * 200, chunk=12), delay=0.02)
    for worker in WORKERS:
        server.send_message(worker, "Write")
    for chat in chats:
        chat.replies.locator("table").first.wait_for()
    frame_rate = page.evaluate(FRAME_RATE_SCRIPT, 8)
    assert all(chat.button("Stop").is_visible() for chat in chats)
    baseline = f"{format_value(idle_frame_rate)}: the same windows, idle"
    return Row(
        "Frames a second, ten windows at 50 deltas/s", frame_rate, at_least=50, baseline=baseline
    )
