"""Find the files that an instruction file such as `CLAUDE.md` imports with `@path`."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentui.engines.permissions.credentials import names_credential_file
from agentui.project.instructions.context_files import list_candidate_paths
from agentui.system.files import resolve_symlinks
from agentui.system.git import query_git

MAX_IMPORT_DEPTH = 5  # as in claude and gemini
MAX_SCANNED_CHARACTERS = 1_000_000  # of each file

# A superset of what the CLIs expand, since each parses Markdown differently.
_IMPORT = re.compile(r"(?<![^\s*_(\[>])@((?:\\ |[^\s\0`])+)")


def list_instruction_files(
    root: Path, directories: Iterable[Path], names: Sequence[str]
) -> set[Path]:
    """Return the paths of `names` in `directories`, and wherever git tracks them under `root`.

    A name with a glob matches only tracked files.
    """
    tracked = query_git(
        root, "ls-files", "-z", "--", *(f":(glob,icase)**/{name}" for name in names)
    )
    files = {root / name for name in (tracked or "").split("\0") if name}
    return files.union(list_candidate_paths(directories, names))


def list_imported_paths(files: Iterable[Path]) -> set[Path]:
    """Follow the imports of `files` recursively. A returned path need not exist."""
    imported, pending = set[Path](), set(files)
    for _ in range(MAX_IMPORT_DEPTH):
        pending = {path for file in pending for path in _parse_imports(file)} - imported
        imported |= pending
    return imported


def imports_credentials(root: Path, directories: Iterable[Path], names: Sequence[str]) -> bool:
    """Whether one of `list_instruction_files` imports a credential file that exists."""
    imported = list_imported_paths(list_instruction_files(root, directories, names))
    return names_credential_file(root, list(map(str, filter(os.path.isfile, imported))))


def _parse_imports(file: Path) -> Iterator[Path]:
    text = ""
    if os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises when access is denied)
        with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(MAX_SCANNED_CHARACTERS)
    for word in _IMPORT.findall(text):
        # gemini takes the whole word. claude drops a fragment and closing Markdown syntax.
        bare_name = re.sub(r"(#|\]\().*|[*_)\].,;:]+$", "", word).replace("\\ ", " ")
        for directory in {file.parent, resolve_symlinks(file).parent}:
            for name in {word, bare_name}:
                path = os.path.normpath(directory / os.path.expanduser(name))  # noqa: PTH111
                if not os.path.isdir(path):  # noqa: PTH112
                    yield Path(path)
