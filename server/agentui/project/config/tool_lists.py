"""Parses an agent's tools from front matter. Any ambiguity resolves to fewer tools."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from agentui.project.formats.frontmatter import Document, Field, parse_key_line, strip_comment
from agentui.project.formats.yaml_tree import FileError

# The base list for a file that has only a denylist.
STANDARD_TOOLS = (
    *("Read", "Grep", "Glob", "Edit", "Write", "NotebookEdit"),
    *("Bash", "WebFetch", "WebSearch"),
)
_CANONICAL_NAMES = {name.casefold(): name for name in STANDARD_TOOLS} | {
    "fs.read": "Read",
    "fs.write": "Write",
    "fs.edit": "Edit",
    "fs.glob": "Glob",
    "search.grep": "Grep",
    "shell.exec": "Bash",
    "fetch.url": "WebFetch",
}
_OTHER_TOOLS = frozenset(
    {"Agent", "Task", "TodoWrite", "Skill", "AskUserQuestion", "LSP", "ToolSearch"}
    | {"LS", "MultiEdit", "NotebookRead", "BashOutput", "KillShell"}
)
_ALLOWLIST_KEYS = ("tools", "allowed_tools", "allow_tools", "available_tools")
_DENYLIST_KEYS = (
    "disallowed_tools",
    "denied_tools",
    "deny_tools",
    "exclude_tools",
    "disabled_tools",
)
_ALL_TOOLS_VALUES = (["*"], ["all"], ["all", "tools"], ["inherit"])
_NEGATION = re.compile(r"(?i)(?:^|(?<=[\s,(\[\"']))(?:!|(?:except|not?|without|but|never)\b(?!-))")
_TOOL_FLAG = re.compile(r"""(?<![\w.*-])([\w.*-]++)["']?\s*:\s+(\w+)""")
_MISPLACED_TOOLS_KEY = re.compile(
    r"^tools\s*:.*\n(?:[\w\s-].*\n){0,30}?---+[^\S\n]*$", re.MULTILINE | re.I
)


@dataclass(frozen=True)
class ToolList:
    names: tuple[str, ...] | None  # None means all tools
    notes: tuple[str, ...] = ()  # each ambiguity, and how it was resolved

    @staticmethod
    def handles_key(key: str) -> bool:
        return _classify_key(key) is not None


def parse_tool_list(document: Document) -> ToolList:
    notes: list[str] = []
    fields = [field for field in document.fields or () if _classify_key(field.key)]
    if not any(_classify_key(field.key) == "allow" for field in fields):
        _reject_misplaced_tools_key(document)
        for field in _find_indented_fields(document):
            notes.append(f"`{field.key}` on line {field.line} is indented, but still applies.")
            fields.append(field)
    allowlists, denied = [], []
    for field in fields:
        if field.key not in (*_ALLOWLIST_KEYS, *_DENYLIST_KEYS):
            notes.append(f"`{field.key}` on line {field.line} is read as a list of tools.")
        if _classify_key(field.key) == "deny":
            denied += [_canonicalize_name(word) for word in field.words]
        elif (allowlist := _parse_allowlist(document, field, notes)) is not None:
            allowlists.append(allowlist)
    if len(allowlists) > 1:
        notes.append("Its tools are listed more than once, so it has those in every list.")
    if not allowlists and not denied:
        return ToolList(None, tuple(notes))
    first, *others = allowlists or [list(STANDARD_TOOLS)]
    names = [name for name in first if all(name in other for other in others)]
    names = [name for name in names if not any(_overlaps(name, other) for other in denied)]
    if unknown := [name for name in names if not _is_known_tool(name)]:
        notes.append(f"No engine has these tools, so they give nothing: {', '.join(unknown)}.")
    if unsupported_patterns := [
        name for name in names if "(" in name and not name.startswith("Bash(")
    ]:
        notes.append(
            f"Only Bash takes a pattern, so these give nothing: {', '.join(unsupported_patterns)}."
        )
    return ToolList(tuple(dict.fromkeys(names)), tuple(notes))


def normalize_tool_name(raw_name: str) -> str | None:
    """Return the project.yaml spelling of `raw_name`, or None if no engine has that tool."""
    return name if _is_known_tool(name := _canonicalize_name(raw_name)) else None


@lru_cache(maxsize=512)
def _classify_key(key: str) -> str | None:
    if "tool" in key and re.search("dis|den[yi]|exclu|forbid|block|ban|^no", key):
        return "deny"
    is_allowlist_key = get_close_matches(key, _ALLOWLIST_KEYS, 1, 0.8) or re.fullmatch(
        r"\w+_tools|tool_?list", key
    )
    return "allow" if is_allowlist_key else None


def _parse_allowlist(document: Document, field: Field, notes: list[str]) -> list[str] | None:
    text = re.sub(r"(?<=\w)\([^()]*\)", "", strip_comment(field.raw))
    if _NEGATION.search(text) or text.count("(") != text.count(")"):
        cause = f"`{field.key}` is unclear. List just the tools that it has: `tools: Read, Grep`."
        raise FileError(document.file, field.line, cause)
    if flags := _TOOL_FLAG.findall(text):  # opencode's `write: false`
        notes.append("Its tools are switches, so it has only those that are `true`.")
        return [
            _canonicalize_name(name) for name, value in flags if value == "true" and name != "*"
        ]
    words = [word for word in field.words if word != "and"]
    if (casefolded_words := [word.casefold() for word in words]) in _ALL_TOOLS_VALUES:
        return None
    if not text.strip():
        notes.append(f"`{field.key}` is blank, so it has none. Remove the key to give it all.")
    if any(word.startswith("(") for word in words):
        cause = f"In `{field.key}`, write a pattern with no space before it: `Bash(git add:*)`."
        raise FileError(document.file, field.line, cause)
    return (
        []
        if casefolded_words == ["none"]
        else [_canonicalize_name(word) for word in words if word != "*"]
    )


def _find_indented_fields(document: Document) -> list[Field]:
    """Return the tool keys that are indented under another key.

    YAML would parse them as part of that key's value, which would leave the agent all tools.
    """
    fields = []
    for field in document.fields or ():
        lines = field.raw.split("\n")
        for index, line in enumerate(lines[1:], 1):
            if (pair := parse_key_line(line.strip())) and pair[0] in (
                *_ALLOWLIST_KEYS,
                *_DENYLIST_KEYS,
            ):
                list_items = re.match(r"(?:\s*-.*\n?)*", "\n".join(lines[index + 1 :]))
                raw = f"{pair[1]}\n{list_items[0] if list_items else ''}"
                fields.append(Field(pair[0], field.line + index, raw))
    return fields


def _reject_misplaced_tools_key(document: Document) -> None:
    """Raise FileError if `tools` follows a `---` in the description that ended the front matter."""
    if _MISPLACED_TOOLS_KEY.search(document.body[:8000].partition("```")[0]):
        cause = "`tools` comes after a `---` that ends the front matter. Remove that `---`."
        raise FileError(document.file, None, cause)


def _canonicalize_name(raw_name: str) -> str:
    base, bracket, pattern = raw_name.partition("(")
    return _CANONICAL_NAMES.get(base.casefold(), base) + bracket + pattern


def _is_known_tool(name: str) -> bool:
    base = name.partition("(")[0]
    return base in STANDARD_TOOLS or base in _OTHER_TOOLS or base.startswith("mcp__")


def _overlaps(name: str, denied: str) -> bool:
    """Whether `denied` overlaps `name`. Denying a part, such as `Bash(rm:*)`, denies the tool."""
    name_prefix, denied_prefix = (
        re.sub(r"\(.*|(__)?\*$", "", tool) + "__" for tool in (name, denied)
    )
    return (
        denied == "*"
        or name_prefix.startswith(denied_prefix)
        or denied_prefix.startswith(name_prefix)
    )
