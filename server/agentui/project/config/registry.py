"""Loads `registry.yaml`: a server's projects and its machine-wide settings."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from agentui.project.formats.validation import (
    ConfigSection,
    Lowered,
    OneOrMore,
    Separated,
    check_unknown_keys,
    expand_path,
    resolve_path,
    validate_section,
)
from agentui.project.formats.yaml_tree import parse_yaml, read_text
from agentui.system.state_directory import REGISTRY_NAME, get_state_directory, is_checkout_registry

NotificationTrigger = Literal["done", "failed", "question", "schedule"]
_STRIP_PERCENT_SIGN = BeforeValidator(
    lambda value: value.rstrip("% ") if isinstance(value, str) else value
)


def _split_command(line: object) -> object:
    try:
        return shlex.split(line) if isinstance(line, str) else line
    except ValueError:
        raise ValueError("must have its quotes closed") from None


class EngineEntry(ConfigSection):
    """A user-defined engine's command, as an argument list or a shell-quoted string."""

    acp: Annotated[tuple[str, ...], BeforeValidator(_split_command)] = ()
    command: Annotated[tuple[str, ...], BeforeValidator(_split_command)] = ()

    @model_validator(mode="after")
    def _require_acp_or_command(self) -> Self:
        if bool(self.acp) == bool(self.command):
            raise ValueError("needs either `acp: [program, …]` or `command: [program, …]`")
        return self


class RegistryFile(ConfigSection):
    projects: Annotated[tuple[str, ...], OneOrMore] = ()
    workspace_root: str | None = None
    allowed_hosts: Annotated[tuple[Annotated[str, Lowered], ...], Separated] = ()
    engines: dict[str, EngineEntry] = Field(default_factory=dict)
    redis: str | None = None
    notify: Annotated[tuple[str, ...], OneOrMore] = ()
    notify_on: Annotated[tuple[Annotated[NotificationTrigger, Lowered], ...], Separated] = get_args(
        NotificationTrigger
    )
    reserve: Annotated[float, Field(ge=0, le=100), _STRIP_PERCENT_SIGN] = 20


@dataclass(frozen=True, kw_only=True)
class Registry:
    projects: tuple[Path, ...] = ()
    workspace_root: Path | None = None
    allowed_hosts: tuple[str, ...] = ()
    engines: Mapping[str, EngineEntry] = field(default_factory=dict)
    redis: str | None = field(default=None, repr=False)
    notify: tuple[str, ...] = field(default=(), repr=False)
    notify_on: tuple[NotificationTrigger, ...] = ()
    reserve: float = 20  # percent of a usage window
    warnings: tuple[str, ...] = ()


def read_registry_text(file: Path) -> str:
    return read_text(file) if os.path.lexists(file) else ""


def list_registry_files(file: Path) -> list[Path]:
    """Return the files that make up the registry `file`. AgentUI writes only to the last.

    git tracks a checkout's registry.yaml, so the one in the state directory supplements it.
    """
    state_file = get_state_directory() / REGISTRY_NAME
    if is_checkout_registry(file) and not is_checkout_registry(state_file):
        return [file, state_file]
    return [file]


def read_registry(file: Path) -> Registry:
    """Load and merge the registry's files. A missing file is empty; `file` takes precedence."""
    projects: list[Path] = []
    engines: dict[str, EngineEntry] = {}
    warnings: list[str] = []
    settings: dict[str, Any] = {}
    for source in list_registry_files(file):
        node = parse_yaml(source, read_registry_text(source))
        warnings += check_unknown_keys(source, node, RegistryFile.model_fields)
        config = validate_section(RegistryFile, source, node)
        projects += (resolve_path(source.parent, root) for root in config.projects)
        for name, entry in config.engines.items():
            key, entry_node = node.fields["engines"][1].fields[name]
            warnings += check_unknown_keys(source, entry_node, EngineEntry.model_fields)
            resolved = entry if source == file else _resolve_program(entry, source.parent)
            engines.setdefault(str(key.text).casefold(), resolved)
        values = config.model_dump(exclude={"projects", "engines"}, exclude_unset=True)
        if workspace := values.pop("workspace_root", None):
            values["workspace_root"] = resolve_path(source.parent, workspace)
        settings = values | settings
    settings.setdefault("notify_on", get_args(NotificationTrigger))
    return Registry(
        projects=tuple(dict.fromkeys(projects)),
        engines=engines,
        warnings=tuple(warnings),
        **settings,
    )


def _resolve_program(entry: EngineEntry, directory: Path) -> EngineEntry:
    """Make a program's relative path absolute, from `directory`."""
    program, *arguments = entry.acp or entry.command
    if "/" in program:
        program = str(expand_path(directory, program))
    return entry.model_copy(update={"acp" if entry.acp else "command": (program, *arguments)})
