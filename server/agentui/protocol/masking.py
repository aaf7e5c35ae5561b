"""Masks secrets in text that leaves the chat. Every pattern matches in linear time."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

lazy from agentui.protocol.secrets import TOKEN_PATTERNS

MASK = "[masked]"
ELLIPSIS = "…"  # ends a truncated line
MIN_VALUE_LENGTH = 6  # a shorter registered value would match ordinary words

_KEY_MARKER = r"[A-Z ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
_ASSIGNMENT = r"\w{0,20}\\?[\"']?[ \t]{0,9}[:=][ \t]{0,9}\\?"
_VALUE_START = r"[^\s\"'$<{=]"  # not a variable or a placeholder
# An escape sequence, such as `\n` in JSON or a terminal colour, also ends the previous word.
_WORD_START = r"(?:\b|(?<=\\[nrt])|(?<=\dm)|(?<=_))"

# The group `secret`, or else the whole match, is masked. These match more than those of the
# quality gate, since masking too much costs little.
_PATTERNS = (
    rf"-----BEGIN{_KEY_MARKER}(?s:.*?)(?:-----END{_KEY_MARKER}|\Z)",
    rf"(?<![A-Za-z0-9+/=\s])[A-Za-z0-9+/=\s]++-----END{_KEY_MARKER}",
    r"://[^\s:/@]{0,99}:(?P<secret>[^\s/]+(?=@)|(?!\d*…)[^\s/@…]++(?=…))",
    r"(?:Bearer|(?i:authorization): (?i:bearer|basic|token)) (?P<secret>[\w.~+/=-]{16,}|\S{1,16}…)",
    r"eyJ(?<![\w-]eyJ)[\w-]{8,}+(?:\.[\w.-]{16,}|[\w.-]*…)",
    rf"(?i:passw(?:or)?d|passphrase){_ASSIGNMENT}[\"'](?P<secret>{_VALUE_START}[^\"'\n]{{3,}})",
    rf"(?i:passw(?:or)?d|passphrase)=(?P<secret>{_VALUE_START}\S{{3,}})",
    rf"(?i:passw(?:or)?d|secret|(?:api|access)[_-]?key|token){_ASSIGNMENT}[\"']?(?P<secret>"
    rf"(?=[^\s\"']{{0,99}}\d)(?=[^\s\"']{{0,99}}[A-Za-z]){_VALUE_START}[^\s\"']{{11,}}"
    rf"|{_VALUE_START}[^\s\"']{{0,99}}…)",
    # A token that was truncated before its own pattern could match.
    rf"{_WORD_START}(?:AKIA|ASIA|gh[pousr]_|github_pat_|glpat-|npm_|xox[abprs]-|[sr]k_live_|AIza"
    r"|sk-|xai-|gsk_)[\w-]{1,99}+(?=…)",
    # The parts of long words on both sides of a cut by `truncate_middle`.
    r"(?<![\w+/=-])[\w+/=-]{8,}+(?=\n\[… )",
    r" …\]\n(?P<secret>[\w+/=-]{8,})",
)

_registered_values: set[str] = set()


def register_secrets(values: Iterable[str]) -> None:
    """Mask these exact values too, for the rest of this process's life."""
    _registered_values.update(value for value in values if len(value) >= MIN_VALUE_LENGTH)


def mask_secrets(text: str) -> str:
    """Replace each secret with `MASK`. Call it before truncating or escaping `text`."""
    parts, position = [], 0
    for start, end in sorted([*_find_patterns(text), *_find_registered_values(text)]):
        if start >= position:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]])


@cache
def _compile_patterns() -> list[re.Pattern[str]]:
    # The quality gate's patterns stop at a token's minimum length.
    tokens = "|".join(pattern.removeprefix(r"\b") for pattern in TOKEN_PATTERNS.values())
    return [re.compile(pattern) for pattern in (rf"{_WORD_START}(?:{tokens})[\w-]*", *_PATTERNS)]


def _find_patterns(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _compile_patterns():
        for match in pattern.finditer(text):
            yield match.span(pattern.groupindex.get("secret", 0))


def _find_registered_values(text: str) -> Iterator[tuple[int, int]]:
    for value in tuple(_registered_values):
        start = text.find(value[:MIN_VALUE_LENGTH])
        while start >= 0:
            prefix, ellipsis, _ = text[start : start + len(value)].partition(ELLIPSIS)
            if prefix == value or (ellipsis and value.startswith(prefix)):
                yield start, start + len(prefix)
            start = text.find(value[:MIN_VALUE_LENGTH], start + 1)
