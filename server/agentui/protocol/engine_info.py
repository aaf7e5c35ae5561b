"""What an engine supports, and what discovery reports about it."""

from dataclasses import dataclass, field

from agentui.protocol.states import PERMISSIONS, Permission


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """The coordinator never asks an engine for more than it declares here."""

    permissions: tuple[Permission, ...] = PERMISSIONS  # those that it can enforce
    tools: bool = False  # it can enforce an agent's `tools` list
    withholds: bool = False  # it can enforce one that has Read, by refusing what is left out
    steer: bool = False
    compact: bool = False
    images: bool = False
    effort: bool = False
    scripted: bool = False  # no model is behind it

    def can_enforce_tools(self, tools: tuple[str, ...] | None) -> bool:
        """Whether it can keep an agent to that list."""
        return tools is None or self.tools or (self.withholds and "Read" in tools)


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    id: str
    label: str
    efforts: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class EngineInfo:
    """What is known of an engine on this machine."""

    name: str
    abilities: Capabilities
    installed: bool
    path: str | None = None
    version: str | None = None
    logged_in: bool | None = None  # none if the engine cannot tell
    models: list[ModelInfo] = field(default_factory=list)
    problem: str | None = None
    fix: str | None = None  # a command to run
