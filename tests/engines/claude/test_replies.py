"""Conversion of the real claude's output to turn events."""

import time

import pytest

from agentui.protocol.events import (
    Attachment,
    Context,
    Limits,
    Notice,
    Retry,
    ToolCall,
    ToolResult,
    Usage,
    Window,
    Withdrawn,
)
from agentui.protocol.turns import KeepAlive, Steer, Steered
from tests.support.anthropic import (
    Drop,
    Error,
    Hold,
    Reply,
    Text,
    Thinking,
    ToolUse,
    plan_headers,
    usage_limit,
)


async def test_each_block_is_a_message(model, chat):
    model.push(Reply(Thinking("Let me see."), Text("One."), Text("Two.")))
    turn = await chat.run_turn()
    assert turn.list_messages("thinking") == ["Let me see."]
    assert turn.list_messages() == ["One.", "Two."]
    assert turn.list_outputs(KeepAlive)


async def test_text_continued_after_max_tokens_is_one_message(model, chat):
    model.push(
        Reply(Text("<dispatch ag"), stop_reason="max_tokens"),
        Reply(Thinking("Where was I?"), Text('ent="API">'), Text("Next.")),
    )
    assert (await chat.run_turn()).list_messages() == ['<dispatch agent="API">', "Next."]


@pytest.mark.parametrize("error", [False, True], ids=["hang-up", "error event"])
@pytest.mark.parametrize("prefix", ["", "Kept, "], ids=["first part", "continuation"])
async def test_a_retried_stream_is_shown_once(model, chat, error, prefix):
    if prefix:
        model.push(Reply(Text(prefix), stop_reason="max_tokens"))
    model.push(Reply(Text("lost"), hold := Hold(), Drop(error)), Reply(Text("replayed")))
    turn = chat.start_turn()
    await turn.wait_for_text("lost")
    hold.release()
    assert (await turn.end()).state == "ok"
    assert len(turn.list_outputs(Withdrawn)) == 1
    assert turn.list_messages() == [f"{prefix}replayed"]


async def test_a_finished_block_is_kept_after_a_disconnect_in_the_next(model, chat):
    model.push(Reply(Text("Whole."), Text("lost"), hold := Hold(), Drop()), Reply(Text("More.")))
    turn = chat.start_turn()
    await turn.wait_for_text("lost")
    hold.release()
    await turn.end()
    assert turn.list_messages() == ["Whole.", "More."]


async def test_a_very_long_line_and_a_lone_surrogate_are_decoded(harness, chat):
    harness.queue_reply(text := "word " * 1_000_000, chunk=len(text))
    assert (await chat.run_turn()).list_messages() == [text]
    chat.update_launch(session=None)
    harness.queue_reply("half \ud83c an emoji")
    assert (await chat.run_turn()).list_messages() == ["half \ufffd an emoji"]


async def test_an_edit_call_includes_its_diff(harness, chat):
    path = chat.write_file("src/app.py", "".join(f"line {number}\n" for number in range(1, 21)))
    harness.queue_tool_call("Read", file_path=str(path))
    harness.queue_tool_call("Edit", file_path=str(path), old_string="line 10", new_string="ten")
    harness.queue_tool_call("Edit", file_path=["not a path"])
    turn = await chat.run_turn()
    read, edit, _ = turn.list_outputs(ToolCall)
    assert (read.title, read.diff) == ("src/app.py", None)
    assert "@@ -7,7 +7,7 @@\n line 7\n line 8\n line 9\n-line 10\n+ten\n" in edit.diff
    assert [result.failed for result in turn.list_outputs(ToolResult)] == [False, False, True]
    assert "line 20" in turn.list_outputs(ToolResult)[0].output


async def test_a_sub_agents_tool_calls_are_emitted_without_its_text(model, chat):
    agent_call = ToolUse("Agent", {"description": "Look", "prompt": "Look around."})
    sub_agent_reply = Reply(
        Text("<dispatch agent='X'>no</dispatch>"), ToolUse("Bash", {"command": "ls"})
    )
    model.push(
        Reply(agent_call), sub_agent_reply, Reply(Text("Inner end.")), Reply(Text("Outer end."))
    )
    turn = await chat.run_turn()
    assert [(call.name, call.within) for call in turn.list_outputs(ToolCall)] == [
        ("Agent", None),
        ("Bash", agent_call.id),
    ]
    assert turn.list_messages() == ["Outer end."]
    assert turn.list_outputs(Usage)[0].output == 40


async def test_usage_is_for_one_turn_across_a_restart(chat):
    turns = [await chat.run_turn(), await chat.run_turn()]
    chat.update_launch(instructions="A reason for a new process.")
    turns.append(await chat.run_turn())
    [first], [second], [third] = (turn.list_outputs(Usage) for turn in turns)
    assert first == second == third
    assert (first.input, first.output) == (100, 10) and first.cost > 0


async def test_context_is_the_last_request_and_limits_are_the_plans(model, chat):
    resets = int(time.time()) + 600
    headers = plan_headers(resets=resets, five_hour=0.42, week=0.07)
    model.push(
        Reply(ToolUse("Bash", {"command": "ls"}), input_tokens=5000),
        Reply(Text("Done."), input_tokens=6000, output_tokens=50, headers=headers),
    )
    turn = await chat.run_turn()
    assert [context.used for context in turn.list_outputs(Context)] == [5010, 6050]
    assert turn.list_outputs(Context)[-1].size >= 200_000
    assert turn.list_outputs(Limits)[-1].windows == [
        Window(minutes=300, used=42, resets=resets),
        Window(minutes=10080, used=7, resets=resets),
    ]


async def test_a_usage_limit_reports_its_reset_time(model, chat):
    model.push(usage_limit(resets := int(time.time()) + 600))
    assert (await chat.run_turn(state="error")).outcome.resets == resets


async def test_a_retry_is_shown(model, chat):
    model.push(Error(500))
    [retry] = (await chat.run_turn()).list_outputs(Retry)
    assert "500" in retry.cause and retry.attempt == 1 and retry.delay > 0


async def test_an_unknown_model_is_reported_with_its_fix(model, chat):
    model.responder = lambda request: Error(404, "not_found_error", "model: nonesuch")
    chat.update_launch(model="nonesuch")
    message = (await chat.run_turn(state="error")).outcome.message
    assert "nonesuch" in message and "claude_model" in message


async def test_a_steer_during_the_last_reply_extends_the_turn(harness, chat):
    release = harness.queue_paused_reply("First ", "answer.")
    harness.queue_reply("Second answer.")
    turn = chat.start_turn()
    await turn.wait_for_text("First")
    turn.inbox.put_nowait(Steer("s1", "And the walrus?"))
    await turn.wait_until(turn.inbox.empty)
    release()
    assert (await turn.end()).state == "ok"
    assert turn.list_messages() == ["First answer.", "Second answer."]
    assert turn.list_outputs(Steered) == [Steered("s1")]


async def test_stop_discards_a_pending_steer(harness, chat):
    harness.queue_paused_reply("First ", "answer.")
    turn = chat.start_turn()
    await turn.wait_for_text("First")
    turn.inbox.put_nowait(Steer("s1", "And the walrus?"))
    assert (await turn.cancel()).state == "cancelled"
    assert not turn.list_outputs(Steered)
    assert (await chat.run_turn()).list_messages() == ["ok"]
    assert "walrus" not in harness.get_request_text()


async def test_a_steer_sent_before_the_process_is_ready_is_not_lost(harness, chat):
    turn = chat.start_turn()
    turn.inbox.put_nowait(Steer("s1", "And the walrus?"))
    await turn.end()
    assert turn.list_outputs(Steered) == [Steered("s1")] and "walrus" in harness.get_request_text()


async def test_compact_shortens_the_history_and_reads_no_file(harness, model, chat):
    secret = chat.write_file("secret.txt", "the combination")
    await chat.run_turn("Remember the walrus.")
    harness.queue_reply("<summary>A sea mammal came up.</summary>")
    turn = await chat.run_turn(f"Keep the animals. @{secret}", compact=True)
    assert [notice.kind for notice in turn.list_outputs(Notice)] == ["compacted"]
    assert turn.list_outputs(Context) and not turn.list_messages()
    assert "Keep the animals." in harness.get_request_text()
    await chat.run_turn()
    assert (
        "sea mammal" in harness.get_request_text()
        and "Remember the walrus" not in harness.get_request_text()
    )
    assert not any("the combination" in request.text for request in model.requests)


async def test_a_compaction_that_did_not_happen_is_an_error(chat):
    outcome = (await chat.run_turn("", compact=True, state="error")).outcome
    assert "compact" in outcome.message


async def test_a_missing_image_is_reported(chat):
    image = Attachment(path=str(chat.root / "gone.png"), name="gone.png", media_type="image/png")
    assert "gone.png" in (await chat.run_turn(images=(image,), state="error")).outcome.message


async def test_the_agents_question_is_answered_by_the_user(harness, chat):
    options = [{"label": name, "description": f"Use {name}"} for name in ("Redis", "SQLite")]
    tool_question = {"question": "Which store?", "header": "Store", "options": options}
    chat.update_launch(permission="full")
    harness.queue_tool_call("AskUserQuestion", questions=[{**tool_question, "multiSelect": False}])
    turn = chat.start_turn()
    question = await turn.answer(answers={"Which store?": "Plain files"})
    await turn.end()
    assert (question.kind, question.title) == ("question", "Which store?")
    assert [option.label for option in question.choices[0].options] == ["Redis", "SQLite"]
    assert "Plain files" in harness.get_request_text()
