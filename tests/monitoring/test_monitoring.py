import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from agentui.monitoring import logs, spans
from agentui.monitoring.metrics import Metrics
from agentui.protocol.events import ToolCall
from agentui.store import events
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.fake_engine import AppHarness, format_dispatch
from tests.support.waiting import wait_until

SECRET = "hunter2"
TEAM = "agents: [{id: BOSS}, {id: API, parents: BOSS, model: demo}]"


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/traces"
            server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def parse_metrics(text):
    samples = [
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    ]
    return lambda name, **labels: sum(
        sample.value
        for sample in samples
        if sample.name == f"agentui_{name}" and labels.items() <= sample.labels.items()
    )


def test_a_run_appears_in_metrics_traces_and_logs_without_its_text(serve, model, collector):
    endpoint = f"http://127.0.0.1:{collector.server_port}"
    env = {"AGENTUI_LOG_FORMAT": "json", "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}
    server = serve(shop=TEAM, env=env)
    model.push(
        Reply(ToolUse("Bash", {"command": f"rm -rf {SECRET}"})),
        Reply(Text(format_dispatch("API", SECRET) + format_dispatch(SECRET))),
        Reply(Text(SECRET)),
        Reply(Text(SECRET), Hold()),
    )
    run = server.send_message("BOSS", f"The password is {SECRET}")
    question = server.wait_for_question()
    sum_metric = parse_metrics(server.api.get("/metrics").text)
    assert (sum_metric("questions_open"), sum_metric("tasks", state="running")) == (1, 1)
    server.post(f"/api/questions/{question['id']}", allow=False, message=SECRET)
    run = server.wait_for_task(run, "ok")

    server.api.get("/metrics")  # scraping again counts nothing twice
    sum_metric = parse_metrics(text := server.api.get("/metrics").text)
    assert (sum_metric("tasks_ended_total", state="ok"), sum_metric("tasks_ended_total")) == (2, 3)
    assert (sum_metric("turns_total", engine="claude"), sum_metric("run_seconds_count")) == (2, 1)
    assert sum_metric("tokens_total", kind="output") == run["usage"]["output"] == 30
    assert sum_metric("cost_dollars_total") == pytest.approx(run["usage"]["cost"])
    assert (sum_metric("questions_closed_total", state="denied"), sum_metric("questions_open")) == (
        1,
        0,
    )

    interrupted = server.wait_for_task(server.send_message("BOSS", SECRET), "running")
    server.stop()
    server.start().stop()
    wait_until(lambda: len(collector.bodies) >= 2)
    traces = {}
    for body in collector.bodies:
        for span in (
            ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
        ):
            traces.setdefault(span.trace_id.hex(), []).append(span)

    def build_tree(trace, parent=None):
        children = [
            span for span in trace if span.parent_span_id == (parent.span_id if parent else b"")
        ]
        assert all(0 < span.start_time_unix_nano <= span.end_time_unix_nano for span in children)
        return [(span.name, span.status.message, *build_tree(trace, span)) for span in children]

    assert build_tree(traces[run["id"] * 2]) == [
        (
            *("invoke_agent BOSS", ""),
            ("turn", "", ("execute_tool Bash", "failed"), ("ask approval", "")),
            ("invoke_agent API", "", ("turn", "", ("execute_tool Glob", ""))),
            ("invoke_agent", "rejected"),
            ("turn", ""),
        )
    ]
    assert build_tree(traces[interrupted["id"] * 2]) == [
        ("invoke_agent BOSS", "interrupted", ("turn", "cut short"))
    ]

    lines = [json.loads(line) for line in server.log.splitlines()]
    states = [
        line["state"]
        for line in lines
        if line["message"] == "task" and line["task"] == interrupted["id"]
    ]
    assert states == ["queued", "running", "interrupted"]
    all_output = text + server.greeting + server.log + repr(collector.bodies)
    assert SECRET not in all_output
    assert server.token not in all_output


async def test_a_resumed_run_adds_to_its_trace_and_long_logs_are_paged(tmp_path, monkeypatch):
    monkeypatch.setattr(events, "PAGE_SIZE", 2)
    async with AppHarness(tmp_path, "agents: [{id: BOSS}]") as team:
        store, run = team.app.store, team.submit_task("BOSS")

        async def collect_spans():
            await team.wait_for_turns()
            traced_events = events.iter_events(
                store.database, 0, store.seq, spans.TRACED_TYPES, run
            )
            return spans.build_spans([event async for event in traced_events])

        turn = await team.get_turn("BOSS")
        turn.emit(ToolCall(call="1", name="Bash", title="sleep"))
        turn.fail()
        first = await collect_spans()
        assert [span.failure for span in first] == ["failed", "error", "cut short"]
        await team.task_service.resume_task(run)
        await team.complete_turn("BOSS", "Done")
        root, turn = await collect_spans()
        assert (root.parent, turn.parent, root.failure) == (first[0].id, root.id, None)
        app = team.app
        metrics = Metrics(app.store, app.catalog, app.active_tasks, app.questions, app.usage_limits)
        sum_metric = parse_metrics((await metrics.scrape()).decode())
        assert (sum_metric("tasks_ended_total"), sum_metric("turns_total", outcome="error")) == (
            2,
            1,
        )


@pytest.mark.parametrize(
    ("name", "message", "arguments", "expected"),
    [
        ("agentui.core", "Kept %s: %s", ("a\nb", OSError(SECRET)), "Kept a\nb: OSError"),
        ("httpx2", "POST %s", (f"https://hooks.example/{SECRET}",), "POST %s"),
        ("asyncio", f"Exception in callback say({SECRET!r})", (), "withheld"),
    ],
)
def test_a_logged_failure_is_one_line_that_quotes_nothing(name, message, arguments, expected):
    with pytest.raises(ValueError, match=SECRET) as raised:
        int(SECRET)
    record = logging.LogRecord(name, 40, "a.py", 1, message, arguments, (None, raised.value, None))
    [text] = logs.JsonFormatter().format(record).splitlines()
    line = json.loads(text)
    assert (line["message"], line["exception"], len(line["stack"])) == (expected, "ValueError", 1)
    assert SECRET not in text
