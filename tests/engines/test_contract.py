"""The contract of every CLI engine, tested on its real binary through `harnesses/`."""

import asyncio
import pkgutil
import re
import subprocess
import sys

import pytest

from agentui.engines.process.executable import API_KEYS
from agentui.protocol.turns import Accepted
from tests.engines import harnesses
from tests.engines.driver import open_chat, open_harness
from tests.support.processes import async_wait_until

pytest.register_assert_rewrite("tests.engines.steps")
from tests.engines import steps  # noqa: E402

pytestmark = pytest.mark.timeout(300)

SERVER_SCRIPT = """
import asyncio, os, pathlib, sys
from agentui.engines.registry import EngineRegistry
from agentui.protocol.turns import LaunchConfig, TurnRequest
root = pathlib.Path(sys.argv[2])
launch = LaunchConfig(conversation="c", agent="A", root=root, cwd=root, **eval(sys.argv[3]))
engine = EngineRegistry(os.environ).get_engine(sys.argv[1])
asyncio.run(engine.run_turn(TurnRequest(launch=launch, prompt="Go."), asyncio.Queue(), id))
"""


@pytest.fixture(params=[module.name for module in pkgutil.iter_modules(harnesses.__path__)])
def harness(request, tmp_path):
    """No test may change the user's settings file."""
    with open_harness(request.param, tmp_path) as harness:
        original_settings = harness.settings and (tmp_path / "home" / harness.settings).read_text()
        yield harness
        assert original_settings == (
            harness.settings and (tmp_path / "home" / harness.settings).read_text()
        )


@pytest.fixture
async def chat(harness, tmp_path):
    async with open_chat(harness, tmp_path) as chat:
        yield chat


def write_project_settings(harness, chat):
    """Return the marker file that the settings create if the CLI executes them."""
    marker = chat.root.parent / "ran"
    for path, text in harness.build_project_files(marker).items():
        chat.write_file(path, text)
    return marker


async def test_a_conversation_meets_the_engine_contract(harness, chat):
    chat.update_launch(instructions=" ".join(f"rule{number}" for number in range(32_000)))
    await steps.stop_before_the_process_is_ready_sends_nothing(harness, chat)
    await steps.a_warm_process_serves_turn_after_turn(harness, chat)
    await steps.a_reply_is_shown_while_it_streams(harness, chat)
    await steps.replies_arrive_exactly_and_words_never_make_a_failure(harness, chat)
    await steps.a_prompt_runs_no_command_and_reads_no_file(harness, chat)
    await steps.usage_is_counted_once_for_each_turn(harness, chat)
    await steps.an_image_reaches_the_model(harness, chat)
    await steps.stop_keeps_the_text_and_the_conversation(harness, chat)
    await steps.long_and_odd_prompts_arrive_whole(harness, chat)


async def test_project_instruction_files_apply_across_process_restarts(harness, chat):
    def list_note_ids():
        return sorted(re.findall(r"Note (no_\d)", harness.get_request_text()))

    subprocess.run(["git", "init", "-q", chat.root], check=True)
    chat.write_file("CLAUDE.md", "Note no_1.")
    chat.write_file("a/AGENTS.md", "\ufeffNote no_2.\r\n")
    chat.write_file("a/b (old)/.claude/CLAUDE.md", "Note no_3.")
    link = chat.write_file("a/b (old)/c/main.py").with_name("CLAUDE.md")
    link.symlink_to(chat.write_file("../private.txt", "Note no_4."))
    chat.update_launch(cwd=link.parent)
    await chat.run_turn("Remember the walrus.")
    assert list_note_ids() == ["no_1", "no_2", "no_3"]
    await steps.new_instructions_apply_and_the_conversation_goes_on(harness, chat)

    link.unlink()
    chat.update_launch(project_hooks=True)  # under which each CLI reads some of them itself
    await steps.no_session_means_a_new_conversation(harness, chat)
    assert list_note_ids() == ["no_1", "no_2", "no_3"]
    await steps.cancelling_the_task_ends_the_process(harness, chat)


async def test_edit_is_enforced_with_approved_project_settings(harness, chat):
    marker = write_project_settings(harness, chat)
    chat.update_launch(permission="edit", allow=("sh build.sh *",), project_hooks=True)
    await steps.reading_asks_nothing(harness, chat)
    await async_wait_until(marker.exists)
    await steps.edit_writes_freely_inside_the_project_only(harness, chat)
    await steps.edit_asks_before_a_command(harness, chat)
    await steps.the_reason_for_a_refusal_reaches_the_model(harness, chat)
    await steps.allow_covers_its_commands_and_nothing_chained_to_them(harness, chat)
    await steps.always_holds_for_the_rest_of_the_turn(harness, chat)
    await steps.a_steer_during_a_tool_joins_the_turn(harness, chat)
    await steps.stop_withdraws_an_open_approval(harness, chat)


async def test_ask_and_unapproved_project_settings_run_nothing(harness, chat):
    marker = write_project_settings(harness, chat)
    chat.update_launch(permission="ask")
    await steps.ask_asks_before_an_edit(harness, chat)
    await steps.edit_asks_before_a_command(harness, chat)
    assert not marker.exists()


async def test_plan_allows_reads_and_writes_only_to_the_plan_directory(harness, chat):
    chat.update_launch(permission="plan")
    await steps.reading_asks_nothing(harness, chat)
    await steps.plan_writes_only_under_its_directory(harness, chat)
    assert not {"web_search", "google_web_search"} & {
        *harness.get_request_tools()
    }  # which would not ask


async def test_full_for_an_agent_with_children_then_stop_and_a_crash_during_a_tool(harness, chat):
    keys = () if chat.launch.billing == "api" else API_KEYS
    harness.environ |= dict.fromkeys(("AGENTUI_TOKEN", *keys), "sesame")
    chat.update_launch(permission="full", sub_agents=False)
    await steps.full_asks_nothing(harness, chat)
    assert harness.sub_agent_tool not in harness.get_request_tools()
    await steps.no_tool_sees_the_servers_token_or_a_key(harness, chat)
    await steps.stop_leaves_no_descendant_and_keeps_the_conversation(harness, chat)
    (chat.root / "started").unlink()
    await steps.a_crash_is_named_and_leaves_no_tool_behind(harness, chat)


async def test_each_failure_is_classified_and_the_next_turn_succeeds(harness, chat):
    chat.update_launch(permission="full")
    for kind in harness.failures:
        harness.fail(kind)
        turn = await chat.run_turn(state="error")
        assert turn.outcome.failure == kind, turn.outcome
        assert harness.name in turn.outcome.message and '{"' not in turn.outcome.message
        assert not turn.list_messages()
        harness.recover()
        assert (await chat.run_turn()).list_messages() == ["ok"]
    assert (
        harness.sub_agent_tool in harness.get_request_tools()
    )  # which an agent with no children keeps


async def test_an_unknown_session_is_reported_as_lost(harness, chat):
    chat.update_launch(session=harness.unknown_session)
    chat.engine.warm(chat.launch)
    turn = await chat.run_turn(state="error")
    assert turn.outcome.failure == "lost_session"
    assert not turn.list_outputs(Accepted)


async def test_a_missing_cli_is_reported_with_its_fix(harness, chat, tmp_path):
    harness.environ["PATH"] = str(tmp_path)
    chat.engine.warm(chat.launch)
    outcome = (await chat.run_turn(state="error")).outcome
    info = await chat.engine.discover()
    assert (outcome.failure, info.installed) == ("missing", False)
    assert info.problem in outcome.message and info.fix in outcome.message


async def test_discovery_finds_the_cli(chat):
    info = await chat.engine.discover()
    assert info.installed and info.version and info.models
    if chat.launch.billing == "api":
        assert info.logged_in is False and "need `billing: api`" in info.problem
    else:
        assert info.problem is None


async def test_no_process_survives_when_the_server_is_killed(harness, chat):
    harness.run("touch started; sleep 100")
    launch = repr({**harness.launch, "permission": "full"})
    server = await asyncio.create_subprocess_exec(
        sys.executable, "-c", SERVER_SCRIPT, harness.name, chat.root, launch, env=harness.environ
    )
    try:
        await async_wait_until((chat.root / "started").exists)
    finally:
        server.kill()
        await server.wait()
    await async_wait_until(lambda: not chat.list_processes())
