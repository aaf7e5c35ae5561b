"""Decides whether a queued task may start a turn now, and with which settings and engine."""

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.circuit_breakers import CircuitBreakers, OpenCircuit
from agentui.core.state.effective_settings import EffectiveSettings, resolve_project
from agentui.core.tasks import transitions
from agentui.core.tasks.quota_reserve import QuotaReserve
from agentui.core.tasks.state_machine import TaskStateMachine
from agentui.core.tasks.waits import TaskWaits
from agentui.core.turns.context import TurnContext
from agentui.hosts.registry import HostRegistry
from agentui.project.model import Agent, Project
from agentui.protocol.events import Notice
from agentui.protocol.records import EndState, Task


class TurnAdmission:
    def __init__(
        self,
        *,
        catalog: ProjectCatalog,
        active_tasks: ActiveTasks,
        settings: EffectiveSettings,
        state_machine: TaskStateMachine,
        waits: TaskWaits,
        circuit_breakers: CircuitBreakers,
        reserve: QuotaReserve,
        hosts: HostRegistry,
    ) -> None:
        self._catalog, self._active_tasks, self._settings = catalog, active_tasks, settings
        self._state_machine, self._waits = state_machine, waits
        self._circuit_breakers, self._reserve, self._hosts = circuit_breakers, reserve, hosts

    def find_project(self, task: Task) -> Project | None:
        """Return the last valid version of the task's project, with the run's options applied."""
        project = self._catalog.find_last_valid(task.project)
        return project and resolve_project(project, task.options)

    def get_project(self, task: Task) -> Project:
        return self.find_project(task) or self._catalog.get_project(task.project)

    def admit_task(self, task: Task) -> TurnContext | None:
        """Return the context of the task's next turn, or None after ending it or making it wait."""
        project = self.get_project(task)
        agent = project.find_agent(task.agent)
        is_new_round = task.turns > 0 and not (task.skip_child_wait or task.interruption_reason)
        if agent is None:
            error = f"{task.agent} has left the project."
            self._state_machine.terminate_task(task, EndState("error", "failed", error))
        elif is_new_round and task.attempt.rounds >= project.max_rounds:
            error = f"{task.agent} reached its limit of {project.max_rounds} rounds (max_rounds)."
            end_state = EndState("error", "max_rounds", f"{error} Resume it to continue.")
            self._state_machine.terminate_task(task, end_state)
        elif agent.host and self._hosts.must_wait_for_host(agent.host):
            task.host = agent.host
            self._active_tasks.set_state(task, "waiting", "host")
        elif not self.enforce_budget(task):
            transitions.set_plan_mode(task, self._settings.is_in_plan_mode(task))
            agent = self._settings.resolve_agent(project.slug, agent, task)
            if engine_name := self._choose_engine(task, agent):
                task.attempt.rounds += is_new_round
                return TurnContext(task, project, agent, engine_name)
        return None

    def enforce_budget(self, task: Task) -> bool:
        """End the run if it has reached `max_run_tokens` or `max_run_cost`, and return whether."""
        project, root = self.get_project(task), self._active_tasks.get_root(task)
        tokens, cost = root.attempt.tokens, root.attempt.cost
        if project.max_run_tokens and tokens >= project.max_run_tokens:
            spent = f"{tokens:,} tokens (max_run_tokens is {project.max_run_tokens:,})"
        elif project.max_run_cost and cost >= project.max_run_cost:
            spent = f"${cost:.2f} (max_run_cost is {project.max_run_cost:g})"
        else:
            return False
        error = f"The run has used {spent}. Resume it to allow as much again."
        self._state_machine.terminate_task(root, EndState("error", "max_usage", error))
        return True

    def create_failover_notice(self, context: TurnContext) -> Notice | None:
        task, agent, engine_name = context.task, context.agent, context.engine_name
        circuit = self._circuit_breakers.get_open_circuit(agent.engine, agent)
        if engine_name == agent.engine or not circuit:
            return None
        text = f"Running on {engine_name}, since {agent.engine} cannot"
        # The turn that has just failed has logged the cause already.
        is_cause_logged = task.engine == agent.engine and task.interruption_reason
        text += "." if is_cause_logged else f": {circuit.message}"
        return Notice(kind="failover", text=text)

    def is_host_wait_over(self, task: Task) -> bool:
        """Whether the host has connected, or the agent no longer names it."""
        if task.reason != "host" or not (project := self.find_project(task)):
            return False
        agent = project.find_agent(task.agent)
        return not (agent and agent.host and self._hosts.must_wait_for_host(agent.host))

    def is_reserve_wait_outdated(self, task: Task) -> bool:
        if not task.waits_for_reserve:
            return False
        agent = self._find_agent(task)
        return not (agent and self._get_reserve_end(task, agent) == task.until)

    def is_usage_limit_lifted(self, task: Task) -> bool:
        """Whether `task` waits for a usage limit although one of its engines is available."""
        if not (task.until and task.reason == "usage_limit" and (agent := self._find_agent(task))):
            return False
        agent = self._settings.resolve_agent(task.project, agent, task)
        choice = self._circuit_breakers.choose_engine(agent, task.attempt.failed_engines)
        return isinstance(choice, str)

    def reset_circuits(self, task: Task) -> None:
        agent = self._catalog.get_project(task.project).get_agent(task.agent)
        agent = self._settings.resolve_agent(task.project, agent, task)
        self._circuit_breakers.reset_circuits(agent)

    def _find_agent(self, task: Task) -> Agent | None:
        project = self.find_project(task)
        return project.find_agent(task.agent) if project else None

    def _choose_engine(self, task: Task, agent: Agent) -> str | None:
        """Return None after making `task` wait for a usage limit or for the reserve."""
        failed_engines = task.attempt.failed_engines
        choice = self._circuit_breakers.choose_engine(agent, failed_engines) or agent.engine
        if isinstance(choice, OpenCircuit):
            self._waits.wait_for_usage_limit(task, choice.until)
        elif until := self._get_reserve_end(task, agent):
            self._waits.wait_for_reserve(task, until)
        else:
            return choice
        self._state_machine.advance_tasks(task)
        return None

    def _get_reserve_end(self, task: Task, agent: Agent) -> float | None:
        if task.schedule and not self._active_tasks.get_root(task).ignores_reserve:
            return self._reserve.get_reserve_end(agent, task.attempt.failed_engines)
        return None
