"""A lenient parser for Markdown with front matter, which is often not valid YAML.

Each key is parsed separately, so that an error in one value cannot hide the keys that follow.
"""

import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentui.project.formats.yaml_tree import FileError, normalize_key, parse_yaml, read_text

MAX_BYTES = 2 * 1024 * 1024
MAX_FRONT_MATTER_LENGTH = 64 * 1024  # characters of front matter

# Only these keys end a description that continues on unindented lines.
_KNOWN_KEYS = frozenset(
    {"name", "description", "model", "provider", "effort", "skills", "color", "permission_mode"}
    | {"permission", "permissions", "trigger", "keywords", "globs", "always_apply", "license"}
    | {"argument_hint", "metadata", "version", "hooks", "mcp_servers", "max_turns", "memory"}
    | {"readonly", "read_only", "disabled", "disable", "agentui", "paths"}
)
_EXAMPLE_LABELS = frozenset(
    {"user", "assistant", "context", "example", "examples", "commentary", "note"}
)
_OPENING_DELIMITER = re.compile(r"(?:\s|<!--.*?-->)*+---+[^\S\n]*\n", re.DOTALL)
_CLOSING_DELIMITER = re.compile(r"^(?:---+|\.\.\.)[^\S\n]*$", re.MULTILINE)
_KEY_LINE = re.compile(
    r"""["']?([^\W\d][\w-]{0,40}(?: [Tt]ools)?)["']?\s*[:\uff1a=](?!//)\s*(.*)"""
)
# Pasted ANSI codes and zero-width characters would prevent a key from matching.
_INVISIBLE_CHARACTERS = re.compile(r"\x1b\[[\d;]*m|[\u200b\u200e\u200f\u2060\ufeff]")
_BLOCK_SCALAR_HEADER = re.compile(r"([|>])[+\-\d]{0,2}(?:\s+#.*)?")
_QUOTED_SCALAR = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')(?:\s+#.*)?""", re.DOTALL)
_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*'|\([^()\n]*\))|(?:^|(?<=\s))#.*""", re.MULTILINE)
_LIST_ITEM = r"""(?:\([^()]*\)|[^,;\[\]"'\u201c\u201d\u2018\u2019`\n{}])+"""


@dataclass(frozen=True)
class Field:
    key: str  # normalized: `allowedTools` and `allowed-tools` are `allowed_tools`
    line: int
    raw: str  # the text after the colon, including continuation lines

    @property
    def text(self) -> str:
        first_line, _, rest = self.raw.partition("\n")
        if block := _BLOCK_SCALAR_HEADER.fullmatch(first_line.strip()):
            text = textwrap.dedent(rest).strip()
            return text if block[1] == "|" else re.sub(r"(?<!\n)\n(?!\n)", " ", text)
        text = self.raw.strip()
        if quoted := _QUOTED_SCALAR.fullmatch(text):
            if re.search(r"\\|''|\n", quoted[1]):
                with suppress(FileError):
                    return str(_parse_yaml_value(quoted[1].replace("\n", "\n ")) or "")
            return quoted[1][1:-1].strip()
        if self.key != "description":  # where `#12` is more likely text than a comment
            text = strip_comment(text)
        lines = (line.strip() for line in text.split("\n") if not line.startswith("#"))
        text = "\n".join(lines).strip()
        return "" if text in ("~", "null") else text

    def get_items(self, separators: str = "") -> list[str]:
        """Parse a block, flow or comma-separated list. Text in parentheses is not split."""
        first_line, _, rest = strip_comment(self.raw).partition("\n")
        text = (
            rest if _BLOCK_SCALAR_HEADER.fullmatch(first_line.strip()) else f"{first_line}\n{rest}"
        )
        text = re.sub(r"^[^\S\n]*(?:-|[*\u2022](?= +\S))", "", text, flags=re.MULTILINE)
        items = (item.strip() for item in re.findall(_LIST_ITEM.format(separators), text))
        return list(dict.fromkeys(item for item in items if item not in ("", "~", "null")))

    @property
    def words(self) -> list[str]:
        """The result of `get_items` with whitespace as an additional separator."""
        return self.get_items(r"\s")

    @property
    def data(self) -> Any:
        """The value parsed as YAML, for nested values, or `text` if it is not valid YAML."""
        try:
            return _parse_yaml_value(self.raw)
        except FileError:
            return self.text


@dataclass(frozen=True)
class Document:
    file: Path
    fields: tuple[Field, ...] | None  # None if the file has no front matter
    body: str

    def get_field(self, *keys: str) -> Field | None:
        """Return the last field with one of `keys`: an earlier one may be part of an example."""
        return next((field for field in reversed(self.fields or ()) if field.key in keys), None)

    def get_text(self, *keys: str) -> str:
        return field.text if (field := self.get_field(*keys)) else ""

    def get_items(self, *keys: str) -> list[str]:
        return field.get_items() if (field := self.get_field(*keys)) else []

    @property
    def description(self) -> str:
        """The `description` field, collapsed to one line."""
        return " ".join(self.get_text("description").replace("\\n", " ").split())


def read_document(file: Path) -> Document:
    return parse_document(file, read_text(file, MAX_BYTES))


def parse_document(file: Path, text: str) -> Document:
    """Split `text` into front matter fields and a body. `file` is not read; errors name it."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if "\0" in text:
        raise FileError(file, None, "This is not UTF-8 text. Save the file as UTF-8.")
    if not (opening := _OPENING_DELIMITER.match(text)):
        return Document(file, None, text.strip())
    line = text.count("\n", 0, opening.end())
    if not (closing := _CLOSING_DELIMITER.search(text, opening.end())):
        raise FileError(file, line, "The front matter never ends. Put a line of `---` after it.")
    front_matter = _INVISIBLE_CHARACTERS.sub("", text[opening.end() : closing.start()])
    if len(front_matter) > MAX_FRONT_MATTER_LENGTH:
        raise FileError(
            file, line, f"The front matter is longer than {MAX_FRONT_MATTER_LENGTH:,} characters."
        )
    return Document(file, _parse_fields(front_matter, line + 1), text[closing.end() :].strip())


def parse_key_line(line: str) -> tuple[str, str] | None:
    """Return the normalized key and the rest of `line`, or None if it begins with no key."""
    match = _KEY_LINE.fullmatch(line)
    return (
        (normalize_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", match[1])), match[2]) if match else None
    )


def strip_comment(text: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", text)


def _parse_fields(front_matter: str, first_line_number: int) -> tuple[Field, ...]:
    entries: list[tuple[str, int, list[str]]] = []
    in_continuation = False
    for line_number, line in enumerate(
        textwrap.dedent(front_matter).split("\n"), first_line_number
    ):
        pair = parse_key_line(line)
        if entries and entries[-1][0] == "description" and line[:1].strip("# \t\xa0"):
            is_known_key = pair and (pair[0] in _KNOWN_KEYS or "tool" in pair[0])
            in_continuation = not is_known_key and (
                in_continuation or not pair or pair[0] in _EXAMPLE_LABELS
            )
            pair = None if in_continuation else pair
        if pair:
            entries.append((pair[0], line_number, [pair[1]]))
        elif entries:
            entries[-1][2].append(line)
    return tuple(Field(key, line, "\n".join(lines).rstrip()) for key, line, lines in entries)


def _parse_yaml_value(raw: str) -> Any:
    return parse_yaml.__wrapped__(Path(), f"value: {raw}\n").to_python()["value"]
