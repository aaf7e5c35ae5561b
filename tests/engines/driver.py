"""Runs one conversation's turns without the coordinator, and records their outputs."""

import asyncio
import importlib
import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from agentui.engines.registry import EngineRegistry
from agentui.project.config.registry import EngineEntry
from agentui.protocol.events import Answer, Delta, Question, ToolCall, Withdrawn
from agentui.protocol.turns import (
    Accepted,
    Answered,
    Cancel,
    LaunchConfig,
    MessageEnded,
    TurnRequest,
)
from tests.support.processes import async_wait_until, list_processes_in

FAKE_ACP = (sys.executable, "-IS", str(Path(__file__).with_name("fake_acp.py")))


class RunningTurn:
    def __init__(self, chat, request):
        self.outputs = []
        self.inbox = asyncio.Queue()
        self._chat = chat
        self._answer_count = 0
        self.task = asyncio.create_task(chat.engine.run_turn(request, self.inbox, self._emit))

    def _emit(self, output):
        self.outputs.append(output)
        if isinstance(output, Accepted):
            self._chat.update_launch(session=output.session)

    def list_outputs(self, output_type):
        return [output for output in self.outputs if isinstance(output, output_type)]

    def list_messages(self, role="assistant"):
        """Return the text of each message of `role`, without withdrawn text."""
        texts = [""]
        for output in self.outputs:
            if isinstance(output, MessageEnded | ToolCall):
                texts.append("")
            elif isinstance(output, Delta | Withdrawn) and output.role == role:
                texts[-1] = texts[-1] + output.text if isinstance(output, Delta) else ""
        return [text for text in texts if text]

    async def wait_until(self, condition):
        await async_wait_until(lambda: condition() or self.task.done())
        assert condition(), self.task.result()

    async def wait_for_text(self, text):
        await self.wait_until(lambda: text in "".join(self.list_messages()))

    async def wait_for_question(self):
        """Return the first unanswered question."""
        await self.wait_until(lambda: len(self.list_outputs(Question)) > self._answer_count)
        return self.list_outputs(Question)[self._answer_count]

    async def answer(self, **answer):
        question = await self.wait_for_question()
        self._answer_count += 1
        self.inbox.put_nowait(Answered(question.id, Answer(**answer)))
        return question

    async def end(self):
        await async_wait_until(
            lambda: self.task.done() or len(self.list_outputs(Question)) > self._answer_count
        )
        assert self.task.done(), f"it asks: {self.list_outputs(Question)[-1].title}"
        self.outcome = self.task.result()
        return self.outcome

    async def cancel(self):
        self.inbox.put_nowait(Cancel())
        return await self.task


class EngineChat:
    def __init__(self, engine, root, **launch):
        self.engine = engine
        self.root = root
        self.launch = LaunchConfig(conversation="c1", agent="DEV", root=root, cwd=root, **launch)

    def update_launch(self, **fields):
        self.launch = replace(self.launch, **fields)

    def create_sibling(self, conversation):
        chat = EngineChat(self.engine, self.root)
        chat.launch = replace(self.launch, conversation=conversation, session=None)
        return chat

    def start_turn(self, prompt="Go.", **request):
        return RunningTurn(self, TurnRequest(launch=self.launch, prompt=prompt, **request))

    async def run_turn(self, prompt="Go.", *, state="ok", **request):
        """Run a turn that asks no question, and assert that it ends in `state`."""
        turn = self.start_turn(prompt, **request)
        assert (await turn.end()).state == state, turn.outcome
        return turn

    def list_processes(self):
        return list_processes_in(self.root)

    def write_file(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


def open_harness(name, tmp_path):
    return importlib.import_module(f"tests.engines.harnesses.{name}").create_harness(
        tmp_path / "home"
    )


@asynccontextmanager
async def open_chat(harness, tmp_path):
    """The engine reads `harness.environ` at each launch, so a test may still change it."""
    root = (tmp_path / "project").resolve()
    root.mkdir()
    engines = EngineRegistry(harness.environ)
    try:
        yield EngineChat(engines.get_engine(harness.name), root, **harness.launch)
    finally:
        await engines.close()
    assert not list_processes_in(root)


@asynccontextmanager
async def open_fake_acp_chat(tmp_path):
    engines = EngineRegistry({"PATH": "/usr/bin:/bin"})
    engines.load_custom_engines({"fake": EngineEntry(acp=FAKE_ACP)}, tmp_path)
    try:
        yield EngineChat(engines.get_engine("fake"), tmp_path.resolve(), permission="full")
    finally:
        await engines.close()


def build_fake_claude_environment(directory):
    """Return an environment whose `claude` is `claude/fake.py`."""
    script = Path(__file__).with_name("claude") / "fake.py"
    (directory / "claude").write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{script}" "$@"\n')
    (directory / "claude").chmod(0o755)
    return {"PATH": str(directory), "HOME": str(directory)}
