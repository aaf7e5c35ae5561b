"""Parses the tags in one streaming message. `docs/dispatch.md` gives the rules.

It takes linear time, and its result does not depend on how the text is split into chunks.
"""

import io
import re
from collections import deque
from dataclasses import dataclass
from typing import Literal

from agentui.protocol.events import Span
from agentui.protocol.tag_lexer import BARE_NAMES, BLANK, TAG_NAMES, TEXT, Lexer, Token

TagStatus = Literal[
    "opened",
    "whole",
    "unclosed",
    "unopened",
    "mentioned",  # a bare tag in the middle of a line that is never closed, so it is prose
    "quoted",  # complete, inside a code fence
    "trapped",  # inside a code fence that is never closed
]

_OWN_TAGS = re.compile(rf"<(?=\s*+/?\s*+(?:{'|'.join(TAG_NAMES)}|dispatch_result)\b)", re.I)


def escape_tags(text: str) -> str:
    """Escape the `<` of AgentUI's own tags, and leave all other text unchanged."""
    return _OWN_TAGS.sub("&lt;", text)


def parse_labels(text: str) -> list[str]:
    """Split the value of an `id` or `after` attribute."""
    return list(dict.fromkeys(re.findall(r"[^\s,]+", text.casefold())))


@dataclass(frozen=True, slots=True)
class Tag:
    status: TagStatus
    span: Span
    body: str = ""


@dataclass(slots=True)
class _Fence:
    delimiter: Token
    column: int
    tags: list[Token]
    closing: bool = False  # so far, this line has only a closing delimiter


class TagParser:
    def __init__(self) -> None:
        self._text = io.StringIO(newline="")
        self._lexer = Lexer()
        self._tags: list[Tag] = []
        self._opener: Token | None = None  # of the tag that is open
        self._opener_may_be_prose = False
        self._fence: _Fence | None = None
        self._pending_tokens: list[Token] = []  # unmatched backticks, and the tokens after them
        self._previous: Token | None = None
        self._line_start = 0  # the offset of the current line

    @property
    def text(self) -> str:
        return self._text.getvalue()

    def feed(self, chunk: str) -> list[Tag]:
        self._text.write(chunk)
        for token in self._lexer.feed(chunk):
            self._handle_token(token)
        tags, self._tags = self._tags, []
        return tags

    def finish(self) -> list[Tag]:
        end = self._text.tell()
        for token in self._lexer.feed("", last=True):
            self._handle_token(token)
        self._handle_token(Token("newline", end, end, BLANK))
        if self._opener:
            self._end_unclosed_tag(self._opener, end)
        elif self._fence:
            self._tags += self._build_fenced_tags(self._fence, "trapped", end)
        return self._tags

    def _handle_token(self, token: Token) -> None:
        if not self._pending_tokens:
            self._read_token(token)
            return
        tokens = deque([token])
        while tokens:
            token = tokens.popleft()
            if not self._pending_tokens:
                self._read_token(token)
            elif token.kind == "`" and token.size == self._pending_tokens[0].size:
                self._pending_tokens, self._previous = [], token  # it was inline code
            elif token.kind == "newline":
                tokens.extendleft(reversed([*self._resolve_backticks(), token]))
            else:
                self._pending_tokens.append(token)

    def _resolve_backticks(self) -> list[Token]:
        """At the end of a line, treat the backticks as a fence or as text.

        Return the tokens to read again.
        """
        (delimiter, *rest), self._pending_tokens = self._pending_tokens, []
        if self._may_open_fence(delimiter) and all(token.kind != "`" for token in rest):
            self._fence = _Fence(delimiter, delimiter.start - self._line_start, [])
        self._previous = delimiter
        return rest

    def _read_token(self, token: Token) -> None:
        if self._opener and self._opener.name == "artifact":
            if token.kind == "close":
                self._close_tag(token)
        elif self._fence:
            self._read_fenced(self._fence, token)
        elif token.kind == "`":
            self._pending_tokens = [token]
            return
        elif token.kind == "~" and self._may_open_fence(token):
            self._fence = _Fence(token, token.start - self._line_start, [])
        elif token.kind == "open":
            self._open_tag(token)
        elif token.kind == "close":
            self._close_tag(token)
        if token.kind == "newline":
            self._line_start = token.end
        self._previous = token

    def _starts_line(self, token: Token) -> bool:
        return token.gap != TEXT and (not self._previous or self._previous.kind == "newline")

    def _may_open_fence(self, delimiter: Token) -> bool:
        starts_body = self._opener and self._previous is self._opener and delimiter.gap == BLANK
        return delimiter.size >= 3 and bool(self._starts_line(delimiter) or starts_body)

    def _read_fenced(self, fence: _Fence, token: Token) -> None:
        if fence.closing and token.gap == BLANK and token.kind in ("newline", "close"):
            self._fence = None
            if not self._opener:
                self._tags += self._build_fenced_tags(fence, "quoted", token.start)
            if token.kind == "close":
                self._close_tag(token)
            return
        fence.closing = (
            token.kind == fence.delimiter.kind
            and token.size >= fence.delimiter.size
            and self._starts_line(token)
            and token.start - self._line_start <= fence.column + 3
        )
        if token.kind in ("open", "close"):
            fence.tags.append(token)

    def _open_tag(self, token: Token) -> None:
        if not _is_tag(token):
            return
        if self._opener:
            if not (self._starts_line(token) or self._opener_may_be_prose):
                return
            self._end_unclosed_tag(self._opener, token.start)
        self._opener = token
        self._opener_may_be_prose = not token.attributes and not self._starts_line(token)
        self._tags.append(Tag("opened", _build_span(token, None, None)))

    def _close_tag(self, token: Token) -> None:
        if not self._opener:
            self._tags.append(Tag("unopened", _build_span(token, token.end, token.end)))
        elif self._opener.name == token.name:
            self._tags.append(self._build_tag("whole", self._opener, token.start, token.end))
            self._opener = None

    def _end_unclosed_tag(self, opener: Token, end: int) -> None:
        status: TagStatus = "mentioned" if self._opener_may_be_prose else "unclosed"
        self._tags.append(self._build_tag(status, opener, end, end))
        self._opener = None

    def _build_fenced_tags(self, fence: _Fence, status: TagStatus, end: int) -> list[Tag]:
        tags = []
        for opener, next_token in zip(fence.tags, [*fence.tags[1:], None], strict=False):
            if opener.kind != "open" or not _is_tag(opener):
                continue
            if next_token and next_token.kind == "close" and next_token.name == opener.name:
                tags.append(self._build_tag(status, opener, next_token.start, next_token.end))
            elif status == "trapped":
                stop = next_token.start if next_token else end
                tags.append(self._build_tag(status, opener, stop, stop))
        return tags

    def _build_tag(self, status: TagStatus, opener: Token, body_end: int, end: int) -> Tag:
        self._text.seek(opener.end)
        body = self._text.read(body_end - opener.end)
        self._text.seek(0, io.SEEK_END)
        return Tag(status, _build_span(opener, body_end, end), body)


def _is_tag(opener: Token) -> bool:
    """A tag that requires attributes but has none is only a mention in prose."""
    return bool(opener.attributes) or opener.name in BARE_NAMES


def _build_span(opener: Token, body_end: int | None, end: int | None) -> Span:
    return Span(
        name=opener.name,
        attributes=opener.attributes,
        start=opener.start,
        body_start=opener.end,
        body_end=body_end,
        end=end,
    )
