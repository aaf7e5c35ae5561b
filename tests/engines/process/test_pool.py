"""Process lifetimes in the pool, with the fake CLI: it starts quickly and can ignore SIGTERM."""

import asyncio

import pytest

from agentui.engines.claude.engine import ClaudeEngine
from agentui.engines.process.pool import ProcessPool
from agentui.engines.registry import EngineRegistry
from agentui.protocol.errors import NotFound
from tests.engines.driver import EngineChat, build_fake_claude_environment
from tests.support.processes import async_wait_until


@pytest.fixture
async def open_pool(tmp_path):
    pools = []

    def create_chat(**limits):
        pools.append(ProcessPool(**limits))
        return EngineChat(
            ClaudeEngine(build_fake_claude_environment(tmp_path), pools[-1]), tmp_path
        )

    yield create_chat
    for pool in pools:
        await pool.close()


def get_sessions(chat):
    """The fake names its session after its process."""
    return {f"session-{process.pid}" for process in chat.list_processes()}


async def test_the_least_recently_used_process_is_evicted(open_pool):
    chat = open_pool(max_idle=2)
    first, second, third = (chat.create_sibling(name) for name in "abc")
    for sibling in (first, second, first, third):
        await sibling.run_turn()
    await async_wait_until(
        lambda: get_sessions(chat) == {first.launch.session, third.launch.session}
    )


async def test_only_an_idle_process_expires(open_pool):
    busy_chat = open_pool(idle_seconds=0.05)
    busy_chat.engine.warm(busy_chat.launch)
    await busy_chat.start_turn("hang").wait_for_text("Việt")
    await busy_chat.create_sibling("idle").run_turn()
    await async_wait_until(lambda: get_sessions(busy_chat) == {busy_chat.launch.session})


async def test_a_process_that_died_while_idle_is_replaced(open_pool):
    chat = open_pool()
    await chat.run_turn()
    [process] = chat.list_processes()
    process.kill()
    # It is reaped before the event loop is notified; a turn started in between would crash.
    await async_wait_until(
        lambda: not process.is_running() and not chat.engine.pool._lifetime_tasks
    )
    await chat.run_turn()


async def test_a_busy_process_is_kept_and_replaced_only_after_it_exits(open_pool):
    chat = open_pool()
    turn = chat.start_turn("hang")
    await turn.wait_for_text("Việt")
    [first] = chat.list_processes()
    chat.update_launch(instructions="Other ones.")
    chat.engine.warm(chat.launch)
    competing_chat = chat.create_sibling("rival")
    competing_chat.update_launch(session=chat.launch.session)
    assert "another turn" in (await competing_chat.run_turn(state="error")).outcome.message
    assert chat.list_processes() == [first] and not turn.task.done()

    turn.task.cancel()
    await asyncio.sleep(0)
    await chat.run_turn()
    assert not first.is_running()


async def test_closing_ends_turns_and_processes_and_starts_no_more(tmp_path):
    engines = EngineRegistry(build_fake_claude_environment(tmp_path))
    chat = EngineChat(engines.get_engine("claude"), tmp_path)
    turn = chat.start_turn("hang")
    await turn.wait_for_text("Việt")
    chat.engine.warm(chat.create_sibling("starting").launch)
    await engines.close()
    assert (await turn.end()).state == "cancelled"
    chat.engine.warm(chat.launch)
    await chat.run_turn(state="cancelled")
    assert not chat.list_processes()


def test_an_unknown_engine_error_lists_the_known_engines():
    with pytest.raises(NotFound, match=r"'cluade'.*claude.*demo"):
        EngineRegistry({}).get_engine("cluade")
