"""The settings that a turn runs with: project.yaml's, then the chat's, then the run's options."""

from dataclasses import replace

from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.project.model import Agent, Project
from agentui.protocol.records import RunOptions, Task

INSTALL_PATTERNS = (
    *("pip install *", "pip3 install *", "python -m pip install *", "python3 -m pip install *"),
    *("uv add *", "uv sync *", "uv pip install *", "poetry add *", "poetry install *"),
    *("npm install *", "npm ci *", "pnpm add *", "pnpm install *", "yarn add *", "yarn install *"),
    *("cargo add *", "go get *", "go mod download *", "bundle install *", "composer install *"),
)


class EffectiveSettings:
    def __init__(self, active_tasks: ActiveTasks, agent_states: AgentStates) -> None:
        self._active_tasks, self._agent_states = active_tasks, agent_states

    def is_in_plan_mode(self, task: Task) -> bool:
        """Whether `/plan` applies to `task` or an ancestor. The run's `permission` outranks it."""
        return task.options.permission is None and any(
            member.plan_mode
            or self._agent_states.get_state(member.project, member.agent).overrides.plan
            for member in self._active_tasks.iter_lineage(task)
        )

    def resolve_agent(self, project_slug: str, agent: Agent, task: Task | None = None) -> Agent:
        """Apply the chat's overrides, and then the options of `task`, which must be unfinished."""
        overrides = self._agent_states.get_state(project_slug, agent.id).overrides
        if overrides.plan or (task and self.is_in_plan_mode(task)):
            agent = replace(agent, permission="plan")
        if overrides.engine == agent.engine:
            effort = overrides.effort or agent.effort
            agent = replace(_apply_model(agent, overrides.model), effort=effort)
        return _apply_run_options(agent, task.options) if task else agent


def resolve_project(project: Project, options: RunOptions) -> Project:
    if options.max_workers is None and options.max_rounds is None:
        return project
    return replace(
        project,
        max_workers=options.max_workers or project.max_workers,
        max_rounds=project.max_rounds if options.max_rounds is None else options.max_rounds,
    )


def _apply_run_options(agent: Agent, options: RunOptions) -> Agent:
    if options.engine and options.engine != agent.engine:
        fallback = tuple(name for name in agent.fallback if name != options.engine)
        agent = replace(agent, engine=options.engine, effort=None, fallback=fallback)
    permission = options.permission or agent.permission
    agent = replace(_apply_model(agent, options.model), permission=permission)
    if options.allow_install and agent.permission != "plan":
        agent = replace(agent, allow=agent.allow + INSTALL_PATTERNS)
    return agent


def _apply_model(agent: Agent, model: str | None) -> Agent:
    return replace(agent, models={**agent.models, agent.engine: model}) if model else agent
