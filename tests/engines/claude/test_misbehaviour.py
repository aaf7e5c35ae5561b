from types import SimpleNamespace

import pytest

from agentui.protocol.events import Usage
from tests.engines.driver import build_fake_claude_environment


@pytest.fixture
def harness(tmp_path):
    return SimpleNamespace(
        name="claude", environ=build_fake_claude_environment(tmp_path), launch={}
    )


async def test_unknown_messages_and_single_byte_writes_are_tolerated(chat):
    turn = await chat.run_turn("noise")
    assert turn.list_messages() == ["Tiếng Việt 日本語 🎉"]
    assert turn.list_outputs(Usage) == [Usage(output=3)]


async def test_a_crash_reports_the_exit_code_and_stderr(chat):
    turn = await chat.run_turn("crash", state="error")
    assert turn.outcome.failure == "crashed"
    assert "code 1" in turn.outcome.message and "out of memory" in turn.outcome.message
    assert turn.list_messages()


async def test_a_malformed_message_fails_the_turn(chat):
    assert "could not follow" in (await chat.run_turn("nonsense", state="error")).outcome.message


async def test_stop_ends_a_cli_that_ignores_the_request_and_sigterm(chat):
    turn = chat.start_turn("hang")
    await turn.wait_for_text("Việt")
    assert (await turn.cancel()).state == "cancelled"
    assert not chat.list_processes()


@pytest.mark.parametrize("extra_environment", [{}, {"FAKE_UNKNOWN_OPTION": "--thinking-display"}])
async def test_an_outdated_cli_receives_no_prompt(harness, chat, extra_environment):
    harness.environ.update(extra_environment, FAKE_VERSION="2.1.99")
    turn = await chat.run_turn(state="error")
    assert turn.outcome.failure == "missing" and not turn.outputs
    assert "too old" in turn.outcome.message and "claude update" in turn.outcome.message
    info = await chat.engine.discover()
    assert (info.installed, info.version, info.fix) == (True, "2.1.99", "claude update")


async def test_an_invalid_executable_is_reported(chat, tmp_path):
    (tmp_path / "claude").write_bytes(b"\0")
    assert "could not be run" in (await chat.run_turn(state="error")).outcome.message
    assert "could not be run" in (await chat.engine.discover()).problem
