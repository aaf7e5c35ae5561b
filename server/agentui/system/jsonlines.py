"""Encodes and decodes JSON Lines, from a stream that may be split at any byte."""

import json
import re
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

Json = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


def encode_line(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


class Decoder:
    """Passes each object, as valid Unicode, to `on_message` in linear time. Skips other lines."""

    def __init__(self, on_message: Callable[[Json], None]) -> None:
        self._on_message = on_message
        self._partial_line: list[bytes] = []

    def feed(self, data: bytes) -> None:
        lines = data.split(b"\n")
        rest = lines.pop()
        if lines and self._partial_line:
            lines[0] = b"".join([*self._partial_line, lines[0]])
            self._partial_line.clear()
        if rest:
            self._partial_line.append(rest)
        for line in lines:
            try:
                # Twice as fast as `json`, and it rejects lone surrogates.
                message = from_json(line)
            except ValueError:
                message = _parse_leniently(line)
            if type(message) is dict:
                self._on_message(message)


def _parse_leniently(line: bytes) -> object:
    """Replace lone surrogates, which JavaScript writes when it truncates inside an emoji."""
    try:
        text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        return json.loads(_SURROGATE.sub("\ufffd", text))
    except ValueError, RecursionError:
        return None
