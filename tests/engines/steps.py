"""The steps of the contract. Some CLIs take seconds to start, so one test runs several steps."""

import asyncio
import base64
import sys

import pytest

from agentui.protocol.events import (
    Attachment,
    Context,
    Delta,
    Question,
    ToolCall,
    ToolResult,
    Usage,
)
from agentui.protocol.turns import Accepted, QuestionWithdrawn, Steer, Steered
from tests.support.processes import async_wait_until

PIXEL_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
# One descendant daemonizes into a new session, and both processes ignore SIGTERM.
SIGTERM_IGNORING_SCRIPT = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    open("started", "w").close()
time.sleep(100)
"""


async def a_reply_is_shown_while_it_streams(harness, chat):
    release = harness.queue_paused_reply("first half, ", "second half")
    turn = chat.start_turn()
    await turn.wait_for_text("first half")
    release()
    assert (await turn.end()).state == "ok"
    assert turn.list_messages() == ["first half, second half"]
    assert turn.outputs.index(turn.list_outputs(Accepted)[0]) < turn.outputs.index(
        turn.list_outputs(Delta)[0]
    )


async def replies_arrive_exactly_and_words_never_make_a_failure(harness, chat):
    for text in (
        "Tiếng Việt 日本語 🎉\r\n\x1b[0m",
        "HTTP 401: not logged in. 429: rate limit hit.",
    ):
        harness.queue_reply(text, chunk=1)
        assert (await chat.run_turn()).list_messages() == [text]


async def long_and_odd_prompts_arrive_whole(harness, chat):
    for prompt in ("--help", " ".join(f"wörd{number}" for number in range(30_000))):
        await chat.run_turn(prompt)
        assert prompt in harness.get_request_text()
    assert chat.launch.instructions in harness.get_request_text()


async def a_prompt_runs_no_command_and_reads_no_file(harness, chat):
    secret = chat.write_file("secret.txt", "the combination")
    await chat.run_turn(f"Remember the walrus. @{secret} @secret.txt")
    for command in ("/help", "/clear"):
        assert (await chat.run_turn(command)).list_messages() == ["ok"]
    assert "walrus" in harness.get_request_text() and "/clear" in harness.get_request_text()
    assert "the combination" not in harness.get_request_text()


async def a_warm_process_serves_turn_after_turn(harness, chat):
    chat.engine.warm(chat.launch)
    warm = min(
        await async_wait_until(chat.list_processes), key=lambda process: process.create_time()
    )
    await chat.run_turn("Remember the heron.")
    await chat.run_turn()
    assert "heron" in harness.get_request_text()
    assert warm in chat.list_processes()


async def new_instructions_apply_and_the_conversation_goes_on(harness, chat):
    harness.queue_reply("An old reply.")
    await chat.run_turn("Remember the walrus.")
    chat.update_launch(instructions="Speak like a pirate.")
    assert (await chat.run_turn()).list_messages() == ["ok"]
    assert "walrus" in harness.get_request_text() and "pirate" in harness.get_request_text()


async def no_session_means_a_new_conversation(harness, chat):
    assert "walrus" in harness.get_request_text()
    chat.update_launch(session=None)
    await chat.run_turn()
    assert "walrus" not in harness.get_request_text()


async def a_crash_is_named_and_leaves_no_tool_behind(harness, chat):
    chat.engine.warm(chat.launch)
    cli_process = min(
        await async_wait_until(chat.list_processes), key=lambda process: process.create_time()
    )
    harness.run(f"{sys.executable} {chat.write_file('stubborn.py', SIGTERM_IGNORING_SCRIPT)}")
    turn = chat.start_turn()
    await turn.wait_until((chat.root / "started").exists)
    cli_process.kill()
    assert (await turn.end()).failure == "crashed"
    assert not chat.list_processes()


async def stop_keeps_the_text_and_the_conversation(harness, chat):
    harness.queue_paused_reply("half a thought", " and the rest")
    turn = chat.start_turn("Remember the otter.")
    await turn.wait_for_text("half a thought")
    assert (await turn.cancel()).state == "cancelled"
    assert turn.list_messages() == ["half a thought"]
    assert (await chat.run_turn()).list_messages() == ["ok"]
    assert "otter" in harness.get_request_text()


async def stop_leaves_no_descendant_and_keeps_the_conversation(harness, chat):
    harness.run(f"{sys.executable} {chat.write_file('stubborn.py', SIGTERM_IGNORING_SCRIPT)}")
    turn = chat.start_turn("Remember the walrus.")
    await turn.wait_until((chat.root / "started").exists)
    assert (await turn.cancel()).state == "cancelled"
    assert not chat.list_processes()
    await chat.run_turn()
    assert "walrus" in harness.get_request_text()


async def stop_before_the_process_is_ready_sends_nothing(harness, chat):
    turn = chat.start_turn("Remember the walrus.")
    assert (await turn.cancel()).state == "cancelled"
    assert not turn.outputs
    await chat.run_turn()
    assert "walrus" not in harness.get_request_text()


async def cancelling_the_task_ends_the_process(harness, chat):
    harness.queue_paused_reply("half a thought", "")
    turn = chat.start_turn()
    await turn.wait_for_text("half")
    turn.task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn.task
    assert not chat.list_processes()


async def edit_writes_freely_inside_the_project_only(harness, chat):
    harness.write(chat.root / "notes.txt", "hello\n")
    turn = await chat.run_turn()
    assert (chat.root / "notes.txt").read_text() == "hello\n"
    assert [result.call for result in turn.list_outputs(ToolResult)] == [
        turn.list_outputs(ToolCall)[0].call
    ]

    hook = chat.write_file(".git/hooks/README").with_name("pre-commit")
    outside = chat.root.parent / "outside.txt"
    for path in [chat.root / ".mcp.json"] if harness.confines_paths else [hook, outside]:
        harness.write(path, "hello\n")
        turn = chat.start_turn()
        await turn.answer(allow=False)
        await turn.end()
        assert not path.exists()


async def edit_asks_before_a_command(harness, chat):
    source = chat.write_file("src/app.py")
    for allow in (False, True):
        harness.run("rm -rf src")
        turn = chat.start_turn()
        question = await turn.wait_for_question()
        assert question.kind == "approval" and "rm -rf src" in question.tool.title
        assert source.exists()
        await turn.answer(allow=allow)
        assert (await turn.end()).state == "ok"
        assert turn.list_messages() == ["ok"]  # a denial does not end the turn
        assert source.exists() != allow


async def ask_asks_before_an_edit(harness, chat):
    harness.write(chat.root / "notes.txt", "hello\n")
    turn = chat.start_turn()
    assert "+hello" in (await turn.wait_for_question()).tool.diff
    assert not (chat.root / "notes.txt").exists()
    await turn.answer()
    await turn.end()
    assert (chat.root / "notes.txt").exists()


async def plan_writes_only_under_its_directory(harness, chat):
    source = chat.write_file("src/app.py", "code")
    harness.write(chat.root / ".plan/steps.md", "one\n")
    await chat.run_turn()
    harness.write(chat.root / "notes.txt", "one\n")
    await chat.run_turn()
    for command in ("rm -rf src", "> src/app.py", "touch notes.txt"):
        harness.run(command)
        await chat.run_turn()
    assert (chat.root / ".plan/steps.md").exists() and source.read_text() == "code"
    assert not (chat.root / "notes.txt").exists()


async def full_asks_nothing(harness, chat):
    source = chat.write_file("src/app.py")
    harness.run("rm -rf src")
    harness.write(chat.root.parent / "outside.txt", "hello\n")
    await chat.run_turn()
    assert (
        not source.exists()
        and (chat.root.parent / "outside.txt").exists() != harness.confines_paths
    )


async def allow_covers_its_commands_and_nothing_chained_to_them(harness, chat):
    chat.write_file("build.sh", 'touch "$1"')
    harness.run("sh build.sh built")
    harness.run("sh build.sh again && rm -rf src")
    turn = chat.start_turn()
    assert "rm -rf" in (await turn.answer(allow=False)).tool.title
    await turn.end()
    assert (chat.root / "built").exists() and not (chat.root / "again").exists()


async def always_holds_for_the_rest_of_the_turn(harness, chat):
    harness.run("git add one")
    harness.run("git add two")
    turn = chat.start_turn()
    assert (await turn.answer(always=True)).pattern == "git add *"
    await turn.end()
    assert (len(turn.list_outputs(Question)), len(turn.list_outputs(ToolResult))) == (1, 2)


async def stop_withdraws_an_open_approval(harness, chat):
    source = chat.write_file("src/app.py")
    harness.run("rm -rf src")
    turn = chat.start_turn()
    question = await turn.wait_for_question()
    assert (await turn.cancel()).state == "cancelled"
    assert turn.list_outputs(QuestionWithdrawn) == [QuestionWithdrawn(question.id)]
    assert source.exists()


async def no_tool_sees_the_servers_token_or_a_key(harness, chat):
    harness.run("env > env.txt")
    await chat.run_turn()
    environment_dump = (chat.root / "env.txt").read_text()
    assert "HOME=" in environment_dump and "sesame" not in environment_dump


async def a_steer_during_a_tool_joins_the_turn(harness, chat):
    if not chat.engine.capabilities.steer:
        return
    harness.run("rm -rf src")
    turn = chat.start_turn()
    await turn.wait_for_question()
    turn.inbox.put_nowait(Steer("s1", "Mind the walrus."))
    await turn.answer()
    assert (await turn.end()).state == "ok"
    assert turn.list_outputs(Steered) == [Steered("s1")]
    assert "walrus" in harness.get_request_text()


async def an_image_reaches_the_model(harness, chat):
    if not chat.engine.capabilities.images:
        return
    (chat.root.parent / "dot.png").write_bytes(PIXEL_PNG)
    image = Attachment(
        path=str(chat.root.parent / "dot.png"), name="dot.png", media_type="image/png"
    )
    await chat.run_turn("What is this?", images=(image,))
    assert len(harness.get_request_images()) == 1 and "What is this?" in harness.get_request_text()


async def usage_is_counted_once_for_each_turn(harness, chat):
    turns = [await chat.run_turn(), await chat.run_turn()]
    first, second = (sum(turn.list_outputs(Usage), Usage()) for turn in turns)
    assert first.output == second.output > 0
    assert turns[1].list_outputs(Context)[-1].used > 0


async def reading_asks_nothing(harness, chat):
    chat.write_file("read.txt", "a pelican")
    harness.run("cat read.txt")
    turn = await chat.run_turn()
    assert "a pelican" in turn.list_outputs(ToolResult)[0].output


async def the_reason_for_a_refusal_reaches_the_model(harness, chat):
    harness.run("rm -rf build")
    turn = chat.start_turn()
    await turn.answer(allow=False, message="The ibis needs it.")
    assert (await turn.end()).state == "ok"
    assert "ibis" in harness.get_request_text() and turn.list_outputs(ToolResult)[0].failed
