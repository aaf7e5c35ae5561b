"""Exports each finished run to an OpenTelemetry collector. Requires the extra `otlp`."""

import asyncio
import os
import threading
from importlib.metadata import version

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from agentui.monitoring import spans
from agentui.protocol.events import Event, TaskChanged
from agentui.protocol.states import UNFINISHED
from agentui.store import events
from agentui.store.database import Database

MAX_QUEUED_SPANS = 100_000  # a run's spans are queued all at once
SHUTDOWN_TIMEOUT = 1.0  # seconds to wait for the collector at shutdown


class Exporter:
    """The SDK reads the `OTEL_` variables, and sends and retries in its own thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._processor = BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=MAX_QUEUED_SPANS)
        self._scope = InstrumentationScope("agentui", version("agentui-control-plane"))
        name = os.environ.get("OTEL_SERVICE_NAME") or "agentui"
        self._resource = Resource.create({"service.name": name})

    async def export(self, event: Event) -> None:
        if not isinstance(event, TaskChanged) or event.parent or event.state in UNFINISHED:
            return
        run_events = events.iter_events(
            self._database, event.position - 1, event.seq, spans.TRACED_TYPES, event.id
        )
        for span in spans.build_spans([run_event async for run_event in run_events]):
            self._processor.on_end(self._build_readable_span(spans.get_trace_id(event.id), span))

    async def close(self) -> None:
        """Flush in a daemon thread: the SDK's timeout is fixed, and a pool thread blocks exit."""
        flush_thread = threading.Thread(target=self._processor.shutdown, daemon=True)
        flush_thread.start()
        await asyncio.to_thread(flush_thread.join, SHUTDOWN_TIMEOUT)

    def _build_readable_span(self, trace_id: int, span: spans.TraceSpan) -> ReadableSpan:
        def build_context(id: int) -> SpanContext:
            return SpanContext(trace_id, id, False, TraceFlags(TraceFlags.SAMPLED))

        return ReadableSpan(
            span.name,
            build_context(span.id),
            build_context(span.parent) if span.parent else None,
            self._resource,
            span.attributes,
            status=Status(StatusCode.ERROR, span.failure) if span.failure else Status(),
            start_time=round(span.start * 1e9),
            end_time=round((span.end or span.start) * 1e9),
            instrumentation_scope=self._scope,
        )
