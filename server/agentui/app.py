"""The composition root: constructs every service, connects their signals, and starts them."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

from agentui.core.catalog.catalog import ProjectCatalog
from agentui.core.chat.agent_settings import AgentOverrideService
from agentui.core.chat.answers import AnswerService
from agentui.core.chat.run_starter import RunStarter
from agentui.core.chat.slash_commands import SlashCommandService
from agentui.core.chat.task_controls import TaskControls
from agentui.core.editing.artifacts import ArtifactService
from agentui.core.editing.drafts import DraftService
from agentui.core.editing.open_project import ProjectOpener
from agentui.core.queries.agents import AgentQueries
from agentui.core.queries.projects import ProjectQueries
from agentui.core.reporting.notifications import Notifier
from agentui.core.reporting.retention import RetentionService
from agentui.core.reporting.status_files import StatusFileWriter
from agentui.core.schedules.controls import ScheduleControls
from agentui.core.schedules.question_timeout import QuestionTimeout
from agentui.core.schedules.relocation import relocate_schedules
from agentui.core.schedules.runner import ScheduleRunner
from agentui.core.schedules.service import ScheduleService
from agentui.core.schedules.tag_handlers import ScheduleTagHandlers
from agentui.core.state.active_tasks import ActiveTasks
from agentui.core.state.agent_states import AgentStates
from agentui.core.state.circuit_breakers import CircuitBreakers
from agentui.core.state.conversations import ConversationService
from agentui.core.state.effective_settings import EffectiveSettings
from agentui.core.state.memories import ProjectMemories
from agentui.core.state.questions import OpenQuestions
from agentui.core.state.usage_limits import UsageLimits
from agentui.core.tasks.admission import TurnAdmission
from agentui.core.tasks.callers import CallerResolver
from agentui.core.tasks.coordinator import TaskCoordinator
from agentui.core.tasks.idempotency import IdempotencyGuard
from agentui.core.tasks.prewarm import ProcessPrewarmer
from agentui.core.tasks.quota_reserve import QuotaReserve
from agentui.core.tasks.recovery import TaskRecovery
from agentui.core.tasks.resume import RunResumer
from agentui.core.tasks.retry_policy import RetryPolicy
from agentui.core.tasks.service import TaskService
from agentui.core.tasks.state_machine import TaskStateMachine
from agentui.core.tasks.waits import TaskWaits
from agentui.core.turns.actions import TagHandler
from agentui.core.turns.engine_resolver import EngineResolver
from agentui.core.turns.factory import TurnRunnerFactory
from agentui.core.vcs.worktrees import WorktreeService
from agentui.engines.registry import EngineRegistry
from agentui.hosts.registry import HostRegistry
from agentui.protocol.errors import Unwritable
from agentui.protocol.events import HostsChanged
from agentui.store.store import Store
from agentui.system.background_jobs import BackgroundJobs
from agentui.system.timers import Timers

CLOCK_CHECKPOINT = "clock_checkpoint"  # the setting in which `Timers` saves the time


class App:
    """The services of one state directory. Nothing in `core` receives this object."""

    def __init__(
        self, state_directory: Path, registry_file: Path, store: Store, engines: EngineRegistry
    ) -> None:
        self.state_directory, self.store, self.engines = state_directory, store, engines
        self._create_state(registry_file)
        self._create_task_services()
        self._create_schedule_services()
        self._create_user_services()

    @classmethod
    @asynccontextmanager
    async def open(
        cls, *, home: Path, registry: Path, engines: EngineRegistry | None = None
    ) -> AsyncIterator[Self]:
        """Closing cancels running turns. The next start recovers them as it would after a crash."""
        async with AsyncExitStack() as stack:
            store = await stack.enter_async_context(Store.open(home / "agentui.db"))
            engines = engines or EngineRegistry(os.environ)
            stack.push_async_callback(engines.close)
            app = cls(home, registry, store, engines)
            await app._start(stack)
            yield app

    def _create_state(self, registry_file: Path) -> None:
        store = self.store
        self.timers = Timers(partial(store.set_setting, CLOCK_CHECKPOINT))
        self.jobs = BackgroundJobs()
        self.hosts = HostRegistry(self._load_controller_id())
        self.questions = OpenQuestions(store)
        self.active_tasks = ActiveTasks(store)
        self.agent_states = AgentStates(store, self.active_tasks, self.questions)
        self.conversations = ConversationService(store, self.active_tasks, self.agent_states)
        self.settings = EffectiveSettings(self.active_tasks, self.agent_states)
        self.circuit_breakers = CircuitBreakers(store, self.timers)
        self.usage_limits = UsageLimits(store)
        self.memories = ProjectMemories(store)
        self.worktrees = WorktreeService(store, self.active_tasks, self.jobs)
        self.catalog = ProjectCatalog(
            registry_file=registry_file,
            home=self.state_directory,
            engines=self.engines,
            store=store,
            questions=self.questions,
            is_project_busy=self.active_tasks.has_project,
        )

    def _create_task_services(self) -> None:
        store, active_tasks, agent_states = self.store, self.active_tasks, self.agent_states
        engine_resolver = EngineResolver(self.engines, self.hosts)
        self._tag_handlers: dict[str, TagHandler] = {}  # the layers above `tasks` add to it
        self.idempotency = IdempotencyGuard(store)
        self.waits = TaskWaits(store, active_tasks, agent_states, self.questions, self.timers)
        self.state_machine = TaskStateMachine(
            store, active_tasks, agent_states, self.conversations, self.waits
        )
        self.reserve = QuotaReserve(
            self.circuit_breakers, self.usage_limits, lambda: self.catalog.registry.reserve
        )
        admission = TurnAdmission(
            catalog=self.catalog,
            active_tasks=active_tasks,
            settings=self.settings,
            state_machine=self.state_machine,
            waits=self.waits,
            circuit_breakers=self.circuit_breakers,
            reserve=self.reserve,
            hosts=self.hosts,
        )
        self.prewarmer = ProcessPrewarmer(
            store=store,
            active_tasks=active_tasks,
            conversations=self.conversations,
            settings=self.settings,
            circuit_breakers=self.circuit_breakers,
            engine_resolver=engine_resolver,
            jobs=self.jobs,
        )
        turn_factory = TurnRunnerFactory(
            store=store,
            active_tasks=active_tasks,
            agent_states=agent_states,
            conversations=self.conversations,
            questions=self.questions,
            memories=self.memories,
            usage_limits=self.usage_limits,
            worktrees=self.worktrees,
            engine_resolver=engine_resolver,
            tag_handlers=self._tag_handlers,
        )
        self.coordinator = TaskCoordinator(
            store=store,
            active_tasks=active_tasks,
            agent_states=agent_states,
            conversations=self.conversations,
            settings=self.settings,
            state_machine=self.state_machine,
            waits=self.waits,
            admission=admission,
            retry_policy=RetryPolicy(store, self.circuit_breakers),
            prewarmer=self.prewarmer,
            turn_factory=turn_factory,
            jobs=self.jobs,
        )
        self._resumer = RunResumer(
            store, active_tasks, self.state_machine, self.waits, self.coordinator
        )
        self.task_service = TaskService(
            store=store,
            catalog=self.catalog,
            active_tasks=active_tasks,
            settings=self.settings,
            state_machine=self.state_machine,
            admission=admission,
            coordinator=self.coordinator,
            resumer=self._resumer,
        )

    def _create_schedule_services(self) -> None:
        self.schedules = ScheduleService(self.store, self.conversations, self.timers)
        self.schedule_runner = ScheduleRunner(
            store=self.store,
            catalog=self.catalog,
            active_tasks=self.active_tasks,
            conversations=self.conversations,
            coordinator=self.coordinator,
            reserve=self.reserve,
            schedules=self.schedules,
            jobs=self.jobs,
        )
        self._schedule_tags = ScheduleTagHandlers(
            store=self.store,
            agent_states=self.agent_states,
            conversations=self.conversations,
            questions=self.questions,
            coordinator=self.coordinator,
            schedules=self.schedules,
            timers=self.timers,
        )
        self._tag_handlers["schedule"] = self._schedule_tags.handle_schedule_tag
        self._tag_handlers["schedule_stop"] = self._schedule_tags.handle_stop_tag

    def _create_user_services(self) -> None:
        store, catalog, active_tasks = self.store, self.catalog, self.active_tasks
        self.answers = AnswerService(self.questions, catalog)
        self.agent_queries = AgentQueries(self.engines, self.agent_states, self.settings)
        self.overrides = AgentOverrideService(
            store, self.engines, self.agent_states, self.prewarmer
        )
        self.project_opener = ProjectOpener(catalog, self.engines, active_tasks, self.schedules)
        self.slash_commands = SlashCommandService(
            store=store,
            engines=self.engines,
            catalog=catalog,
            active_tasks=active_tasks,
            conversations=self.conversations,
            coordinator=self.coordinator,
            task_service=self.task_service,
            idempotency=self.idempotency,
            prewarmer=self.prewarmer,
            agent_queries=self.agent_queries,
            overrides=self.overrides,
            schedules=self.schedules,
        )
        self.run_starter = RunStarter(self.store, self.engines, self.coordinator, self.idempotency)
        self.task_controls = TaskControls(self.store, self.task_service, self.idempotency)
        self.project_queries = ProjectQueries(
            self.store, self.catalog, self.active_tasks, self.agent_queries
        )
        self.drafts = DraftService(self.engines, self.coordinator, self.idempotency)
        self.artifacts = ArtifactService(self.catalog, self.task_service)
        self.schedule_controls = ScheduleControls(
            self.schedules, self.schedule_runner, self.idempotency
        )
        self.callers = CallerResolver(self.engines, self.coordinator)
        self._notifier = Notifier(store, catalog, self.timers)
        self._status_files = StatusFileWriter(
            store, catalog, active_tasks, self.agent_states, self.questions, self.worktrees
        )
        prune_callbacks = [self._notifier.prune_outbox, lambda cutoff: self._status_files.flush()]
        self.retention = RetentionService(store, self._resumer.reopen_lock, prune_callbacks)

    async def _start(self, stack: AsyncExitStack) -> None:
        """`stack` closes the services in the reverse of this order."""
        await self.questions.withdraw_stale_questions()
        await self.active_tasks.load()
        await self.catalog.start()
        stack.push_async_callback(self.catalog.close)
        self._notifier.start()
        stack.push_async_callback(self._notifier.close)
        self._status_files.start()
        stack.push_async_callback(self._status_files.close)
        stack.push_async_callback(self._commit_pending_events)
        stack.push_async_callback(self.hosts.close)
        stack.push_async_callback(self.jobs.close)
        stack.callback(self.timers.close)
        self._connect_task_signals()
        self.hosts.set_redis_url(self.catalog.registry.redis)
        await self._recover_tasks()
        self._connect_configuration_signals()
        self.coordinator.recheck_host_waits()
        self._relocate_schedules()
        self._schedule_tags.reopen_questions()
        self.schedules.start()
        self._recheck_reserve()

    def _connect_task_signals(self) -> None:
        """Recovery ends runs and opens questions, so these are connected before it."""
        self.store.committed.connect(self._notifier.handle_events)
        self.store.committed.connect(self._status_files.handle_events)
        self.waits.wait_elapsed.connect(self.coordinator.resume_waiting_task)
        self.waits.wait_failed.connect(self.coordinator.terminate_task)
        self.waits.form_answered.connect(self.coordinator.steer_task)
        self.state_machine.run_ended.connect(self.schedule_runner.handle_run_ended)
        self.state_machine.run_ended.connect(self.worktrees.handle_run_ended)
        self.schedules.schedule_due.connect(self.schedule_runner.handle_due)
        self.schedules.timer_reset.connect(self.schedule_runner.cancel_pending)
        question_timeout = QuestionTimeout(
            self.catalog, self.active_tasks, self.questions, self.timers
        )
        self.questions.changed.connect(question_timeout.handle_question_changed)
        for service in (
            self.circuit_breakers,
            self.usage_limits,
            self.waits,
            self._schedule_tags,
            self.schedules,
            self.schedule_runner,
            self._notifier,
        ):
            self.timers.clock_jumped.connect(service.handle_clock_jump)

    def _connect_configuration_signals(self) -> None:
        """Most of these can start a turn, so they are connected after recovery."""
        catalog = self.catalog
        self.state_machine.run_ended.connect(lambda task: catalog.handle_run_ended())
        catalog.handle_run_ended()
        catalog.registry_loaded.connect(lambda registry: self._notifier.wake())
        catalog.registry_loaded.connect(lambda registry: self.hosts.set_redis_url(registry.redis))
        catalog.registry_loaded.connect(lambda registry: self._recheck_reserve())
        catalog.project_changed.connect(lambda slug: self.coordinator.recheck_host_waits())
        catalog.project_changed.connect(lambda slug: self._recheck_reserve())
        catalog.published.connect(self._relocate_schedules)
        self.usage_limits.changed.connect(self._recheck_reserve)
        self.hosts.changed.connect(lambda: self.store.append_event(HostsChanged()))
        self.hosts.changed.connect(self.coordinator.recheck_host_waits)

    async def _recover_tasks(self) -> None:
        recovery = TaskRecovery(
            store=self.store,
            catalog=self.catalog,
            active_tasks=self.active_tasks,
            agent_states=self.agent_states,
            state_machine=self.state_machine,
            waits=self.waits,
            coordinator=self.coordinator,
        )
        await self.agent_states.load()
        await self.worktrees.load()
        await self.schedules.load()
        await recovery.restore_messages()
        self.timers.resume(self.store.get_setting(CLOCK_CHECKPOINT, float))
        recovery.recover_tasks()
        await self.store.commit()  # so that the first request reads the restored messages

    def _recheck_reserve(self) -> None:
        self.coordinator.recheck_reserve_waits()
        self.schedule_runner.retry_held()

    def _relocate_schedules(self) -> None:
        relocate_schedules(self.catalog, self.conversations, self.schedules)

    def _load_controller_id(self) -> str:
        if not (controller_id := self.store.get_setting("controller", str)):
            controller_id = secrets.token_hex(8)
            self.store.set_setting("controller", controller_id)
        return controller_id

    async def _commit_pending_events(self) -> None:
        """Subscribers must receive them before they close."""
        with suppress(Unwritable):
            await self.store.commit()
