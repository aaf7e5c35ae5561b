"""The data model of a parsed and validated project."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from agentui.protocol.errors import NotFound
from agentui.protocol.states import Billing, Permission

# The files in a scaffolded agent's directory: its prompt file, then its state files.
SCAFFOLD_FILES = (
    "AGENT.md",
    "inputs/manifest.md",
    "outputs/manifest.md",
    "state/progress.md",
    "context/code_map.md",
)


@dataclass(frozen=True, kw_only=True)
class Skill:
    name: str
    description: str
    directory: Path
    body: str


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    file: Path
    text: str
    always: bool
    keywords: tuple[str, ...]  # the rule is added to a turn whose task has one of these
    when: str  # if set, agents get the rule's path and this condition for reading it
    globs: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Agent:
    id: str
    role: str = ""
    engine: str = "claude"
    models: Mapping[str, str] = field(default_factory=dict)  # by engine
    effort: str | None = None
    prompt_file: Path | None = None  # absolute
    imported: bool = False  # its prompt file is a `source`, with front matter
    instructions: str = ""  # the text of its prompt file, then its own `instructions`
    cwd: Path  # absolute
    parents: tuple[str, ...] = ()  # in the letter case of those agents' ids
    permission: Permission = "edit"
    allow: tuple[str, ...] = ()
    tools: tuple[str, ...] | None = None
    billing: Billing = "subscription"
    fallback: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    skill_texts: tuple[Skill, ...] = ()  # the entries of `skills` that were found
    parallel: int = 1
    conversation: Literal["keep", "per_run"] = "keep"
    isolation: Literal["none", "worktree"] = "none"
    merge: Literal["manual", "auto"] = "manual"
    setup: str | None = None
    check: str | None = None
    max_steps: int = 50
    temperature: float | None = None
    json_output: bool = False
    context_window: int | None = None
    host: str | None = None

    def qualify_engine_name(self, engine: str) -> str:
        """Append `@host` if `host` is set: each host has its own login, limits and sessions."""
        return f"{engine}@{self.host}" if self.host else engine


@dataclass(frozen=True, kw_only=True)
class Project:
    slug: str
    name: str
    description: str = ""
    root: Path
    agents: tuple[Agent, ...]
    max_workers: int = 8
    max_rounds: int = 10
    max_tasks: int = 200
    max_run_tokens: int | None = None
    max_run_cost: float | None = None
    stall_timeout: float = 900.0
    question_timeout: float = 1800.0
    questions_first: bool = False
    auto_resume: bool = False
    quality_gate: Literal["off", "report", "strict"] = "report"
    banned_phrases: tuple[str, ...] = ()
    imports: tuple[Path, ...] = ()  # other tools' directories with skills, workflows and rules
    rules: tuple[Rule, ...] = ()
    protected_paths: tuple[str, ...] = ()  # relative to `root`; see `trust/protected_paths.py`
    hooks_approved: bool = False  # the CLIs' own project hooks and MCP servers may run
    warnings: tuple[str, ...] = ()

    def find_agent(self, name: str) -> Agent | None:
        return self._agents_by_id.get(name.casefold())

    def get_agent(self, name: str) -> Agent:
        if agent := self.find_agent(name):
            return agent
        agent_ids = ", ".join(agent.id for agent in self.agents)
        raise NotFound(f"{self.name} has no agent {name!r}. Its agents are: {agent_ids}.")

    @property
    def root_agent(self) -> Agent:
        """The first agent without parents, or the first agent if all have parents."""
        if not self.agents:
            raise NotFound(f"{self.name} has no approved agent.")
        return next((agent for agent in self.agents if not agent.parents), self.agents[0])

    def list_children(self, agent: Agent) -> list[Agent]:
        return self._children_by_parent.get(agent.id, [])

    @cached_property
    def _agents_by_id(self) -> dict[str, Agent]:
        return {agent.id.casefold(): agent for agent in self.agents}

    @cached_property
    def _children_by_parent(self) -> dict[str, list[Agent]]:
        children: dict[str, list[Agent]] = {}
        for agent in self.agents:
            for parent in agent.parents:
                children.setdefault(parent, []).append(agent)
        return children
