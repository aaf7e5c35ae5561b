"""Finds and hashes the project files that make a CLI run code: hooks, plugins, MCP servers."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentui.project.formats.yaml_tree import FileError
from agentui.project.instructions import context_files
from agentui.project.model import Project
from agentui.project.trust.env_file import ENV_FILE, describe_routes
from agentui.project.trust.executable_definitions import starts_programs
from agentui.system.files import resolve_symlinks

DigestFunction = Callable[[Path], str | None]  # returns None for a file that needs no approval

# Entries of a working directory, and the files or directories in each that need approval.
HOOK_FILES: dict[str, tuple[str, ...]] = {
    ".mcp.json": (),
    ".envrc": (),  # grok runs it
    ".claude": ("settings.json", "settings.local.json", "hooks"),
    ".codex": ("config.toml", "hooks.json", "hooks", "rules", "agents"),
    ".gemini": ("settings.json", ".env", "hooks", "policies"),
    ".grok": ("config.toml", "lsp.json", "hooks", "plugins"),
    ".cursor": ("mcp.json", "hooks.json"),  # grok reads these too
    "opencode.json": (),
    "opencode.jsonc": (),
    ".opencode": (
        "opencode.json",
        "opencode.jsonc",
        "package.json",
        ".npmrc",
        "plugin",
        "plugins",
        "tool",
        "tools",
        "agent",
        "agents",
        "mode",
        "modes",
    ),
}
# A Markdown file in one of these needs approval only if it can start a program.
DEFINITION_DIRECTORIES = (".claude/agents", ".claude/commands", ".gemini/agents", ".grok/agents")
SKILL_DIRECTORIES = (".claude/skills", ".grok/skills")  # likewise for each skill's `SKILL.md`
SYMLINK_PREFIX = "link to "  # of the digest of a context file that links out of the project
MAX_FILES = 2000
MAX_BYTES = 16 * 1024 * 1024

_GENERATED_NAMES = {"node_modules", "__pycache__", ".git", ".DS_Store"}
_CONTEXT_FILE_NAMES = (*context_files.NAMES, "GEMINI.md", "CLAUDE.local.md", "AGENTS.override.md")
_OPENCODE_LIBRARY = "@opencode-ai/plugin"
_CHECK_CACHE_TTL = 0.005  # seconds for which `is_unchanged` reuses its result


class HookFiles:
    """A snapshot of a project's hook files."""

    def __init__(self, project: Project) -> None:
        self._root = root = project.root
        self._cwds = {root, *(agent.cwd for agent in project.agents)}
        self.directories: set[Path] = set()
        for cwd in self._cwds:
            self.directories.update(
                list_directories_to_checkout(cwd), context_files.list_directories_to(root, cwd)
            )
        paths = self._list_candidate_paths()
        self._signatures = {path: _get_stat_signature(path) for path in paths}
        # An ancestor may be as busy as /tmp, so it is watched only once it has a hook file.
        self.paths = {
            path
            for path, signature in self._signatures.items()
            if signature or not self.directories.isdisjoint(path.parents)
        }
        self.digests = self._compute_digests(paths)
        self._checked_at, self._unchanged = time.monotonic(), True

    def is_unchanged(self) -> bool:
        """Check the disk, since a process may start before the file watcher reports a change."""
        if time.monotonic() - self._checked_at > _CHECK_CACHE_TTL:
            self._unchanged = all(
                _get_stat_signature(path) == signature
                for path, signature in self._signatures.items()
            )
            with suppress(FileError):
                self._unchanged = self._unchanged or self.digests == self._compute_digests(
                    self._list_candidate_paths()
                )
            self._checked_at = time.monotonic()
        return self._unchanged

    def _list_candidate_paths(self) -> dict[Path, DigestFunction]:
        """Map each path that may need approval, existing or not, to its digest function."""
        paths: dict[Path, DigestFunction] = dict.fromkeys(
            context_files.list_candidate_paths(self.directories, _CONTEXT_FILE_NAMES),
            self._describe_symlink,
        )
        for directory in self.directories.union(*map(list_settings_directories, self._cwds)):
            paths |= dict.fromkeys(_iter_definition_paths(directory), _hash_definition)
            paths |= dict.fromkeys(_iter_hook_paths(directory), _hash_content)
            if (manifest := directory / ".opencode/package.json") in paths:
                paths[manifest] = _hash_package_manifest
        for cwd in self._cwds:  # claude also searches above the checkout for this file
            paths |= {directory / ".mcp.json": _hash_content for directory in _list_ancestors(cwd)}
        return paths | {self._root / ENV_FILE: describe_routes}

    def _compute_digests(self, paths: Mapping[Path, DigestFunction]) -> dict[str, str]:
        """Return the digest of each file that needs approval, by path relative to the root."""
        digests = {}
        for path in sorted(filter(os.path.isfile, paths)):
            with suppress(OSError):  # a CLI cannot run an unreadable file
                if digest := paths[path](path):
                    digests[os.path.relpath(path, self._root)] = digest
        return digests

    def _describe_symlink(self, file: Path) -> str | None:
        """Describe `file` if it is an external symlink, which a CLI that loads it would follow."""
        boundaries = [
            *self._cwds,
            *(directory for directory in self.directories if directory in file.parents),
        ]
        return (
            f"{SYMLINK_PREFIX}{resolve_symlinks(file)}"
            if context_files.is_external_symlink(file, *boundaries)
            else None
        )


def list_directories_to_checkout(directory: Path) -> list[Path]:
    """Return `directory` and its ancestors within its git checkout."""
    directories = list_settings_directories(directory)
    return directories if os.path.lexists(directories[-1] / ".git") else [directory]


def list_settings_directories(directory: Path) -> list[Path]:
    """Return `directory` and the ancestors from which a CLI may read settings.

    Outside a checkout, some CLIs search all ancestors.
    """
    directories = [directory]
    for ancestor in _list_ancestors(directory):
        if os.path.lexists(directories[-1] / ".git"):
            break
        directories.append(ancestor)
    return directories


def _list_ancestors(directory: Path) -> list[Path]:
    """Return the ancestors, except the home directory and its own, which hold user settings."""
    home = resolve_symlinks(Path.home())
    return [ancestor for ancestor in directory.parents if not home.is_relative_to(ancestor)]


def _iter_hook_paths(directory: Path) -> Iterator[Path]:
    for name, child_names in HOOK_FILES.items():
        yield (base_path := directory / name)
        if os.path.lexists(base_path):
            for child_name in child_names:
                yield from _list_tree(base_path / child_name)
    for skills_directory in SKILL_DIRECTORIES:  # a skill's directory may be a plugin
        for plugin_marker in (directory / skills_directory).glob("*/.*-plugin"):
            yield from _list_tree(plugin_marker.parent)


def _iter_definition_paths(directory: Path) -> Iterator[Path]:
    for name in (*DEFINITION_DIRECTORIES, *SKILL_DIRECTORIES):
        if os.path.lexists((base_path := directory / name).parent):
            if name in SKILL_DIRECTORIES:  # a skill's other files may be many, and start no program
                yield from (
                    base_path,
                    *base_path.glob("*/"),
                    *base_path.glob("*/SKILL.md", case_sensitive=False),
                )
            else:
                yield from _list_tree(base_path)


def _list_tree(path: Path) -> list[Path]:
    paths = list(islice(_walk_tree(path), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise FileError(path, None, f"It has more than {MAX_FILES} files, too many to approve.")
    return paths


def _walk_tree(path: Path) -> Iterator[Path]:
    yield path
    for directory, subdirectories, files in os.walk(path, followlinks=True):
        subdirectories[:] = set(subdirectories) - _GENERATED_NAMES
        yield from (Path(directory, name) for name in {*subdirectories, *files} - _GENERATED_NAMES)


def _read_bytes(file: Path) -> bytes:
    if file.stat().st_size > MAX_BYTES:
        raise FileError(file, None, f"It is over {MAX_BYTES >> 20} MB, too big to approve.")
    return file.read_bytes()


def _hash_content(file: Path) -> str:
    return hashlib.sha256(_read_bytes(file)).hexdigest()


def _hash_definition(file: Path) -> str | None:
    if file.suffix.lower() != ".md":
        return None
    data = _read_bytes(file)
    is_executable = starts_programs(data.decode("utf-8-sig", "replace"))
    return hashlib.sha256(data).hexdigest() if is_executable else None


def _hash_package_manifest(file: Path) -> str | None:
    """Hash package.json without opencode's own library, which opencode adds at each start.

    opencode installs the packages that the file lists.
    """
    try:
        manifest = json.loads(_read_bytes(file))
        packages = manifest.pop("dependencies", {})
        if re.fullmatch(r"[\^~]?\d+\.\d+\.\d+", packages.get(_OPENCODE_LIBRARY, "")):
            del packages[_OPENCODE_LIBRARY]
    except ValueError, TypeError, AttributeError, RecursionError:
        return _hash_content(file)
    canonical_json = json.dumps([manifest, packages], sort_keys=True)
    return hashlib.sha256(canonical_json.encode()).hexdigest() if manifest or packages else None


def _get_stat_signature(path: Path) -> tuple[int, int, int] | None:
    """Return a cheap signature of `path` that changes on any write, or None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size
