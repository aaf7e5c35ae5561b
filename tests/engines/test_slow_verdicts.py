"""A verdict that runs git or scans a tree blocks only the process that asked for it."""

import threading

import pytest

from agentui.engines import permissions
from agentui.protocol.events import Delta, Question
from tests.engines.driver import open_chat, open_fake_acp_chat, open_harness
from tests.support.processes import async_wait_until

pytestmark = pytest.mark.timeout(300)


class BlockedVerdict:
    """Replaces `judge_shell`, and returns its real verdict once `released` is set."""

    def __init__(self):
        self.started, self.released = threading.Event(), threading.Event()
        self._judge_shell = permissions.judge_shell

    def __call__(self, *arguments):
        assert threading.current_thread() is not threading.main_thread()
        self.started.set()
        self.released.wait()
        return self._judge_shell(*arguments)


@pytest.fixture
def verdict(monkeypatch):
    monkeypatch.setattr(permissions, "judge_shell", verdict := BlockedVerdict())
    yield verdict
    verdict.released.set()


@pytest.mark.parametrize("engine", ["claude", "codex", "grok"])
async def test_a_verdict_that_arrives_after_a_stop_runs_nothing(engine, verdict, tmp_path):
    with open_harness(engine, tmp_path) as harness:
        async with open_chat(harness, tmp_path) as chat:
            chat.update_launch(allow=("touch *",))
            harness.run("touch late")
            turn = chat.start_turn()
            await turn.wait_until(verdict.started.is_set)
            assert (await turn.cancel()).state == "cancelled"
            verdict.released.set()
            harness.run("touch next")
            await chat.run_turn()
            assert [path.name for path in chat.root.iterdir()] == ["next"]


async def test_later_messages_and_the_exit_wait_for_the_verdict(verdict, tmp_path):
    async with open_fake_acp_chat(tmp_path) as chat:
        chat.update_launch(permission="edit")
        turn = chat.start_turn("request-then-exit")
        await turn.wait_until(verdict.started.is_set)
        await async_wait_until(lambda: not chat.list_processes())
        verdict.released.set()
        assert (await turn.task).failure == "crashed"
        assert list(map(type, turn.list_outputs(Question | Delta))) == [Question, Delta]
