"""The server's log on stderr: as text with secrets masked, or as JSON lines with no prompts."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from agentui.monitoring.attributes import get_attributes
from agentui.protocol.events import Event, TaskChanged
from agentui.protocol.masking import mask_secrets

LOGGED_TYPES = ("task", "turn", "question", "retry")

log = logging.getLogger("agentui.events")


def mask_text_logs() -> None:
    for handler in filter(None, [*logging.root.handlers, logging.lastResort]):
        handler.setFormatter(MaskingFormatter(handler.formatter or logging.Formatter()))


def enable_json_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


async def log_event(event: Event) -> None:
    failed = isinstance(event, TaskChanged) and event.state in ("error", "interrupted", "rejected")
    level = logging.WARNING if failed else logging.INFO
    log.log(
        level,
        event.type,
        extra={"attributes": {"seq": event.seq, **get_attributes(event)}, "at": event.at},
    )


class MaskingFormatter(logging.Formatter):
    def __init__(self, formatter: logging.Formatter) -> None:
        super().__init__()
        self._formatter = formatter

    def format(self, record: logging.LogRecord) -> str:
        return mask_secrets(self._formatter.format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        timestamp = datetime.fromtimestamp(getattr(record, "at", record.created), UTC)
        line = {
            "time": timestamp.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": mask_secrets(_format_safe_message(record)),
            **getattr(record, "attributes", {"source": f"{record.filename}:{record.lineno}"}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = type(error).__qualname__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line)


def _format_safe_message(record: logging.LogRecord) -> str:
    """Omit exception messages and libraries' arguments, which can contain input or a key."""
    if not record.name.startswith("agentui."):
        # With no arguments, the values may already be formatted into the message.
        return str(record.msg) if record.args and record.name != "py.warnings" else "withheld"
    if not (record.args and isinstance(record.args, tuple)):
        return record.getMessage()
    values = (
        type(value).__qualname__ if isinstance(value, BaseException) else value
        for value in record.args
    )
    return str(record.msg) % tuple(values)
