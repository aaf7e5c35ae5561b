"""The real app on real SQLite, with engines whose turns a test controls."""

import asyncio
import itertools
import textwrap
from contextlib import AsyncExitStack

from agentui.app import App
from agentui.core.queries import runs
from agentui.core.tasks.coordinator import TaskRequest
from agentui.engines.registry import EngineRegistry
from agentui.protocol.engine_info import Capabilities, EngineInfo
from agentui.protocol.events import Delta
from agentui.protocol.turns import Accepted, Cancel, TurnOutcome
from agentui.store import transcripts

sessions = (f"session-{number}" for number in itertools.count())


def format_dispatch(agent, task="go", **options):
    attributes = "".join(f' {name}="{value}"' for name, value in options.items())
    return f'<dispatch agent="{agent}"{attributes}>{task}</dispatch>\n'


class FakeTurn:
    def __init__(self, engine, request, emit):
        self.engine, self.request, self.emit = engine, request, emit
        self.launch, self.prompt, self.agent = request.launch, request.prompt, request.launch.agent
        self.outcome = asyncio.get_running_loop().create_future()
        self.commands = []
        self.ignores_cancel = False  # simulates an engine that is slow to stop
        self._accepted = False

    def accept(self):
        if not self._accepted:
            self._accepted = True
            self.emit(Accepted(self.launch.session or next(sessions)))
        return self

    def emit_text(self, text):
        self.accept().emit(Delta(text=text))
        return self

    def end(self, text=""):
        self.emit_text(text).outcome.set_result(TurnOutcome("ok"))

    def fail(self, failure="failed", message="It broke.", resets=None):
        self.outcome.set_result(TurnOutcome("error", failure, message, resets))


class FakeEngine:
    def __init__(self, name, turns, capabilities):
        self.name, self.capabilities, self._turns = name, capabilities, turns
        self.warmed = []

    def warm(self, launch):
        self.warmed.append(launch.agent)

    async def discover(self):
        return EngineInfo(name=self.name, abilities=self.capabilities, installed=True)

    async def run_turn(self, request, inbox, emit):
        turn = FakeTurn(self.name, request, emit)
        self._turns.append(turn)
        listener = asyncio.create_task(self._receive_commands(turn, inbox))
        try:
            return await turn.outcome
        finally:
            listener.cancel()

    async def _receive_commands(self, turn, inbox):
        while True:
            turn.commands.append(await inbox.get())
            if turn.commands[-1] == Cancel() and not (turn.ignores_cancel or turn.outcome.done()):
                turn.outcome.set_result(TurnOutcome("cancelled"))


class FakeEngineRegistry(EngineRegistry):
    """`claude` has every capability; `codex` cannot be steered, and enforces only `edit`."""

    def __init__(self, turns):
        super().__init__({})
        all_capabilities = Capabilities(
            tools=True, steer=True, compact=True, images=True, effort=True
        )
        self.fake_engines = {
            "claude": FakeEngine("claude", turns, all_capabilities),
            "codex": FakeEngine("codex", turns, Capabilities(permissions=("edit",))),
        }
        self.names = [*self.fake_engines, "demo"]

    def get_engine(self, name):
        return self.fake_engines.get(name) or super().get_engine(name)


class AppHarness:
    def __init__(self, directory, yaml):
        self.directory, self.root = directory, directory / "shop"
        self.turns = []  # every turn requested from an engine
        (self.root / ".agentui").mkdir(parents=True)
        (self.root / ".agentui/project.yaml").write_text(textwrap.dedent(yaml))
        (directory / "registry.yaml").write_text("projects: [shop]")
        (directory / "state").mkdir()
        self._stack = AsyncExitStack()

    async def __aenter__(self):
        self.engines = FakeEngineRegistry(self.turns)
        app_context = App.open(
            home=self.directory / "state",
            registry=self.directory / "registry.yaml",
            engines=self.engines,
        )
        self.app = await self._stack.enter_async_context(app_context)
        self.task_service, self.coordinator = self.app.task_service, self.app.coordinator
        return self

    async def __aexit__(self, *exception):
        await self._stack.aclose()

    async def restart(self):
        """Closing stores nothing of its own, so this is a crash just after a commit."""
        await self._stack.aclose()
        await self.__aenter__()

    def submit_task(self, agent, message="Do it", **options):
        project = self.app.catalog.get_project("shop")
        request = TaskRequest(project, project.get_agent(agent), message, **options)
        return self.coordinator.submit_task(request).id

    def list_running_turns(self):
        return [turn for turn in self.turns if not turn.outcome.done()]

    async def wait_for_turns(self):
        """Returns the running turns, once every started turn has reached an engine."""
        async with asyncio.timeout(20):
            while True:
                await asyncio.sleep(0.001)
                await self.app.store.commit()
                engine_conversations = {
                    turn.launch.conversation for turn in self.list_running_turns()
                }
                if engine_conversations == {
                    turn.task.conversation for turn in self.app.state_machine.running_turns.values()
                }:
                    return self.list_running_turns()

    async def wait_until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                await asyncio.sleep(0.005)

    async def wait_for_agents(self, *agents):
        """Waits until each of `agents` has a running turn, such as one that a timer starts."""
        await self.wait_until(
            lambda: {turn.agent for turn in self.list_running_turns()} >= {*agents}
        )

    async def list_running_agents(self):
        return sorted(turn.agent for turn in await self.wait_for_turns())

    async def get_turn(self, agent):
        [turn] = [turn for turn in await self.wait_for_turns() if turn.agent == agent]
        return turn

    async def complete_turn(self, agent, reply):
        """Ends the agent's running turn with `reply`, and returns its prompt."""
        turn = await self.get_turn(agent)
        turn.end(reply)
        await self.wait_for_turns()
        return turn.prompt

    async def get_task(self, id):
        await self.wait_for_turns()
        return await runs.get_task_tree(self.app.store, id)

    async def list_states(self, id):
        """The states of the task and its descendants, depth first."""

        def iter_states(task):
            yield task.state
            for child in task.children:
                yield from iter_states(child)

        return list(iter_states(await self.get_task(id)))

    def get_agent_state(self, agent):
        return self.app.agent_states.get_state("shop", agent)

    async def get_transcript(self, agent, type=None):
        await self.wait_for_turns()
        events = transcripts.iter_transcript(
            self.app.store.database, self.get_agent_state(agent).conversation
        )
        return [event async for event in events if type in (None, event.type)]
