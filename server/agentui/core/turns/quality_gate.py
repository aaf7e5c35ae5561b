"""The quality gate: secrets, leftover debug lines and banned phrases in what a task wrote."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agentui.protocol.events import Finding
from agentui.protocol.secrets import find_secret

MAX_LINE = 2000  # characters; the rest of a longer one is not read

# Only what is never meant to stay, and only in the language where it means that.
_DEBUG = {
    ".py": r"breakpoint\(\)|(?:import i?pdb|i?pdb\.set_trace)\b|print\(f?[\"'](?i:debug)",
    ".js .jsx .mjs .cjs .ts .tsx .vue .svelte": (
        r"debugger\s*;?\s*$|console\.(?:log|debug)\(|(?:describe|it|test)\.only\("
    ),
    ".rb": r"binding\.(?:pry|irb)\b|byebug\b",
    ".rs": r".*\bdbg!\(",
    ".php": r"(?:var_dump|dd)\(",
}
_DEBUG_PATTERNS = {
    suffix: re.compile(pattern)
    for suffixes, pattern in _DEBUG.items()
    for suffix in suffixes.split()
}


def inspect_lines(
    path: str, lines: Iterable[tuple[int, str]], banned: Sequence[str]
) -> Iterator[Finding]:
    """`lines` are numbered. A finding never repeats a secret."""
    debug = _DEBUG_PATTERNS.get("." + path.rpartition(".")[2].lower())
    for number, whole in lines:
        line = whole[:MAX_LINE].strip()
        if name := find_secret(line):
            yield Finding(kind="secret", path=path, line=number, text=name)
        elif debug and debug.match(line):
            yield Finding(kind="debug", path=path, line=number, text=line[:100])
        for phrase in banned:
            if phrase.casefold() in whole.casefold():
                yield Finding(kind="banned", path=path, line=number, text=phrase)
