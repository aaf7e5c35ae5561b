"""Validates the size of messages, and truncates text."""

import re

from agentui.protocol.errors import Invalid, TooLarge
from agentui.protocol.masking import ELLIPSIS, mask_secrets

MAX_MESSAGE = 4 * 2**20  # bytes
# A terminal would interpret these.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~]")


def validate_message(message: str) -> None:
    if not message.strip():
        raise Invalid("The message is empty.")
    try:
        size = len(message.encode())
    except UnicodeEncodeError:
        raise Invalid("The message is not valid Unicode: it has an unpaired surrogate.") from None
    if size > MAX_MESSAGE:
        raise TooLarge("The message is over 4 MB. Put the text in a file, and name the file.")


def summarize_line(text: str, limit: int = 200) -> str:
    """The start of `text` on one line, with its secrets masked, for a title or a summary."""
    window = text if len(text) <= 4 * limit else text[: 4 * limit] + ELLIPSIS
    return truncate_line(mask_secrets(window), limit)


def truncate_line(text: str, limit: int) -> str:
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit else line[: limit - 1] + ELLIPSIS


def to_markdown_line(text: str) -> str:
    """Summarise `text` as one line, with its Markdown syntax escaped."""
    return _MARKUP.sub(r"\\\g<0>", summarize_line(CONTROL_CHARACTERS.sub("", text), 160))


def truncate_middle(text: str, limit: int, hint: str = "") -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters cut{hint} …]\n{text[-half:]}"
