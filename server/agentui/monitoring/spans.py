"""Converts a run's events to spans for its tasks, turns, tool calls and questions."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from agentui.monitoring import attributes
from agentui.protocol.events import Event, Question, TaskChanged, ToolCall, ToolResult, TurnEnded
from agentui.protocol.masking import mask_secrets
from agentui.protocol.states import UNFINISHED

TRACED_TYPES = ("task", "turn", "tool_call", "tool_result", "question")

# Attribute names from OpenTelemetry's semantic conventions for generative AI.
SEMANTIC_CONVENTIONS = {
    "agent": "gen_ai.agent.name",
    "model": "gen_ai.response.model",
    "output": "gen_ai.usage.output_tokens",
    "cache_read": "gen_ai.usage.cache_read.input_tokens",
    "cache_write": "gen_ai.usage.cache_creation.input_tokens",
    "input": "gen_ai.usage.input_tokens",
}


@dataclass
class TraceSpan:
    id: int
    parent: int | None
    name: str
    start: float
    attributes: dict[str, attributes.AttributeValue]
    end: float | None = None
    failure: str | None = None


def get_trace_id(run: str) -> int:
    """Return the run id repeated twice, so that each id can be derived from the other."""
    return int(run * 2, 16)


def build_spans(events: Iterable[Event]) -> list[TraceSpan]:
    """Return the spans of the latest attempt. After a resume, their parent is the first root."""
    trace = _TraceBuilder()
    for event in events:
        trace.add_event(event)
    return trace.spans


class _TraceBuilder:
    def __init__(self) -> None:
        self.spans: list[TraceSpan] = []
        # By task id, then by span key.
        self._open_spans: dict[str | None, dict[str, TraceSpan]] = {}
        self._first_root_id: int | None = None  # the root span of the first attempt

    def add_event(self, event: Event) -> None:
        match event:
            case TaskChanged():
                self._handle_task_change(event)
            case TurnEnded():
                usage = event.usage
                if turn := self._end_span(
                    event, "turn", "error" if event.outcome == "error" else None
                ):
                    # The convention counts cached tokens as input too.
                    turn.attributes[SEMANTIC_CONVENTIONS["input"]] = usage.tokens - usage.output
            case ToolCall():
                name = mask_secrets(event.name)  # a model can call a tool that does not exist
                span = self._start_span(event, f"call {event.call}", f"execute_tool {name}")
                span.attributes["gen_ai.operation.name"] = "execute_tool"
                span.attributes["gen_ai.tool.name"] = name
            case ToolResult():
                self._end_span(event, f"call {event.call}", "failed" if event.failed else None)
            case Question(state="open"):
                self._start_span(event, f"question {event.id}", f"ask {event.kind}")
            case Question():
                self._end_span(event, f"question {event.id}")

    def _handle_task_change(self, event: TaskChanged) -> None:
        if event.task not in self._open_spans:
            if event.parent is None:
                self.spans = []  # an earlier attempt's spans were exported when it ended
            span = self._start_span(
                event, "task", f"invoke_agent {attributes.get_agent_label(event)}".strip()
            )
            parent = self._open_spans.get(event.parent, {}).get("task")
            span.parent, self._first_root_id = (
                parent.id if parent else self._first_root_id,
                self._first_root_id or span.id,
            )
            span.attributes["gen_ai.operation.name"] = "invoke_agent"
        if event.state == "running" and "turn" not in self._open_spans[event.task]:
            self._start_span(event, "turn", "turn").attributes = {}
        elif event.state not in UNFINISHED:
            failed = event.state in ("error", "interrupted", "rejected")
            self._end_span(event, "task", (event.reason or event.state) if failed else None)
            self._abort_spans(event, *self._open_spans.pop(event.task).values())

    def _start_span(self, event: Event, key: str, name: str) -> TraceSpan:
        task_spans = self._open_spans.setdefault(event.task, {})
        parent = task_spans.get("turn") or task_spans.get("task")
        id = int.from_bytes(hashlib.sha256(f"{event.seq} {key}".encode()).digest()[:8])
        task_spans[key] = TraceSpan(
            id, parent.id if parent else None, name, event.at, _build_attributes(event)
        )
        self.spans.append(task_spans[key])
        return task_spans[key]

    def _end_span(self, event: Event, key: str, failure: str | None = None) -> TraceSpan | None:
        task_spans = self._open_spans.get(event.task, {})
        if span := task_spans.pop(key, None):
            span.end, span.failure = event.at, failure
            span.attributes |= _build_attributes(event)
            if key == "turn":
                calls = [name for name in task_spans if name.startswith("call ")]
                self._abort_spans(event, *map(task_spans.pop, calls))
        return span

    def _abort_spans(self, event: Event, *spans: TraceSpan) -> None:
        for span in spans:
            span.end, span.failure = event.at, "cut short"


def _build_attributes(event: Event) -> dict[str, attributes.AttributeValue]:
    named = attributes.get_attributes(event).items()
    return {SEMANTIC_CONVENTIONS.get(name, f"agentui.{name}"): value for name, value in named}
