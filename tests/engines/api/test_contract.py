"""The engine contract, without the steps about a CLI's own process."""

import pytest

from agentui.protocol.turns import Accepted
from tests.engines import steps
from tests.engines.api.harness import WIRE_FORMATS

every_wire = pytest.mark.parametrize("harness", WIRE_FORMATS, indirect=True)


@every_wire
async def test_a_conversation_meets_the_engine_contract(harness, chat):
    await steps.stop_before_the_process_is_ready_sends_nothing(harness, chat)
    await steps.a_reply_is_shown_while_it_streams(harness, chat)
    await steps.replies_arrive_exactly_and_words_never_make_a_failure(harness, chat)
    await steps.a_prompt_runs_no_command_and_reads_no_file(harness, chat)
    await steps.usage_is_counted_once_for_each_turn(harness, chat)
    await steps.an_image_reaches_the_model(harness, chat)
    await steps.stop_keeps_the_text_and_the_conversation(harness, chat)
    await steps.new_instructions_apply_and_the_conversation_goes_on(harness, chat)
    await steps.no_session_means_a_new_conversation(harness, chat)
    await steps.cancelling_the_task_ends_the_process(harness, chat)
    await steps.the_reason_for_a_refusal_reaches_the_model(harness, chat)
    await steps.a_steer_during_a_tool_joins_the_turn(harness, chat)
    await steps.long_and_odd_prompts_arrive_whole(harness, chat)


async def test_each_permission_level_is_enforced(harness, chat):
    chat.update_launch(permission="plan")
    await steps.reading_asks_nothing(harness, chat)
    await steps.plan_writes_only_under_its_directory(harness, chat)
    chat.update_launch(permission="ask")
    await steps.ask_asks_before_an_edit(harness, chat)
    chat.update_launch(permission="edit", allow=("sh build.sh *",))
    await steps.edit_writes_freely_inside_the_project_only(harness, chat)
    await steps.edit_asks_before_a_command(harness, chat)
    await steps.allow_covers_its_commands_and_nothing_chained_to_them(harness, chat)
    await steps.always_holds_for_the_rest_of_the_turn(harness, chat)
    await steps.stop_withdraws_an_open_approval(harness, chat)
    harness.environ |= {"AGENTUI_TOKEN": "sesame", "DATABASE_URL": "postgres://me:sesame@db/shop"}
    chat.update_launch(permission="full")
    await steps.full_asks_nothing(harness, chat)
    await steps.no_tool_sees_the_servers_token_or_a_key(harness, chat)
    await steps.stop_leaves_no_descendant_and_keeps_the_conversation(harness, chat)


@every_wire
async def test_each_failure_is_named_and_the_next_turn_works(harness, chat):
    for kind in harness.failures:
        harness.fail(kind)
        turn = await chat.run_turn(state="error")
        assert turn.outcome.failure == kind, turn.outcome
        assert harness.name in turn.outcome.message
        assert not turn.list_messages()
        harness.recover()
        assert (await chat.run_turn()).list_messages() == ["ok"]


async def test_an_unknown_session_is_reported_as_lost(harness, chat):
    chat.update_launch(session="0" * 32)
    turn = await chat.run_turn(state="error")
    assert turn.outcome.failure == "lost_session"
    assert not turn.list_outputs(Accepted)
