"""A scripted Anthropic Messages API on loopback, so that the real claude CLI runs offline.

    with ModelServer() as model:
        model.push(Reply(Text("before "), hold := Hold(), Text("after")), Error(529))
        ...
        hold.release()
        assert "hello" in model.main_requests[-1].last_user_text

Each request of the agent loop takes the next pushed reply. When none is left,
`responder(request)` decides, and by default replies "ok".
"""

import contextlib
import json
import threading
import time
import uuid
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Text:
    text: str
    chunk: int = 16  # characters in a delta


@dataclass
class Thinking:
    text: str
    chunk: int = 16


@dataclass
class ToolUse:
    name: str
    input: dict
    id: str = field(default_factory=lambda: "toolu_" + uuid.uuid4().hex[:20])


class Hold:
    """A reply part that blocks the stream until `release()` or server shutdown.

    `Text` on both sides of a hold is one block.
    """

    def __init__(self, event=None):
        self.reached = threading.Event()
        self.event = event or threading.Event()

    def release(self):
        self.event.set()


@dataclass
class Drop:
    """A reply part that aborts the stream inside the preceding block.

    Put a `Hold` before it and release that once the text was seen, or the CLI may never read it.
    """

    error: bool = False  # send an `overloaded_error` event instead of disconnecting


class Reply:
    def __init__(
        self, *parts, delay=0.0, stop_reason=None, input_tokens=100, output_tokens=10, headers=None
    ):
        self.parts = parts
        self.delay = delay  # seconds between deltas
        uses_tool = any(isinstance(part, ToolUse) for part in parts)
        self.stop_reason = stop_reason or ("tool_use" if uses_tool else "end_turn")
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens
        self.headers = headers or {}


@dataclass
class Error:
    status: int
    type: str = "api_error"
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


def plan_headers(*, resets, five_hour=0.0, week=0.0):
    """A subscription's rate limit headers. `five_hour` and `week` are utilizations from 0 to 1."""
    values = {
        "status": "rejected" if max(five_hour, week) >= 1 else "allowed",
        "reset": int(resets),
        "representative-claim": "seven_day" if week >= 1 else "five_hour",
        "5h-utilization": five_hour,
        "5h-reset": int(resets),
        "7d-utilization": week,
        "7d-reset": int(resets),
    }
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in values.items()}


def usage_limit(resets):
    """A 429 error: the five-hour window is exhausted until the Unix time `resets`."""
    return Error(429, "rate_limit_error", headers=plan_headers(resets=resets, five_hour=1))


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    size: int  # of the body, in bytes
    at: float = field(default_factory=time.monotonic)
    delta_times: list = field(default_factory=list)  # when each delta of the reply was sent

    @property
    def is_main(self):
        """True for the agent loop (sub-agents and compaction too), not a title or model probe."""
        return self.path == "/v1/messages" and bool(
            self.body.get("tools") or "context_management" in self.body
        )

    @property
    def is_subagent(self):
        return "x-claude-code-agent-id" in self.headers

    @property
    def is_compaction(self):
        return "CRITICAL: Respond with TEXT ONLY" in self.last_user_text

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def system_text(self):
        return _extract_text(self.body.get("system", ""))

    @property
    def last_user_text(self):
        user_messages = [
            entry for entry in self.body.get("messages", []) if entry["role"] == "user"
        ]
        return _extract_text(user_messages[-1]["content"]) if user_messages else ""

    @property
    def text(self):
        """The text of the system prompt and of every message."""
        entries = [_extract_text(entry["content"]) for entry in self.body.get("messages", [])]
        return "\n".join([self.system_text, *entries])


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, responder=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.responder = responder or (lambda request: Reply(Text("ok")))
        self.requests = []
        self.script = deque()
        self.stopped = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def push(self, *replies):
        self.script.extend(replies)

    @property
    def main_requests(self):
        return [request for request in self.requests if request.is_main]

    def reply_for(self, request):
        if not request.is_main:
            return Reply(Text("ok"))
        try:
            return self.script.popleft()
        except IndexError:
            return self.responder(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # the CLI disconnects when it is stopped
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("content-length", 0))
        raw_body = self.rfile.read(length)
        if len(raw_body) < length:
            raise ConnectionError
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(urlsplit(self.path).path, headers, json.loads(raw_body or "{}"), length)
        self.server.requests.append(request)
        if request.path == "/v1/messages/count_tokens":
            self._send_json(200, {"input_tokens": length // 4}, {})
        elif request.path != "/v1/messages":
            self._send_error(Error(404, "not_found_error", "not scripted"))
        elif isinstance(reply := self.server.reply_for(request), Error):
            self._send_error(reply)
        elif request.body.get("stream"):
            self._stream_reply(request, reply)
        else:
            self._send_json(200, _build_message(reply, request.body["model"]), reply.headers)

    do_GET = do_HEAD = do_POST

    def _send_headers(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, status, body, headers):
        data = json.dumps(body).encode()
        self._send_headers(
            status, {"content-type": "application/json", "content-length": len(data), **headers}
        )
        if self.command != "HEAD":
            self.wfile.write(data)

    def _send_error(self, error):
        self._send_json(error.status, _build_error_body(error.type, error.message), error.headers)

    def _send_event(self, event):
        data = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _stream_reply(self, request, reply):
        self._send_headers(
            200,
            {"content-type": "text/event-stream", "transfer-encoding": "chunked", **reply.headers},
        )
        for event in _iter_events(reply, request.body["model"]):
            match event:
                case Hold():
                    event.reached.set()
                    while not event.event.wait(0.05):
                        if self.server.stopped.is_set():
                            raise ConnectionError
                case Drop(error=True):
                    self._send_event(_build_error_body("overloaded_error", "Overloaded"))
                    break
                case Drop():
                    raise ConnectionError
                case {"type": "content_block_delta"}:
                    if request.delta_times and reply.delay:
                        time.sleep(reply.delay)
                    request.delta_times.append(time.monotonic())
                    self._send_event(event)
                case _:
                    self._send_event(event)
        self.wfile.write(b"0\r\n\r\n")


def _extract_text(content):
    if isinstance(content, str):
        return content
    return "\n".join(
        block["text"] if block["type"] == "text" else _extract_text(block.get("content", ""))
        for block in content
        if block["type"] in ("text", "tool_result")
    )


def _build_error_body(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}


def _build_block(part):
    match part:
        case ToolUse():
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.input}
        case Thinking():
            return {"type": "thinking", "thinking": part.text, "signature": "c2ln"}
    return {"type": "text", "text": part.text}


def _build_message(reply, model):
    return {
        "id": "msg_" + uuid.uuid4().hex[:20],
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [
            _build_block(part) for part in reply.parts if not isinstance(part, Hold | Drop)
        ],
        "stop_reason": reply.stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }


def _iter_deltas(part):
    if isinstance(part, ToolUse):
        yield {"type": "input_json_delta", "partial_json": json.dumps(part.input)}
        return
    kind = _build_block(part)["type"]
    for start in range(0, len(part.text), part.chunk):
        yield {"type": f"{kind}_delta", kind: part.text[start : start + part.chunk]}
    if kind == "thinking":
        yield {"type": "signature_delta", "signature": "c2ln"}


def _iter_events(reply, model):
    """The stream's events, with the reply's `Hold` and `Drop` parts in order."""
    message = _build_message(reply, model)
    usage = {**message["usage"], "output_tokens": 1}
    yield {
        "type": "message_start",
        "message": {**message, "content": [], "stop_reason": None, "usage": usage},
    }
    index, previous, follows_hold = -1, None, False
    for part in reply.parts:
        if isinstance(part, Hold | Drop):
            follows_hold = True
            yield part
            continue
        if not (follows_hold and isinstance(part, Text) and isinstance(previous, Text)):
            if previous:
                yield {"type": "content_block_stop", "index": index}
            index += 1
            empty_values = {"text": "", "thinking": "", "signature": "", "input": {}}
            block = {key: empty_values.get(key, value) for key, value in _build_block(part).items()}
            yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in _iter_deltas(part):
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        previous, follows_hold = part, False
    if previous:
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "usage": {"output_tokens": reply.output_tokens},
        "delta": {"stop_reason": reply.stop_reason, "stop_sequence": None},
    }
    yield {"type": "message_stop"}
