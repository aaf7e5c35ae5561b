"""The input and the result of one turn, and all that a turn may ask of the layer above it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from agentui.project.model import Agent, Project
from agentui.protocol.events import Choice
from agentui.protocol.records import EndState, Task
from agentui.protocol.turns import TurnOutcome


@dataclass(frozen=True)
class TurnContext:
    """`project` and `agent` hold the effective settings."""

    task: Task
    project: Project
    agent: Agent
    engine_name: str

    @property
    def may_ask_questions(self) -> bool:
        """Whether this turn may reply with a `<questions>` form."""
        task, options = self.task, self.task.options
        is_first_turn = task.parent is None and task.turns == 1
        is_enabled = self.project.questions_first and not (options.unattended or options.no_form)
        return is_first_turn and is_enabled


@dataclass(frozen=True)
class TurnResult:
    outcome: TurnOutcome
    end_state: EndState | None = None  # set by `<blocked>`, a limit, `setup`, `check` or a merge
    feedback: str | None = None  # why verification sent the work back
    form: list[Choice] = field(default_factory=list)  # the questions of a `<questions>` tag


@dataclass(frozen=True)
class DispatchRequest:
    attributes: Mapping[str, str]  # of the `<dispatch>` tag
    prompt: str
    syntax_error: str | None = None  # if the tag is malformed, which rejects the child
    worktree_id: str | None = None


class TurnCallbacks(Protocol):
    def dispatch_child(self, parent: Task, request: DispatchRequest) -> Task: ...

    def cancel_child(self, child: Task) -> None: ...

    def prewarm_child(self, context: TurnContext, agent: Agent) -> None: ...

    def handle_prompt_accepted(self, task: Task) -> None: ...

    def enforce_budget(self, task: Task) -> None: ...
