"""Parses YAML into a tree with source positions, for error messages and in-place edits.

Every scalar is a string, so `id: NO` and `claude_model: 4.10` are preserved; the schema converts
types.
"""

import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from agentui.protocol.errors import Invalid

MAX_BYTES = 512 * 1024
MAX_VALUES = 200_000  # with all aliases expanded
MAX_DEPTH = 20

_NULLS = {"", "~", "null", "Null", "NULL"}
_COLON = re.compile(r"[ \t]*:?")


class FileError(Invalid):
    def __init__(self, file: Path, line: int | None, cause: str) -> None:
        super().__init__(format_location(file, line, cause))
        self.file, self.line, self.cause = file, line, cause


def format_location(file: Path, line: int | None, text: str) -> str:
    return f"{file}, line {line}: {text}" if line else f"{file}: {text}"


@dataclass(slots=True)
class YamlNode:
    kind: Literal["scalar", "list", "map"]
    start: int = 0
    end: int = 0  # just past its last character, before any comment or blank line
    line: int = 1
    column: int = 0
    text: str | None = None
    items: list[YamlNode] = field(default_factory=list)
    pairs: dict[str, tuple[YamlNode, YamlNode]] = field(default_factory=dict)  # by normalized key
    inherited: dict[str, tuple[YamlNode, YamlNode]] = field(default_factory=dict)  # through `<<`
    flow: bool = False
    alias: bool = False
    size: int = 1
    depth: int = 1

    @property
    def fields(self) -> dict[str, tuple[YamlNode, YamlNode]]:
        return {key: pair for key, pair in (self.inherited | self.pairs).items() if key != "<<"}

    def to_python(self) -> Any:
        if self.kind == "map":
            return {key: value.to_python() for key, (_, value) in self.fields.items()}
        return [item.to_python() for item in self.items] if self.kind == "list" else self.text

    def find_line(self, *steps: str | int) -> int:
        """Return the line of the value at the path `steps`, or of its nearest existing ancestor."""
        node, line = self, self.line
        for step in steps:
            if isinstance(step, int) and step < len(node.items):
                node = node.items[step]
                line = node.line
            elif isinstance(step, str) and (pair := node.fields.get(step)):
                line, node = pair[0].line, pair[1]
        return line


def normalize_key(key: str) -> str:
    return "_".join(key.casefold().replace("-", " ").split())


def read_text(file: Path, limit: int = MAX_BYTES) -> str:
    """Return the exact text of `file`, with its BOM and line endings. `limit` is in bytes."""
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise FileError(file, None, "This is not a file.")
        if status.st_size > limit:
            raise FileError(file, None, f"The file is larger than the limit of {limit >> 10} KB.")
        return file.read_bytes().decode()
    except OSError as error:
        raise FileError(file, None, f"Cannot read it: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(file, line, "This is not UTF-8 text. Save the file as UTF-8.") from None


@lru_cache(maxsize=16)
def parse_yaml(file: Path, text: str) -> YamlNode:
    """Return the root mapping, empty if `text` has only comments. It is cached: do not mutate."""
    try:
        root_node = _TreeBuilder(file, text).build_document()
    except MarkedYAMLError as error:
        raise _create_syntax_error(file, text, error) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        cause = f"The character U+{error.character:04X} is not allowed. Save the file as UTF-8."
        raise FileError(file, line, cause) from None
    except (AssertionError, ValueError, OverflowError) as error:  # a bad %YAML line or \U escape
        raise FileError(file, None, f"This is not valid YAML: {error}.") from None
    if root_node is None:
        return YamlNode("map", len(text), len(text))
    if root_node.kind != "map":
        raise FileError(file, root_node.line, "Expected lines of the form `key: value`.")
    return root_node


def _create_syntax_error(file: Path, text: str, error: MarkedYAMLError) -> FileError:
    problem = str(error.problem or error.context)
    # An unclosed quote or bracket, or a missing colon, is detected only on a later line.
    start_mark = re.search("quoted|flow|simple key", error.context or "") and error.context_mark
    mark = start_mark or error.problem_mark or error.context_mark
    char, line = text[mark.index : mark.index + 1], mark.line + 1
    if char == "\t":
        problem = "it has a tab. Indent with spaces"
    elif no_break_space := re.search(r"^[ -]*(\w+:)?\xa0", text, re.MULTILINE):
        line = text.count("\n", 0, no_break_space.start()) + 1
        problem = "it has a no-break space. Type an ordinary one"
    elif "mapping values" in problem:
        problem = 'a colon is out of place. Check the indentation, and quote text that holds ": "'
    elif "block end" in problem:
        problem = "it does not line up with the lines above, or has text after a closing quote"
    elif start_mark:
        problem = f"{error.context}, {problem}"
    elif char and char in "*@`%":
        problem = f"{problem}. Quote text that begins with {char}"
    return FileError(file, line, f"This is not valid YAML: {problem}.")


class _TreeBuilder:
    """Builds the tree from parser events, so that depth and size limits apply during parsing."""

    def __init__(self, file: Path, text: str) -> None:
        self.file, self.text = file, text
        self.events: Iterator[Any] = YAML(typ="base", pure=True).parse(text)
        self.anchors: dict[str, YamlNode] = {}

    def build_document(self) -> YamlNode | None:
        root_node = None
        for event in self.events:
            if isinstance(event, events.NodeEvent):
                node = self.build_node(event, 1)
                if node.kind == "scalar" and node.text is None:
                    continue
                if root_node:
                    raise self.create_error(
                        node, "A second document begins here. Remove the `---`."
                    )
                root_node = node
        return root_node

    def build_node(self, event: Any, level: int) -> YamlNode:
        mark = event.start_mark
        node = YamlNode("scalar", mark.index, event.end_mark.index, mark.line + 1, mark.column)
        if level > MAX_DEPTH:
            raise self.create_error(node, f"Values are nested more than {MAX_DEPTH} deep.")
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                cause = f"No &{event.anchor} comes before this. Quote text that begins with *."
                raise self.create_error(node, cause)
            anchored_node = self.anchors[event.anchor]
            return replace(
                anchored_node, start=node.start, end=node.end, line=node.line, alias=True
            )
        if isinstance(event, events.ScalarEvent):
            if event.style or event.value not in _NULLS:
                # JSON escapes an emoji as a surrogate pair, which the parser does not combine.
                joined = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                node.text = joined.strip()
            node.end = node.start + len(self.text[node.start : node.end].rstrip())
        else:
            self.build_collection(node, event, level)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def build_collection(self, node: YamlNode, start_event: Any, level: int) -> None:
        node.flow = bool(start_event.flow_style)
        children = []
        while not isinstance(event := next(self.events), events.CollectionEndEvent):
            children.append(child := self.build_node(event, level + 1))
            node.size += child.size
            node.depth = max(node.depth, child.depth + 1)
            if node.size > MAX_VALUES or node.depth > MAX_DEPTH:
                cause = f"With aliases expanded, this exceeds {MAX_VALUES:,} values"
                raise self.create_error(child, f"{cause} or {MAX_DEPTH} levels.")
        if isinstance(start_event, events.SequenceStartEvent):
            node.kind, node.items = "list", children
        else:
            node.kind = "map"
            for key, value in zip(children[::2], children[1::2], strict=True):
                self.add_pair(node, key, value)
        node.end = event.end_mark.index if node.flow else children[-1].end

    def add_pair(self, node: YamlNode, key: YamlNode, value: YamlNode) -> None:
        if not key.text:
            raise self.create_error(key, "A key must be a name.")
        name = normalize_key(key.text)
        if name in node.pairs:
            first_line = node.pairs[name][0].line
            raise self.create_error(
                key, f"`{key.text}` is set on line {first_line} too. Keep one of them."
            )
        if value.start == value.end and (colon := _COLON.match(self.text, key.end)):
            value.start = value.end = colon.end()  # the parser reports a later position
        node.pairs[name] = key, value
        if name == "<<":
            for base in reversed(value.items or [value]):
                if base.kind != "map":
                    raise self.create_error(key, "`<<` takes an alias of a mapping.")
                node.inherited |= base.fields

    def create_error(self, node: YamlNode, cause: str) -> FileError:
        return FileError(self.file, node.line, cause)
