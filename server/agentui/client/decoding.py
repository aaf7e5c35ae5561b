"""Converts the server's parsed JSON to the dataclasses of `protocol`.

`protocol/codec.py` does this with pydantic, whose import would slow every terminal command.
Values are not validated, since the server encoded them from the same classes. Keys and event
types that a newer server added are ignored.
"""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from typing import Any, Union, get_args, get_origin, get_type_hints

from agentui.protocol.events import Event

Converter = Callable[[Any], Any]

_EVENT_CLASSES = {cls.__dataclass_fields__["type"].default: cls for cls in get_args(Event)}


def decode_response[T](response_type: type[T], value: Any) -> T:
    response: T = _get_converter(response_type)(value)  # type: ignore[arg-type]
    return response


def decode_event(value: dict[str, Any]) -> Event | None:
    """Return `None` if the event's type is unknown."""
    event_class = _EVENT_CLASSES.get(value["type"])
    return decode_response(event_class, value) if event_class else None


@cache
def _get_converter(annotation: Any) -> Converter:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if is_dataclass(annotation):
        return lambda value: _build_dataclass(annotation, value)
    if origin in (list, tuple):
        convert = _get_converter(arguments[0])
        return lambda values: origin(map(convert, values))
    if origin is Union:  # `T | None`, or a union of literals
        convert = _get_converter(arguments[0])
        return lambda value: None if value is None else convert(value)
    return lambda value: value


@cache
def _get_field_converters(cls: Any) -> dict[str, Converter]:
    return {name: _get_converter(annotation) for name, annotation in get_type_hints(cls).items()}


def _build_dataclass(cls: Any, values: dict[str, Any]) -> Any:
    converters = _get_field_converters(cls)
    return cls(**{key: converters[key](values[key]) for key in values.keys() & converters.keys()})
