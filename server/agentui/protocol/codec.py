"""Encodes events and records as JSON, and decodes them."""

import json
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from agentui.protocol.errors import UnreadableRecord
from agentui.protocol.events import Event

MAX_REPORTED_ERRORS = 5

_ANY_EVENT = Annotated[Event, Field(discriminator="type")]


class EncodedEvent(NamedTuple):
    """An event's JSON as it is stored and sent, with the fields that route it."""

    seq: int
    type: str
    run: str | None
    data: str


@cache
def _get_adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(value: object) -> str:
    adapter = _get_adapter(type(value))  # type: ignore[arg-type]
    try:
        return adapter.dump_json(value).decode()
    except PydanticSerializationError:
        # A lone surrogate, as in a file name that is not UTF-8, must not stop the writer.
        text = json.dumps(adapter.dump_python(value), ensure_ascii=False)
        return text.encode(errors="replace").decode()


def decode[T](kind: type[T], data: str, source: str | None = None) -> T:
    """Decode stored JSON. `source` names it in an error, in place of the name of `kind`.

    An unknown key is an error: if it were ignored, a renamed field would take its default.
    """
    adapter: TypeAdapter[T] = _get_adapter(kind)  # type: ignore[arg-type]
    try:
        try:
            return adapter.validate_json(data, extra="forbid")
        except ValidationError as error:
            if error.errors()[0]["type"] != "json_invalid":
                raise
            # A setting can hold an unpaired surrogate, which only the standard parser accepts.
            return adapter.validate_python(json.loads(data), extra="forbid")
    except ValueError as error:
        raise UnreadableRecord(
            f"Cannot read the stored {source or kind.__name__}: {_describe_error(error)}. "
            "Another version of AgentUI wrote it, or it is corrupt. "
            "Use that version, or restore a backup of the state directory."
        ) from None


def decode_event(data: str) -> Event:
    event: Event = decode(_ANY_EVENT, data, "event")  # type: ignore[arg-type]
    return event


def decode_received[T](kind: type[T], data: str) -> T:
    """Decode JSON from another process, ignoring the keys that a newer version added."""
    value: T = _get_adapter(kind).validate_json(data)  # type: ignore[arg-type]
    return value


def _describe_error(error: ValueError) -> str:
    """Name the invalid keys, but not their values, which can be secrets."""
    if not isinstance(error, ValidationError):
        return f"invalid JSON ({error})"
    descriptions = []
    for detail in error.errors()[:MAX_REPORTED_ERRORS]:
        key = ".".join(map(str, detail["loc"]))
        match detail["type"]:
            case "unexpected_keyword_argument":
                descriptions.append(f"unknown key {key!r}")
            case "missing":
                descriptions.append(f"missing key {key!r}")
            case _:
                descriptions.append(
                    f"invalid value{f' of {key!r}' if key else ''} ({detail['msg']})"
                )
    return ", ".join(descriptions)
