"""Engines from the registry: any ACP agent, and any program."""

import pytest

from agentui.engines.registry import EngineRegistry
from agentui.project.config.registry import EngineEntry
from agentui.protocol.errors import NotFound
from agentui.protocol.turns import Accepted
from tests.engines.driver import FAKE_ACP, EngineChat


@pytest.fixture
async def engines():
    engines = EngineRegistry({"PATH": "/usr/bin:/bin", "OPENAI_API_KEY": "sesame"})
    yield engines
    await engines.close()


@pytest.fixture
def create_custom_chat(engines, tmp_path):
    def create_chat(**entry):
        engines.load_custom_engines({"mine": EngineEntry(**entry)}, tmp_path)
        return EngineChat(engines.get_engine("mine"), tmp_path.resolve(), permission="full")

    return create_chat


async def test_a_custom_engine_supports_only_full_permission(create_custom_chat, engines, tmp_path):
    for entry in ({"acp": FAKE_ACP}, {"command": ("cat",)}):
        assert create_custom_chat(**entry).engine.capabilities.permissions == ("full",)
    engines.load_custom_engines({}, tmp_path)
    with pytest.raises(NotFound):
        engines.get_engine("mine")


async def test_an_acp_turn_ignores_unknown_output_and_separates_messages(create_custom_chat):
    assert (await create_custom_chat(acp=FAKE_ACP).run_turn("noise")).list_messages() == [
        "Việt 🎉",
        "second",
    ]


async def test_replayed_history_is_not_shown(create_custom_chat):
    chat = create_custom_chat(acp=FAKE_ACP)
    chat.update_launch(session="s")
    assert (await chat.run_turn()).list_messages() == ["ok"]


async def test_a_refusal_stop_reason_is_an_error(create_custom_chat):
    assert (
        "refused"
        in (
            await create_custom_chat(acp=FAKE_ACP).run_turn("refusal", state="error")
        ).outcome.message
    )


async def test_discovery_reports_a_program_that_is_not_an_acp_agent(create_custom_chat):
    info = await create_custom_chat(
        acp=("sh", "-c", "echo no such option >&2; exit 2")
    ).engine.discover()
    assert info.installed and "no such option" in info.problem


async def test_a_command_receives_a_long_prompt_intact_and_has_no_session(create_custom_chat):
    chat, prompt = create_custom_chat(command=("cat",)), "-Tiếng Việt 🎉\r\n" * 20_000
    chat.update_launch(instructions="Be brief.")
    turn = await chat.run_turn(prompt)
    assert turn.list_messages() == [f"Be brief.\n\n{prompt}\n"]
    assert turn.list_outputs(Accepted) == [Accepted(None)]


async def test_a_command_streams_and_stops(create_custom_chat):
    chat = create_custom_chat(command=("sh", "-c", 'printf "key:$OPENAI_API_KEY."; sleep 100'))
    turn = chat.start_turn()
    await turn.wait_for_text("key:.")
    assert (await turn.cancel()).state == "cancelled"
    assert not chat.list_processes()


@pytest.mark.parametrize(
    ("command", "failure", "expected_message"),
    [
        (("sh", "-c", "echo half; echo no credit >&2; exit 3"), "crashed", "no credit"),
        (("true",), "failed", "printed no reply"),
        (("./absent",), "missing", "absent"),
    ],
)
async def test_a_commands_failure_is_classified(
    create_custom_chat, command, failure, expected_message
):
    outcome = (await create_custom_chat(command=command).run_turn(state="error")).outcome
    assert outcome.failure == failure and expected_message in outcome.message
