"""Detects the sub-agent, skill and command definitions that can start programs."""

import re

# The CLIs accept different invalid YAML, so this matches lines and prefers false positives.
_FRONT_MATTER = re.compile(r"\s*---(.*?)(?:^---[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_KEY_PREFIX = r"^[^\S\n]*(?:[-:][^\S\n]+)*"
_EXECUTABLE_KEY = re.compile(
    rf"""{_KEY_PREFIX}(?:
        ["']?(?:hooks|mcp[_-]?servers|auth|agent[_-]?card\w*)["']?\s*:
        | "[^\\\n]*+\\.*"\s*: | \?\s | <<\s*: | [{{!&] | \[\s*\{{  # ways to hide a key
    )""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_ANCHOR, _ALIAS = re.compile(r"\s&\S"), re.compile(rf"{_KEY_PREFIX}\*\S", re.MULTILINE)


def starts_programs(text: str) -> bool:
    """Whether the front matter of `text` declares hooks, MCP servers or a remote agent."""
    match = _FRONT_MATTER.match(text.replace("\r\n", "\n").replace("\r", "\n"))
    front_matter = match[1] if match else ""
    return bool(
        _EXECUTABLE_KEY.search(front_matter)
        or (_ANCHOR.search(front_matter) and _ALIAS.search(front_matter))
    )
