import time

import pytest

from agentui.protocol.events import Answer, Limits, ToolCall, Window
from tests.support.fake_engine import format_dispatch

WITH_FALLBACK = pytest.mark.project(
    "agents: [{id: A, fallback: [codex], effort: max}, {id: B, fallback: codex}, {id: C}]"
)


@WITH_FALLBACK
@pytest.mark.parametrize("failure", ["usage_limit", "logged_out", "down", "missing"])
async def test_the_fallback_is_handed_the_task_and_what_was_done(team, failure):
    run = team.submit_task("A", "Fix the cart")
    first = (await team.get_turn("A")).emit_text("Found the bug.")
    first.emit(ToolCall(call="1", name="Edit", title="cart.py"))
    first.fail(failure)
    second = await team.get_turn("A")
    assert (second.engine, second.launch.session, second.launch.effort) == ("codex", None, None)
    assert all(
        second.prompt.count(item) == 1 for item in ("Fix the cart", "Found the bug", "cart.py")
    )
    second.end("Fixed.")
    task = await team.get_task(run)
    assert (task.state, task.engine, team.get_agent_state("A").ran_on) == ("ok", "codex", "codex")


@WITH_FALLBACK
async def test_an_ordinary_failure_goes_to_no_other_vendor(team):
    run = team.submit_task("A")
    (await team.get_turn("A")).fail("failed")
    assert (await team.list_states(run), len(team.turns)) == (["error"], 1)


@WITH_FALLBACK
async def test_a_task_fails_once_every_engine_has(team):
    run = team.submit_task("A")
    (await team.get_turn("A")).fail("down")
    (await team.get_turn("A")).fail("logged_out", "Run codex login.")
    assert ((await team.get_task(run)).error, len(team.turns)) == ("Run codex login.", 2)


@WITH_FALLBACK
async def test_one_breaker_spares_other_tasks_and_work_returns_after_the_reset(team):
    team.submit_task("A")
    (await team.get_turn("A")).fail("usage_limit", resets=time.time() + 1)
    await team.wait_for_turns()
    team.submit_task("B")
    waiting = team.submit_task("C")
    assert [turn.engine for turn in await team.wait_for_turns()] == ["codex", "codex"]
    assert (await team.get_task(waiting)).reason == "usage_limit"
    await team.complete_turn("A", "on codex")
    await team.wait_for_agents("C")
    team.submit_task("A")
    back = await team.get_turn("A")
    assert (back.engine, back.launch.session) == ("claude", None)
    assert "on codex" in back.prompt


@pytest.mark.project("agents: [{id: A, claude_model: opus}, {id: B, claude_model: sonnet}]")
async def test_a_limit_met_on_one_model_does_not_hold_another(team):
    waiting = team.submit_task("A")
    (await team.get_turn("A")).fail("usage_limit", resets=time.time() + 600)
    await team.wait_for_turns()
    team.submit_task("B")
    assert (await team.get_turn("B")).launch.model == "sonnet"
    assert (await team.get_task(waiting)).reason == "usage_limit"


async def test_workers_at_a_limit_go_on_once_after_the_reset_and_a_restart(team):
    run = team.submit_task("BOSS")
    await team.complete_turn(
        "BOSS",
        format_dispatch("API", "first job") + format_dispatch("UI") + format_dispatch("LEAD"),
    )
    await team.complete_turn("LEAD", "done")
    resets = time.time() + 1
    for turn in await team.wait_for_turns():
        turn.accept().fail("usage_limit", resets=resets)
    assert await team.list_states(run) == ["waiting", "waiting", "waiting", "ok"]
    await team.restart()
    await team.wait_for_agents("API", "UI")
    assert time.time() >= resets
    assert "first job" not in await team.complete_turn("API", "a")
    await team.complete_turn("UI", "b")
    await team.complete_turn("BOSS", "Done.")
    assert (await team.list_states(run), len(team.turns)) == (["ok"] * 4, 7)


async def test_a_wait_can_be_cut_short_or_stopped(team):
    run = team.submit_task("BOSS")
    (await team.get_turn("BOSS")).fail("usage_limit", resets=time.time() + 600)
    assert (await team.get_task(run)).until > time.time() + 590
    await team.task_service.resume_task(run)
    (await team.get_turn("BOSS")).fail("usage_limit", resets=time.time() + 600)
    await team.wait_for_turns()
    await team.task_service.stop_task(run)
    task = await team.get_task(run)
    assert (task.state, task.until) == ("cancelled", None)


async def test_once_one_task_gets_through_the_others_stop_waiting(team):
    first = team.submit_task("API")
    (await team.get_turn("API")).fail("usage_limit", resets=time.time() + 600)
    await team.wait_for_turns()
    second = team.submit_task("UI")
    await team.task_service.resume_task(first)
    assert [turn.agent for turn in await team.wait_for_turns()] == ["API"]
    await team.complete_turn("API", "a")
    await team.complete_turn("UI", "b")
    assert await team.list_states(second) == ["ok"]


@pytest.mark.project("{stall_timeout: 1s, agents: [{id: A}, {id: B}]}")
async def test_a_silent_engine_is_stopped_unless_a_tool_is_running(team):
    busy = team.submit_task("B")
    (await team.get_turn("B")).emit(ToolCall(call="1", name="Bash", title="sleep 100"))
    silent = team.submit_task("A")
    turn = await team.get_turn("A")
    await team.wait_until(turn.outcome.done)
    task = await team.get_task(silent)
    assert (task.state, task.reason) == ("error", "stalled") and "stall_timeout" in task.error
    assert await team.list_states(busy) == ["running"]


@pytest.mark.parametrize(("allow", "state"), [(True, "waiting"), (False, "error")])
async def test_a_reset_over_six_hours_away_asks_first(team, allow, state):
    run = team.submit_task("BOSS")
    (await team.get_turn("BOSS")).fail("usage_limit", resets=time.time() + 7 * 3600)
    await team.wait_for_turns()
    await team.restart()
    [question] = team.app.questions.list_questions()
    assert (question.kind, team.get_agent_state("BOSS").status) == ("wait", "needs-you")
    await team.app.answers.answer_question(question.id, Answer(allow=allow))
    await team.restart()
    assert (await team.list_states(run), team.app.questions.list_questions()) == ([state], [])
    assert team.get_agent_state("BOSS").status == state


async def test_a_plans_windows_are_kept_as_the_engine_last_gave_them(team):
    team.submit_task("BOSS")
    boss = await team.get_turn("BOSS")
    boss.emit(Limits(windows=[Window(minutes=300, used=10), Window(minutes=10080, used=5)]))
    boss.emit(Limits(windows=[Window(minutes=300, used=40)]))
    await team.restart()
    [limits] = team.app.usage_limits.list_limits()
    assert (limits.engine, [window.used for window in limits.windows]) == ("claude", [40, 5])


async def queue_three_messages_at_limit(team, seconds):
    runs = [team.submit_task("BOSS", text) for text in ("one", "two", "three")]
    (await team.get_turn("BOSS")).fail("usage_limit", resets=time.time() + seconds)
    assert [(await team.get_task(run)).reason for run in runs] == ["usage_limit"] * 3
    return runs


async def test_messages_that_wait_for_a_limit_keep_their_order(team):
    runs = await queue_three_messages_at_limit(team, 600)
    await team.task_service.resume_task(runs[2])
    assert [await team.complete_turn("BOSS", "ok") for _ in runs] == ["one", "two", "three"]


async def test_stop_holds_the_messages_that_wait_for_a_limit(team):
    runs = await queue_three_messages_at_limit(team, 7 * 3600)
    await team.task_service.stop_agent("shop", "BOSS")
    assert [(await team.get_task(run)).reason for run in runs] == ["stopped", "held", "held"]
    assert (team.app.questions.list_questions(), team.get_agent_state("BOSS").status) == (
        [],
        "stopped",
    )


async def test_a_reset_that_is_no_real_date_counts_as_unknown(team):
    run = team.submit_task("BOSS")
    (await team.get_turn("BOSS")).fail("usage_limit", resets=time.time() * 1000)
    assert (await team.get_task(run)).until < time.time() + 3600
