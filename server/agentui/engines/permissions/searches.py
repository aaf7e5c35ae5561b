"""Decide whether a recursive search could print lines of a credential file."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from agentui.engines.permissions.credentials import is_credential_file, names_credential_file
from agentui.engines.permissions.paths import resolve_paths
from agentui.system.git import query_git

MAX_SCANNED_ENTRIES = 200_000
MAX_SCANNED_BYTES = 8 * 2**20  # of credential files

_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
_EXTENSION_GLOB = re.compile(r"(\*\*/|\w+/)*\*\.(\w+|\{[\w,]+\})")
_REGEX_TOKEN = re.compile(
    r"""
      (?P<literal>[A-Za-z0-9_])
    | (?P<alternation>\\?\||\n)
    | (?P<quantifier>\\?[*+?]|\\?\{(?:[\d, ]*\\?\})?)
    | (?P<group>\\?[()])
    | (?P<other>\[\^?[\w .-]+\]|\\[bBdDsSwW]|\\[^\w\n]|[^\\\[])
    | (?P<unsupported>.)
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, kw_only=True)
class Search:
    patterns: Sequence[str] | None = None  # None prints any line
    ignore_case: bool = True
    hidden: bool = True  # it enters dot files and dot directories
    ignored: bool = True  # it enters what git ignores
    globs: Sequence[str] = ()  # only files that match one; ripgrep's override the two flags above
    excluded_directories: Sequence[str] = ()  # globs of names


class _ScanLimitError(Exception):
    pass


def may_print_credentials(cwd: Path, paths: Sequence[str], search: Search) -> bool:
    """Also true if the directories exceed the scan limits, since the answer is then unknown."""
    if names_credential_file(cwd, paths):
        return True
    directories = {path for path in resolve_paths(cwd, paths) if path.is_dir()}
    remaining_bytes = MAX_SCANNED_BYTES
    try:
        for file in _find_credential_files(directories, search):
            with suppress(OSError), file.open("rb") as stream:
                content = stream.read(remaining_bytes)
                remaining_bytes -= len(content)
                if not remaining_bytes or _may_match(content, search):
                    return True
    except _ScanLimitError:
        return True
    return False


def _find_credential_files(directories: set[Path], search: Search) -> Iterator[Path]:
    """Like `grep -r` and ripgrep, this follows no symlink below `directories`."""
    entry_count = 0
    globs = [glob for glob in search.globs if glob and not glob.startswith("!")]
    # Tools agree on what `*.py` selects, but not on other globs.
    name_globs = globs if globs and all(map(_EXTENSION_GLOB.fullmatch, globs)) else ["*"]
    for search_root in directories:
        ignored_paths = set() if search.ignored else _list_ignored_paths(search_root)
        inherited = [glob for parent in search_root.parents for glob in _read_negations(parent)]
        stack = [(str(search_root), [*globs, *inherited])]
        while stack:
            directory, overrides = stack.pop()
            entries = _list_entries(directory)
            if (entry_count := entry_count + len(entries)) > MAX_SCANNED_ENTRIES:
                raise _ScanLimitError
            if any(entry.name in _IGNORE_FILES for entry in entries):
                overrides = [*overrides, *_read_negations(Path(directory))]
            for entry in entries:
                is_hidden = entry.name.startswith(".") and not search.hidden
                is_skipped = is_hidden or entry.path in ignored_paths
                if is_skipped and not _may_match_name(entry.name, overrides):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    excluded = (".git", *search.excluded_directories)
                    if not any(fnmatch(entry.name, glob) for glob in excluded):
                        stack.append((entry.path, overrides))
                elif (
                    is_credential_file(entry.path)
                    and entry.is_file(follow_symlinks=False)
                    and _may_match_name(entry.name, name_globs)
                ):
                    yield Path(entry.path)


def _list_entries(directory: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(directory) as entries:
        return list(entries)
    return []


def _list_ignored_paths(directory: Path) -> set[str]:
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    output = query_git(directory, "-c", "core.ignoreCase=false", "ls-files", *options) or ""
    paths = {directory / name for name in output.split("\0") if name}
    # git also lists a directory that is not ignored itself if all of its files are.
    return set(map(str, paths - {parent for path in paths for parent in path.parents}))


def _read_negations(directory: Path) -> list[str]:
    """A `!name` line makes ripgrep search a file that is hidden or otherwise ignored."""
    lines = []
    for file in filter(Path.is_file, (directory / name for name in _IGNORE_FILES)):
        with suppress(OSError):
            text = file.read_text("utf-8", errors="replace")
            # ripgrep may skip what git accepts: a BOM, invalid UTF-8 or a POSIX character class.
            lines += ["!*"] if re.search(r"[\ufeff\ufffd]|\[:", text) else text.splitlines()
    return [line[1:] for line in lines if line.startswith("!")]


def _may_match_name(name: str, globs: Sequence[str]) -> bool:
    """Compare last components only, widening the syntax on which glob dialects differ."""
    for glob in (expanded for item in globs for expanded in _expand_extensions(item)):
        widened = re.sub(r"(?s)[\[{\\].*[\]}]|[\[{\\].*", "*", glob.strip()).rstrip("/")
        if fnmatch(name.casefold(), widened.rpartition("/")[2].casefold()):
            return True
    return False


def _expand_extensions(glob: str) -> list[str]:
    """Expand `*.{ts,tsx}`, which would otherwise be widened to `*.*` and so match `.env`."""
    match = re.fullmatch(r"([\w*/.-]*)\{([\w,]+)\}", glob)
    return [match[1] + extension for extension in match[2].split(",")] if match else [glob]


def _may_match(content: bytes, search: Search) -> bool:
    if search.patterns is None:
        return True
    text = content.replace(b"\0", b"").decode(errors="replace")  # ripgrep decodes UTF-16
    normalize = str.casefold if search.ignore_case else str
    text = normalize(text)
    return any(
        all(normalize(literal) in text for literal in literals)
        for pattern in search.patterns
        for literals in _list_required_literals(pattern)
    )


def _list_required_literals(pattern: str) -> list[list[str]]:
    """Any match of `pattern` contains all the strings of at least one of the returned lists.

    This holds for fixed strings and for basic, extended, Perl and Rust regular expressions, so
    the pattern is never run. A pattern that is not understood gives one empty list.
    """
    alternatives, previous_kind = [[""]], None
    for token in _REGEX_TOKEN.finditer(pattern):
        kind, literals = token.lastgroup, alternatives[-1]
        if kind == "unsupported" or (kind == "quantifier" and previous_kind == "group"):
            return [[]]
        if kind == "literal":
            literals[-1] += token[0]
        elif kind == "alternation":
            alternatives.append([""])
        else:
            if kind == "quantifier":
                literals[-1] = literals[-1][:-1]
            literals.append("")
        previous_kind = kind
    return alternatives
