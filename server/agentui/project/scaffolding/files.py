"""Generates the initial files of a new agent or project. No existing file is overwritten."""

import os
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from agentui.project.config.loader import MAX_PROMPT_BYTES, PROJECT_FILE, derive_slug
from agentui.project.formats.yaml_edit import format_inline
from agentui.project.formats.yaml_tree import read_text
from agentui.project.model import SCAFFOLD_FILES
from agentui.protocol.errors import Conflict, Invalid, TooLarge
from agentui.system.files import confine_path, remove_stale_staging
from agentui.system.resources import render_template


@dataclass(frozen=True, kw_only=True)
class AgentScaffold:
    project: str  # the project's name
    id: str
    directory: str
    role: str = ""
    parents: tuple[str, ...] = ()
    role_instructions: str = ""  # the instructions of the specialist role that it starts from

    @property
    def prompt_file(self) -> str:
        return f"{self.directory}/{SCAFFOLD_FILES[0]}"

    def render_request(self) -> str:
        """Return the prompt that asks a parent agent to write the files."""
        return render_template("prompts/new_agent.md", **asdict(self))

    def draft_files(self, root: Path) -> dict[str, str]:
        """Return each file's text by path: the existing text, or else the rendered template."""
        texts = {}
        for name in SCAFFOLD_FILES:
            file = _resolve_available_path(root, path := f"{self.directory}/{name}")
            if file.exists():
                texts[path] = read_text(file, MAX_PROMPT_BYTES)
            else:
                texts[path] = render_template(f"agent/{name}", **asdict(self)).rstrip() + "\n"
        return texts

    def list_missing_files(self, root: Path, overrides: Mapping[str, str]) -> dict[Path, bytes]:
        """Return the files to create. A text in `overrides` replaces the template's."""
        draft, files = self.draft_files(root), {}
        for path, text in (draft | dict(overrides)).items():
            if path not in draft:
                raise Invalid(f"{path!r} is not one of the agent's files: {', '.join(draft)}.")
            file, data = confine_path(root, path), text.encode(errors="replace")
            if len(data) > MAX_PROMPT_BYTES:
                raise TooLarge(f"{path} is larger than the limit of {MAX_PROMPT_BYTES >> 20} MB.")
            remove_stale_staging(file.parent)  # a retry skips the files that exist
            if not file.exists():
                files[file] = data
            elif text.splitlines() != draft[path].splitlines():
                raise Conflict(
                    f"{path} exists already, and is not replaced. Use the template to keep it as"
                    " it is, or choose another id."
                )
        return files


def build_project_files(root: Path, slug: str, engine: str) -> dict[Path, bytes]:
    """Return the files of a project with one BOSS. project.yaml is last, as it refers to them."""
    boss = AgentScaffold(project=root.name, id="BOSS", directory="BOSS", role="Leads the project")
    try:
        files = boss.list_missing_files(root, {})
    except Conflict:  # `root` already has a conflicting `boss`
        boss = replace(boss, directory="BOSS-agent")
        files = boss.list_missing_files(root, {})
    custom_slug = slug if slug != derive_slug(root) else None
    name = format_inline(root.name)
    text = render_template(
        "project.yaml", name=name, slug=custom_slug, boss=boss, engine=format_inline(engine)
    )
    return {
        **files,
        _resolve_available_path(root, str(PROJECT_FILE)): f"{text.rstrip()}\n".encode(),
    }


def _resolve_available_path(root: Path, path: str) -> Path:
    """Resolve `path`. Raise Conflict if a file blocks it or its name collides ignoring case."""
    directory = root
    for name in Path(path).parts:
        if os.path.lexists(directory) and not directory.is_dir():
            raise Conflict(f"{directory} is in the way of {path}. Choose another id.")
        with suppress(OSError):
            for entry in directory.iterdir():
                if entry.name != name and _normalize_file_name(entry.name) == _normalize_file_name(
                    name
                ):
                    raise Conflict(
                        f"{path} would collide with {entry.relative_to(root)} on macOS, where"
                        " file names are case-insensitive. Choose another id."
                    )
        directory /= name
    return confine_path(root, path)


def _normalize_file_name(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
