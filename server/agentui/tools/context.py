"""The state that one conversation's tools share."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from agentui.protocol.errors import Invalid
from agentui.protocol.events import Answer, Choice
from agentui.system.files import resolve_symlinks


class Skill(Protocol):
    @property
    def description(self) -> str: ...
    @property
    def directory(self) -> Path: ...
    @property
    def body(self) -> str: ...


async def _decline_question(choice: Choice) -> Answer:
    return Answer(allow=False, message="Nobody is here to answer.")


@dataclass(kw_only=True)
class ToolContext:
    root: Path
    cwd: Path
    settings: Mapping[str, str] = field(default_factory=dict)  # includes API keys
    environ: Mapping[str, str] = field(default_factory=dict)  # for subprocesses; has no secrets
    skills: Mapping[str, Skill] = field(default_factory=dict)
    # Of each file, as the model last read or wrote it.
    file_hashes: dict[Path, int] = field(default_factory=dict)
    ask: Callable[[Choice], Awaitable[Answer]] = _decline_question

    def resolve_path(self, path: str) -> Path:
        """Resolve the symlinks in `path`.

        Raise `Invalid` if it is outside both `root` and `cwd`.
        """
        resolved = resolve_symlinks(self.cwd / path)
        if path.startswith("~/") or not any(
            resolved.is_relative_to(resolve_symlinks(directory))
            for directory in (self.root, self.cwd)
        ):
            raise Invalid(f"{path} leads outside the project, {self.root}.")
        return resolved
