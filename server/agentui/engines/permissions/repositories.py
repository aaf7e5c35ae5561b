"""Find the files in a project that git reads as configuration or runs as programs."""

import os
import re
from contextlib import suppress
from pathlib import Path

from agentui.engines.permissions.paths import is_in_project
from agentui.protocol.turns import LaunchConfig
from agentui.system.files import resolve_symlinks
from agentui.system.git import query_git

_INCLUDE_KEY = re.compile(r"include(if\..*)?\.path")
_PROGRAM_KEY = re.compile(
    r"core\.(askpass|editor|fsmonitor|pager|sshcommand)|diff\.(external|.*\.(command|textconv))"
    r"|filter\..*\.(clean|process|smudge)|merge\..*\.driver|gpg\.(.*\.)?program|pager\..*"
    r"|credential\.(.*\.)?helper|hook\..*\.command"
)


def is_git_directory(directory: Path) -> bool:
    """Whether git could take `directory` for a bare repository, and so load its `config`."""
    return os.path.lexists(directory / "HEAD") and any(
        os.path.lexists(directory / name) for name in ("objects", "refs", "commondir")
    )


def is_repository_trusted(launch: LaunchConfig, cwd: Path) -> bool:
    """False if git, run in `cwd`, could use metadata among the project's ordinary files."""
    for directory in (cwd, *cwd.parents):
        if is_git_directory(directory) and is_in_project(launch, directory):
            return False
        for metadata in _list_metadata_directories(directory):
            if ".git" not in metadata.parts and is_in_project(launch, metadata):
                return False
    return True


def list_configured_paths(directory: Path) -> set[Path]:
    """Return the included files, hooks and scripts of the repository around `directory`.

    A path need not exist, and may be a directory.
    """
    top_level = next(filter(_list_metadata_directories, (directory, *directory.parents)), None)
    if top_level is None:
        return set()
    paths = set[Path]()
    hook_directories = {metadata / "hooks" for metadata in _list_metadata_directories(top_level)}
    fields = (query_git(top_level, "config", "--list", "--show-origin", "-z") or "").split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        if not origin.startswith("file:"):
            continue
        paths.add(file := top_level / origin.removeprefix("file:"))
        key, _, value = setting.partition("\n")
        path = os.path.expanduser(value)  # noqa: PTH111 (Path.expanduser raises for unknown users)
        if value and _INCLUDE_KEY.fullmatch(key):
            paths.add(file.parent / path)
        elif value and key == "core.hookspath":
            hook_directories.add(top_level / path)
        elif _PROGRAM_KEY.fullmatch(key):
            words = [path, *re.findall(r"""[^\s"'!;|&<>]+""", path)]
            paths.update(top_level / word for word in words if _may_name_script(top_level, word))
    hooks = {hook for hook_directory in hook_directories for hook in hook_directory.glob("*")}
    return paths | hook_directories | set(filter(Path.is_symlink, hooks))


def _may_name_script(top_level: Path, word: str) -> bool:
    return (top_level / word).is_file() or ("/" in word and not (top_level / word).exists())


def _list_metadata_directories(directory: Path) -> list[Path]:
    """Return what `directory/.git` leads to, through a symlink, a gitfile and `commondir`."""
    if not os.path.lexists(directory / ".git"):
        return []
    metadata = resolve_symlinks(directory / _read_pointer(directory / ".git", default=".git"))
    return [
        metadata,
        resolve_symlinks(metadata / _read_pointer(metadata / "commondir", default=".")),
    ]


def _read_pointer(file: Path, default: str) -> str:
    if file.is_file():
        with suppress(OSError), file.open("rb") as stream:
            line = stream.read(8192).partition(b"\0")[0].rstrip(b"\r\n")
            return os.fsdecode(line).removeprefix("gitdir: ")
    return default
