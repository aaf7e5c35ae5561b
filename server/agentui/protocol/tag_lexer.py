"""Splits a streaming reply into the tokens that the tag parser needs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

BARE_NAMES = ("blocked", "remember", "questions", "schedule_stop")  # these need no attributes
TAG_NAMES = ("dispatch", "artifact", "schedule", *BARE_NAMES)
MAX_TAG_LENGTH = 1000  # characters from `<` to `>`; anything longer is text

_NAME = "|".join(TAG_NAMES)
_ATTRIBUTE = r"""([\w:.-]++)(?:\s*+=\s*+(?:"([^"<`\n]*+)"|'([^'<`\n]*+)'|([^\s"'<>`]++)))?"""
_ATTRIBUTES = re.compile(_ATTRIBUTE)
_OPENER = re.compile(
    rf"<\s*+(?P<name>{_NAME})(?P<attributes>\s(?:[\s,]*+{_ATTRIBUTE})*+)?\s*+(?P<empty>/)?>",
    re.IGNORECASE | re.ASCII,
)
_CLOSER = re.compile(rf"<\s*+/\s*+({_NAME})\s*+>", re.IGNORECASE | re.ASCII)
_UNFINISHED_TAG = re.compile(
    rf"<\s*+/?\s*+(?:[a-z_]{{0,20}}|(?:{_NAME})[\s/][^<`]*+)\Z", re.IGNORECASE | re.ASCII
)
_CUT_OFF_OPENER = re.compile(rf"<\s*({_NAME})\s+\w+\s*=[^>]*\Z", re.IGNORECASE | re.ASCII)
# A leading character class is searched fast. A `<` matches only if a tag name may follow.
_SPECIAL = re.compile(
    r"[\n<`~](?:(?<=\n)|(?<=`)`{0,63}|(?<=~)~{0,63}"
    rf"|(?=\s*+/?\s*+(?i:{_NAME}|[a-z_]{{0,20}}\Z)))",
    re.ASCII,
)
_MARGIN = re.compile(r"[\s>*+\-.)\d]*")

# The text between a token and the previous one. MARGIN is list and block quote markers.
BLANK, MARGIN, TEXT = range(3)


@dataclass(slots=True)
class Token:
    kind: Literal["newline", "`", "~", "open", "close"]
    start: int
    end: int
    gap: int
    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.end - self.start


class Lexer:
    def __init__(self) -> None:
        self._pending = ""  # the start of a token that may continue in the next chunk
        self._offset = 0  # of `_rest`
        self._gap = BLANK

    def feed(self, chunk: str, *, last: bool = False) -> Iterable[Token]:
        if self._gap == TEXT and not self._pending and not _SPECIAL.search(chunk):  # most chunks
            self._offset += len(chunk)
            return ()
        return self._scan(chunk, last)

    def _scan(self, chunk: str, last: bool) -> Iterator[Token]:
        text, position = self._pending + chunk, 0
        while match := _SPECIAL.search(text, position):
            self._skip_text(text, position, match.start())
            position = match.start()
            tokens = self._read_tokens(text, match, last)
            if tokens is None:
                break
            yield from tokens
            self._gap = BLANK if tokens else TEXT
            position = tokens[-1].end - self._offset if tokens else match.end()
        else:
            self._skip_text(text, position, len(text))
            position = len(text)
        self._pending = text[position:]
        self._offset += position

    def _skip_text(self, text: str, start: int, end: int) -> None:
        if self._gap != TEXT and text[start:end].strip():
            self._gap = MARGIN if _MARGIN.fullmatch(text, start, end) else TEXT

    def _read_tokens(self, text: str, match: re.Match[str], last: bool) -> list[Token] | None:
        """Return the tokens that start at `match`, or None if they depend on the next chunk."""
        start, end = match.start() + self._offset, match.end() + self._offset
        match match.group()[0]:
            case "\n":
                return [Token("newline", start, end, self._gap)]
            case "<":
                return self._read_tag(text, match.start(), last)
            case _ if match.end() == len(text) and not last:
                return None
            case character:
                return [Token("`" if character == "`" else "~", start, end, self._gap)]

    def _read_tag(self, text: str, position: int, last: bool) -> list[Token] | None:
        start, limit = position + self._offset, position + MAX_TAG_LENGTH
        if tag := _CLOSER.match(text, position, limit):
            return [Token("close", start, tag.end() + self._offset, self._gap, tag[1].lower())]
        if tag := _OPENER.match(text, position, limit):
            name, end = tag["name"].lower(), tag.end() + self._offset
            attributes = _parse_attributes(tag["attributes"] or "")
            opener = Token("open", start, end, self._gap, name, attributes)
            empty = tag["empty"] or tag[0].endswith("/>")
            return [opener, Token("close", end, end, BLANK, name)] if empty else [opener]
        if len(text) >= limit or not _UNFINISHED_TAG.match(text, position):
            return []
        if not last:
            return None
        if tag := _CUT_OFF_OPENER.match(text, position):
            attributes = _parse_attributes(text[tag.end(1) :]) or {"": ""}
            end = len(text) + self._offset
            return [Token("open", start, end, self._gap, tag[1].lower(), attributes)]
        return []


def _parse_attributes(text: str) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for match in _ATTRIBUTES.finditer(text):
        name, *values = match.groups()
        for value in values:
            if value is not None:
                attributes.setdefault(name.lower(), value.strip().strip("\u201c\u201d\u2018\u2019"))
    return attributes
