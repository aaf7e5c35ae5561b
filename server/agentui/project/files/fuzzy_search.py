"""Fuzzy search over a project's file paths, excluding files that git ignores."""

import fnmatch
import heapq
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

lazy from pathspec import GitIgnoreSpec

from agentui.project.formats.yaml_tree import FileError, read_text

MAX_MATCHES = 30
MAX_FILES = 500_000
# A listing's TTL is this multiple of the time that it took, so that small listings stay current.
CACHE_TTL_FACTOR = 20


class FileIndex:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._files: list[tuple[str, str, str]] = []  # casefolded path, casefolded name, path
        self._expires_at = 0.0

    def search(self, query: str) -> list[str]:
        """Rank matches of `query`: name prefix, name substring, path substring, subsequence."""
        files, text = self._list_files(), query.casefold().strip().removeprefix("./")
        substring_matches = [file for file in files if text in file[0]]
        matches = heapq.nsmallest(
            MAX_MATCHES,
            substring_matches,
            lambda file: (not file[1].startswith(text), text not in file[1]),
        )
        if len(matches) < MAX_MATCHES:
            # Each gap stops at the next letter, so no path makes this backtrack.
            letters = map(re.escape, text.replace(" ", ""))
            match_subsequence = re.compile(
                "".join(f"[^{letter}]*+{letter}" for letter in letters)
            ).match
            subsequence_matches = [
                file for file in files if match_subsequence(file[0]) and text not in file[0]
            ]
            matches += heapq.nsmallest(
                MAX_MATCHES - len(matches),
                subsequence_matches,
                lambda file: not match_subsequence(file[1]),
            )
        return [file[2] for file in matches]

    def _list_files(self) -> list[tuple[str, str, str]]:
        """Return the cached files, shortest path first, which is the order that breaks ties."""
        with self._lock:
            if (start := time.monotonic()) > self._expires_at:
                paths = sorted(sorted(islice(_walk_files(self._root), MAX_FILES)), key=len)
                casefolded_paths = ((path.casefold(), path) for path in paths)
                self._files = [
                    (key, key.rpartition("/")[2], path) for key, path in casefolded_paths
                ]
                self._expires_at = start + (time.monotonic() - start) * CACHE_TTL_FACTOR
            return self._files


@dataclass(frozen=True)
class _IgnoreRules:
    prefix_length: int  # the length of the path of the directory that the rules apply to
    spec: GitIgnoreSpec
    name_filter: re.Pattern[str]  # a prefilter: a name that fails it matches no rule


def _read_ignore_rules(file: Path, directory: str) -> list[_IgnoreRules]:
    try:
        lines = list(filter(_is_rule, read_text(file).removeprefix("\ufeff").splitlines()))
    except FileError:
        return []
    last_segments = {
        line.removeprefix("!").rstrip().rstrip("/").rpartition("/")[2] for line in lines
    }
    globs = ("*" if "\\" in segment or "[^" in segment else segment for segment in last_segments)
    name_filter = re.compile("|".join(map(fnmatch.translate, globs)))
    return (
        [_IgnoreRules(len(directory), GitIgnoreSpec.from_lines(lines), name_filter)]
        if lines
        else []
    )


def _is_rule(line: str) -> bool:
    with suppress(ValueError, re.error):  # git also skips an invalid line
        return any(
            pattern.include is not None for pattern in GitIgnoreSpec.from_lines([line]).patterns
        )
    return False


def _is_ignored(path: str, name: str, rules: list[_IgnoreRules]) -> bool:
    for rule_set in rules:
        if rule_set.name_filter.match(name):
            is_ignored = rule_set.spec.check_file(path[rule_set.prefix_length :]).include
            if is_ignored is not None:
                return is_ignored
    return False


def _walk_files(root: Path) -> Iterator[str]:
    """Yield the paths of files that are not ignored, without following symlinks.

    git is not run, since a project's git configuration can start programs.
    """
    pending_directories = [("", _read_ignore_rules(root / ".git/info/exclude", ""))]
    while pending_directories:
        directory, rules = pending_directories.pop()
        try:
            with os.scandir(f"{root}/{directory}") as scanned_entries:
                entries = {
                    entry.name: entry for entry in scanned_entries if entry.name.isprintable()
                }
        except OSError:
            continue
        if ".gitignore" in entries and not entries[".gitignore"].is_symlink():
            rules = _read_ignore_rules(root / directory / ".gitignore", directory) + rules
        entries.pop(".git", None)
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                if not _is_ignored(path := f"{directory}{name}/", name, rules):
                    pending_directories.append((path, rules))
            elif not _is_ignored(path := directory + name, name, rules):
                yield path
