"""Edits values in a YAML file in place, replacing only their own characters.

Loading and dumping the document would lose the user's spacing, quoting and line endings.
"""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from agentui.project.formats.yaml_tree import MAX_BYTES, FileError, YamlNode, parse_yaml
from agentui.protocol.errors import Conflict, TooLarge

Splice = tuple[int, int, str]  # start offset, end offset, replacement text

_PLAIN_SCALAR = re.compile(r"(?:[\w/]|~/|\.\w)(?:[\w./*()' -]*[\w./*)])?")
_NON_STRING_SCALAR = re.compile(r"null|true|false|yes|no|on|off|[yn]|[\d.].*", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n|\n|\r|\Z")
_DASH = re.compile(r" *-(?=\s)")


def edit_yaml(file: Path, text: str, change: Callable[[dict[str, Any]], None]) -> str:
    """Return `text` after `change` has mutated its parsed data, whose keys are normalized."""
    root_node = parse_yaml(file, text)
    data = root_node.to_python()
    change(data)
    pieces, position = [], 0
    for start, end, replacement in sorted(
        _Splicer(text).splice_value(root_node, data), key=lambda splice: splice[:2]
    ):
        pieces += [text[position:start], replacement]
        position = end
    edited = "".join(pieces) + text[position:]
    if len(edited.encode()) > MAX_BYTES:
        raise TooLarge(f"{file} would be larger than the limit of {MAX_BYTES >> 10} KB.")
    try:
        if parse_yaml(file, edited).to_python() == data:
            return edited
    except FileError:
        pass
    raise Conflict(
        f"This change cannot be made in {file} without altering other values, such as ones"
        " shared through an anchor. Edit the file by hand."
    )


def format_inline(value: Any) -> str:
    """Format `value` as one line of YAML that is valid in both block and flow context."""
    if isinstance(value, dict):
        return "{" + ", ".join(_format_pairs(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_inline, value)) + "]"
    if value is None:
        return "null"
    if _PLAIN_SCALAR.fullmatch(value) and not _NON_STRING_SCALAR.fullmatch(value):
        return str(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def _format_pairs(mapping: dict[str, Any]) -> list[str]:
    return [f"{key}: {format_inline(value)}" for key, value in mapping.items()]


def _get_item_key(item: Any) -> Any:
    return item.get("id") if isinstance(item, dict) else item


class _Splicer:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = next(_LINE_END.finditer(text)).group() or "\n"

    def splice_value(
        self, node: YamlNode, new_value: Any, key: YamlNode | None = None
    ) -> Iterator[Splice]:
        if node.to_python() == new_value:
            return
        if node.kind == "map" and isinstance(new_value, dict) and not node.alias:
            yield from self.splice_mapping(node, new_value)
        elif (
            node.kind == "list"
            and isinstance(new_value, list)
            and (retained := self.match_retained_items(node, new_value))
        ):
            yield from self.splice_sequence(node, new_value, retained)
        elif key and key.column == 0 and node.start == node.end and isinstance(new_value, list):
            end = self.find_line_end(node.end)  # an empty top-level value becomes a block list
            yield (
                end,
                end,
                "".join(f"{self.newline}  - {format_inline(item)}" for item in new_value),
            )
        elif key and node.kind != "scalar" and not (node.flow or node.alias):
            colon = self.text.index(":", key.end) + 1
            yield colon, colon, f" {format_inline(new_value)}"
            yield self.find_line_end(colon), node.end, ""
        else:
            yield node.start, node.end, " " * (node.start == node.end) + format_inline(new_value)

    def splice_mapping(self, node: YamlNode, new_value: dict[str, Any]) -> Iterator[Splice]:
        for name, (key, value) in node.pairs.items():
            if name in new_value:
                yield from self.splice_value(value, new_value[name], key)
        inherited = {name: value.to_python() for name, (_, value) in node.inherited.items()}
        added = _format_pairs(
            {
                name: value
                for name, value in new_value.items()
                if name not in node.pairs and (name, value) not in inherited.items()
            }
        )
        if not node.pairs:
            yield self.splice_empty_mapping(node, added)
            return
        spans = [(key.start, value.end) for key, value in node.pairs.values()]
        retained = [name in new_value or name == "<<" for name in node.pairs]
        indent = " " * next(iter(node.pairs.values()))[0].column
        yield from self.splice_members(node, spans, retained, added, indent)

    def splice_empty_mapping(self, node: YamlNode, added: list[str]) -> Splice:
        if node.flow:
            return node.end - 1, node.end - 1, ", ".join(added)
        separator = self.newline if self.text[-1:] not in "\r\n\ufeff" else ""
        return node.end, node.end, separator + "".join(pair + self.newline for pair in added)

    def match_retained_items(self, node: YamlNode, new_value: list[Any]) -> list[bool] | None:
        """Return whether each item is retained, if the edit only removes and appends items."""
        old_keys, new_keys = (
            [_get_item_key(item.to_python()) for item in node.items],
            list(map(_get_item_key, new_value)),
        )
        retained = [item in new_keys for item in old_keys]
        retained_keys = [item for item in old_keys if item in new_keys]
        return (
            retained
            if retained_keys and retained_keys == new_keys[: len(retained_keys)] and not node.alias
            else None
        )

    def splice_sequence(
        self, node: YamlNode, new_value: list[Any], retained: list[bool]
    ) -> Iterator[Splice]:
        retained_items = [
            item for item, is_retained in zip(node.items, retained, strict=True) if is_retained
        ]
        for item, value in zip(retained_items, new_value, strict=False):
            yield from self.splice_value(item, value)
        added = new_value[len(retained_items) :]
        if node.flow:
            spans = [(item.start, item.end) for item in node.items]
            yield from self.splice_members(
                node, spans, retained, list(map(format_inline, added)), ""
            )
            return
        spans = [(self.find_dash(item), item.end) for item in node.items]
        dash, last_item = spans[-1][0], node.items[-1]
        indent = self.text[self.find_line_start(dash) : dash]
        bullet = self.text[dash : last_item.start] if last_item.start - dash < 5 else "- "
        bullet = bullet if bullet.strip(" ") == "-" and len(bullet) > 1 else "- "
        separator = self.newline + indent + " " * len(bullet)
        formatted_items = [
            bullet
            + (
                separator.join(_format_pairs(item))
                if type(item) is dict and not last_item.flow
                else format_inline(item)
            )
            for item in added
        ]
        yield from self.splice_members(node, spans, retained, formatted_items, indent)

    def splice_members(
        self,
        node: YamlNode,
        spans: list[tuple[int, int]],
        retained: list[bool],
        added: list[str],
        indent: str,
    ) -> Iterator[Splice]:
        """Yield the splices that remove and append a list's items or a mapping's pairs."""
        for index, (start, end) in enumerate(spans):
            if retained[index]:
                continue
            line = self.find_line_start(start)
            if not node.flow and line and not self.text[line:start].strip():
                line -= 2 if self.text.endswith("\r\n", 0, line) else 1
                yield line, self.find_line_end(end), ""
            elif not node.flow:  # the pair that shares its line with the item's dash
                yield start, end, ""
            elif any(retained[index:]):
                yield start, spans[index + 1][0], ""
            else:
                yield spans[index - 1][1], end, ""
        end = spans[-1][1] if node.flow else self.find_line_end(spans[-1][1])
        separator = ", " if node.flow else self.newline + indent
        yield end, end, "".join(separator + member for member in added)

    def find_dash(self, item: YamlNode) -> int:
        line = self.find_line_start(item.start)
        while line and not _DASH.match(self.text, line):
            line = self.find_line_start(line - 1)
        return self.text.index("-", line)

    def find_line_start(self, position: int) -> int:
        start = self.text.rfind("\n", 0, position) + 1
        return max(start, self.text.rfind("\r", start, position) + 1)

    def find_line_end(self, position: int) -> int:
        return next(_LINE_END.finditer(self.text, position)).start()
