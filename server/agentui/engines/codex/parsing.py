"""Parses codex's reports: models, usage, limits and failures."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from agentui.engines.process.executable import Executable
from agentui.engines.process.jsonrpc import format_error_line
from agentui.protocol.engine_info import ModelInfo
from agentui.protocol.events import Context, Usage, Window
from agentui.protocol.turns import TurnOutcome
from agentui.system.jsonlines import Json

_OUTAGE_ERRORS = frozenset(
    {"rateLimitExceeded", "flexUnavailable", "serverOverloaded", "internalServerError"}
    | {"httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected"}
    | {"responseTooManyFailedAttempts", "policyCapacityUnavailable"}
)
_HINTS = {
    "modelNotFound": " Change the agent's `codex_model`.",
    "contextWindowExceeded": " Send less, or start a new conversation.",
}
_RESET_TIME_PATTERN = re.compile(r"again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)")


def parse_model(model: Json) -> ModelInfo:
    efforts = [option["reasoningEffort"] for option in model.get("supportedReasoningEfforts", [])]
    return ModelInfo(id=model["model"], label=model["displayName"], efforts=efforts)


def parse_usage(token_usage: Json) -> Usage:
    """Return the latest request's usage. codex counts cached tokens as input too."""
    last_request = token_usage["last"]
    cache_read, cache_write = (
        last_request.get("cachedInputTokens", 0),
        last_request.get("cacheWriteInputTokens", 0),
    )
    return Usage(
        input=max(last_request["inputTokens"] - cache_read - cache_write, 0),
        output=last_request["outputTokens"],
        cache_read=cache_read,
        cache_write=cache_write,
    )


def parse_context(token_usage: Json) -> Context:
    return Context(
        used=token_usage["last"]["totalTokens"], size=token_usage.get("modelContextWindow")
    )


def parse_usage_windows(limits: Json) -> list[Window]:
    return [
        Window(
            minutes=window["windowDurationMins"],
            used=window["usedPercent"],
            resets=window["resetsAt"],
        )
        for window in (limits.get("primary"), limits.get("secondary"))
        if window and window.get("windowDurationMins")
    ]


def format_error(error: Json) -> str:
    return format_error_line(str(error.get("additionalDetails") or error["message"]))


def parse_failure(program: Executable, error: Json, windows: list[Window]) -> TurnOutcome:
    info = error.get("codexErrorInfo") or "other"  # a name, or an object with one name
    details_by_kind: Json = {info: {}} if isinstance(info, str) else info
    kind, details = next(iter(details_by_kind.items()))
    status, message = details.get("httpStatusCode"), format_error(error)
    if kind == "unauthorized" or status == 401:
        return program.create_login_error(message).outcome
    if kind == "usageLimitExceeded" or kind.endswith("SpendLimitExceeded"):
        reset_times = [window.resets for window in windows if window.used >= 100 and window.resets]
        return program.create_usage_limit_error(
            message, max(reset_times) if reset_times else _parse_reset_time(message)
        ).outcome
    if kind in _OUTAGE_ERRORS and (status is None or status >= 500 or status in (408, 429)):
        return program.create_outage_error(message).outcome
    return TurnOutcome("error", "failed", f"codex failed: {message}.{_HINTS.get(kind, '')}")


def describe_hook_stop(hook_run: Json) -> str | None:
    """Return an error message if the hook ended the turn. A blocked tool call does not end it."""
    event, status = hook_run["eventName"], hook_run["status"]
    is_blocking = status == "blocked" and event in ("userPromptSubmit", "preModelRequest")
    if not (is_blocking or (status == "stopped" and event not in ("stop", "subagentStop"))):
        return None
    entries = [entry for entry in hook_run["entries"] if entry["kind"] != "context"]
    reason = format_error_line(" ".join(entry["text"] for entry in entries)) or "it gave no reason"
    return f"codex was stopped by a {event[0].upper()}{event[1:]} hook: {reason}."


def _parse_reset_time(message: str) -> float | None:
    """Parse the reset time in `message`, which is local time truncated to the minute."""
    if match := _RESET_TIME_PATTERN.search(message):
        day = match[1] + match[2] if match[1] else f"{datetime.now():%b %d, %Y}"
        with suppress(ValueError):
            reset_time = datetime.strptime(f"{day} {match[3]}", "%b %d, %Y %I:%M %p")
            return (reset_time + timedelta(minutes=1)).timestamp()
    return None
