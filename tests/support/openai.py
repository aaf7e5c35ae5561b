"""A scripted model on 127.0.0.1 for codex, grok, gemini and opencode. It streams three APIs:

    POST …/responses                        OpenAI Responses (codex)
    POST …/chat/completions                 Chat Completions (grok, opencode)
    POST …/models/M:streamGenerateContent   Gemini

Each request takes the next reply that was pushed, or else calls `responder`, which replies "ok".
Every reply reports 100 input tokens and 10 output tokens.
"""

import itertools
import json
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

# By the failure that an engine should report: HTTP status, OpenAI's type, Google's status, message.
FAILURES = {
    "logged_out": (401, "invalid_api_key", "UNAUTHENTICATED", "Invalid API key."),
    "usage_limit": (429, "usage_limit_reached", "RESOURCE_EXHAUSTED", "Usage limit reached."),
    "down": (500, "server_error", "INTERNAL", "Internal error."),
    "failed": (400, "invalid_request_error", "INVALID_ARGUMENT", "That makes no sense."),
}


@dataclass
class Request:
    method: str
    path: str
    body: Json
    api: str | None = None  # "responses", "chat" or "gemini"; none if it is not for the model
    prompt: str = ""  # the user messages after the last assistant message
    tools: list[str] = field(default_factory=list)
    authorization: str | None = None
    at: float = field(default_factory=time.perf_counter)

    @property
    def text(self) -> str:
        """Every string in it: instructions, history and tools."""
        return "\n".join(_iter_strings(self.body))


class Reply:
    """Each part is text, or a `threading.Event` to wait for. `tool` is a name and arguments."""

    def __init__(self, *parts, chunk=16, tool=None, failure=None):
        self.parts, self.chunk, self.tool, self.failure = parts, chunk, tool, failure
        self.texts = [part for part in parts if isinstance(part, str)]

    def chunks(self) -> Iterator[str]:
        for part in self.parts:
            if isinstance(part, str):
                yield from (
                    part[start : start + self.chunk] for start in range(0, len(part), self.chunk)
                )
            else:
                part.wait(100)


def _iter_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(item)


# Reading requests


def _extract_text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def parse_request(method: str, path: str, body: Json) -> Request:
    request = Request(method, path, body)
    tools = body.get("tools") or []
    history: list[tuple[str, str]] = []  # (role, text)
    if path.endswith("/responses") and method == "POST":
        request.api = "responses"
        for item in body.get("input", []):
            if item.get("type") == "additional_tools":  # where codex puts them for newer models
                tools = tools + item["tools"]
            elif item.get("type") == "function_call_output":
                history.append(("tool", _extract_text(item["output"])))
            else:
                history.append((item.get("role", "assistant"), _extract_text(item.get("content"))))
        request.tools = [tool.get("name") or tool["type"] for tool in tools]
    elif path.endswith("/chat/completions"):
        request.api = "chat"
        request.tools = [tool["function"]["name"] for tool in tools]
        history = [
            (message["role"], _extract_text(message.get("content")))
            for message in body.get("messages", [])
        ]
    elif "generatecontent" in path.lower():
        request.api = "gemini"
        request.tools = [
            function["name"] for tool in tools for function in tool.get("functionDeclarations", [])
        ]
        for content in body.get("contents", []):
            role = "assistant" if content.get("role") == "model" else "user"
            for part in content.get("parts", []):
                if "functionResponse" in part:
                    history.append(("tool", json.dumps(part["functionResponse"]["response"])))
                else:
                    history.append((role, part.get("text", "")))
    for role, text in history:
        if role == "assistant":
            request.prompt = ""
        elif role == "user":
            request.prompt += text + "\n"
    return request


# Writing replies: each function yields the events of one API


def _create_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def responses_events(reply: Reply) -> Iterator[Json]:
    sequence_numbers = itertools.count()

    def event(kind: str, **fields: Any) -> Json:
        return {"type": f"response.{kind}", "sequence_number": next(sequence_numbers), **fields}

    response = {"id": _create_id("resp"), "object": "response", "created_at": 0, "model": "mock"}
    output: list[Json] = []
    yield event("created", response={**response, "status": "in_progress", "output": []})
    if reply.texts:
        item = {"type": "message", "id": _create_id("msg"), "role": "assistant", "content": []}
        yield event("output_item.added", output_index=0, item={**item, "status": "in_progress"})
        position = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        for chunk in reply.chunks():
            yield event("output_text.delta", **position, delta=chunk)
        content = [{"type": "output_text", "text": "".join(reply.texts), "annotations": []}]
        output.append({**item, "status": "completed", "content": content})
        yield event("output_item.done", output_index=0, item=output[-1])
    if reply.tool:
        name, arguments = reply.tool
        call = {
            "type": "function_call",
            "id": _create_id("fc"),
            "call_id": _create_id("call"),
            "name": name,
        }
        if isinstance(arguments, str):
            output.append({**call, "type": "custom_tool_call", "input": arguments})
        else:
            output.append({**call, "arguments": json.dumps(arguments)})
        for stage in ("added", "done"):
            yield event(f"output_item.{stage}", output_index=len(output) - 1, item=output[-1])
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 30},
        "output_tokens": 10,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 110,
    }
    completed_response = {**response, "status": "completed", "output": output, "usage": usage}
    yield event("completed", response=completed_response)


def chat_events(reply: Reply) -> Iterator[Json]:
    common_fields = {
        "id": _create_id("chat"),
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "mock",
    }

    def event(delta: Json, finish: str | None = None) -> Json:
        return {**common_fields, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    for chunk in reply.chunks():
        yield event({"role": "assistant", "content": chunk})
    if reply.tool:
        name, arguments = reply.tool
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": _create_id("call"), "type": "function", "function": function}
        yield event({"role": "assistant", "tool_calls": [call]})
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    last = event({}, "tool_calls" if reply.tool else "stop")
    yield {**last, "usage": usage, "x_groq": {"usage": usage}}


def _build_gemini_event(part: Json, last: bool = False) -> Json:
    candidate: Json = {"index": 0, "content": {"role": "model", "parts": [part]}}
    if not last:
        return {"candidates": [candidate]}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return {"candidates": [{**candidate, "finishReason": "STOP"}], "usageMetadata": usage}


def gemini_events(reply: Reply) -> Iterator[Json]:
    for chunk in reply.chunks():
        yield _build_gemini_event({"text": chunk})
    if reply.tool:
        name, arguments = reply.tool
        yield _build_gemini_event({"functionCall": {"name": name, "args": arguments}}, last=True)
    else:
        yield _build_gemini_event({"text": ""}, last=True)


def error_body(api: str, kind: str, resets: int) -> Json:
    status, openai_type, google_status, message = FAILURES[kind]
    if api == "gemini":
        error: Json = {"code": status, "status": google_status, "message": message}
        if kind == "usage_limit":  # a per-day quota is what gemini treats as not worth retrying
            failure = "type.googleapis.com/google.rpc.QuotaFailure"
            error["details"] = [{"@type": failure, "violations": [{"quotaId": "RequestsPerDay"}]}]
    else:
        error = {"type": openai_type, "code": openai_type, "message": message}
        if kind == "usage_limit":
            error |= {"plan_type": "plus", "resets_at": resets}
    return {"error": error}


EVENTS = {"responses": responses_events, "chat": chat_events, "gemini": gemini_events}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        with suppress(
            ConnectionError, ValueError
        ):  # a CLI that is stopped can disconnect at any point
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or b"{}")
            self._send_response(parse_request(self.command, self.path, body))

    do_GET = do_POST

    def _send_response(self, request):
        request.authorization = self.headers.get("Authorization")
        if request.api is None:
            self._send_json(404, {"error": {"message": f"No route {request.path}"}})
            return
        reply = self.server.reply_to(request)
        if reply.failure:
            body = error_body(request.api, reply.failure, self.server.resets)
            self._send_json(FAILURES[reply.failure][0], body)
        elif ":generateContent" in request.path:  # gemini's side requests do not stream
            self._send_json(200, _build_gemini_event({"text": "".join(reply.texts)}, last=True))
        else:
            self._send_headers(200, "text/event-stream")
            for event in EVENTS[request.api](reply):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if request.api == "chat":
                self.wfile.write(b"data: [DONE]\n\n")

    def _send_headers(self, status, content_type):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **self.server.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, status, body):
        self._send_headers(status, "application/json")
        self.wfile.write(json.dumps(body).encode())


class ModelServer(ThreadingHTTPServer):
    """Serves on a thread of its own inside a `with` block."""

    def __init__(self, responder=lambda request: Reply("ok")):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.responder = responder
        self.script = deque()
        self.requests = []  # those of the conversation, without a CLI's requests for a title
        self.headers = {}  # sent with every reply
        self.resets = int(time.time()) + 3600  # the reset time in a usage limit error

    def push(self, *replies):
        self.script.extend(replies)

    def reply_to(self, request):
        if len(request.tools) < 2:
            return Reply("Untitled")
        self.requests.append(request)
        return self.script.popleft() if self.script else self.responder(request)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
