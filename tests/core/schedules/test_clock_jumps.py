"""System sleep, changes to the wall clock, and downtime."""

import time

import pytest

from agentui.core.schedules import recurrence
from agentui.protocol.events import Answer, Question
from agentui.protocol.records import RunOptions
from tests.support.fake_notifications import wait_for_empty_outbox

MINUTE, HOUR, MONTH = 60, 3600, 30 * 86400

pytestmark = pytest.mark.project("{stall_timeout: 9h, auto_resume: true, agents: [{id: BOSS}]}")


def add_schedule(team, **timing_options):
    schedules, project = team.app.schedules, team.app.catalog.get_project("shop")
    return schedules.add_schedule(
        schedules.draft_schedule(
            project, project.get_agent("BOSS"), "Go", recurrence.parse_timing(timing_options)
        )
    )


async def start_timed_task(team):
    run = team.submit_task("BOSS", options=RunOptions(timeout=20 * MINUTE))
    (await team.get_turn("BOSS")).accept()
    return run


async def assert_times_out_in(team, clock, run, seconds):
    await clock.advance(seconds - 2 * MINUTE)
    assert (await team.get_task(run)).state == "running"
    await clock.advance(3 * MINUTE)
    assert (await team.get_task(run)).reason == "timeout"


async def restart_after(team, clock, seconds):
    await team.__aexit__()
    clock.wall_offset += seconds
    await team.__aenter__()


@pytest.mark.parametrize("jump", [HOUR, -MONTH])
async def test_a_timeout_counts_only_awake_time(team, clock, jump):
    run = await start_timed_task(team)
    await clock.advance(10 * MINUTE)
    await clock.jump(jump)
    await assert_times_out_in(team, clock, run, 10 * MINUTE)


@pytest.mark.parametrize(("sleep", "downtime"), [(HOUR, 0), (0, HOUR), (0, -MONTH)])
async def test_a_timeout_keeps_its_remaining_time_across_a_restart(team, clock, sleep, downtime):
    run = await start_timed_task(team)
    await clock.advance(10 * MINUTE)
    await clock.jump(sleep)
    await restart_after(team, clock, downtime)
    await assert_times_out_in(team, clock, run, 10 * MINUTE)


async def test_a_deadline_stored_without_a_checkpoint_is_a_wall_clock_time(team, clock):
    run = await start_timed_task(team)
    team.app.store.execute("DELETE FROM settings WHERE key = 'clock_checkpoint'")
    team.app.timers.close()
    await restart_after(team, clock, 10 * MINUTE)
    await assert_times_out_in(team, clock, run, 10 * MINUTE)


async def test_sleep_does_not_stall_a_turn(team, clock):
    team.submit_task("BOSS")
    turn = await team.get_turn("BOSS")
    assert await clock.jump(MONTH) == [turn]


async def test_sleep_does_not_count_against_question_timeout(team, clock):
    team.app.schedule_runner.run_now(add_schedule(team, every="30d"))
    (await team.get_turn("BOSS")).accept().emit(Question(id="q", kind="permission", title="rm x"))
    await team.wait_for_turns()
    await clock.jump(HOUR)
    assert team.app.questions.list_questions()
    await clock.advance(31 * MINUTE)
    assert not team.app.questions.list_questions()


async def test_a_schedule_request_outlasts_sleep_and_downtime(team, clock):
    team.submit_task("BOSS", options=RunOptions(unattended=True))
    await team.complete_turn("BOSS", '<schedule in="1h">Again</schedule>')
    await clock.jump(HOUR)
    await restart_after(team, clock, HOUR)
    await clock.advance(25 * MINUTE)
    assert team.app.questions.list_questions()
    await clock.advance(6 * MINUTE)
    assert not team.app.questions.list_questions()


@pytest.mark.parametrize(
    "timing_options", [{"every": "1h"}, {"cron": "0 * * * *", "timezone": "UTC"}]
)
@pytest.mark.parametrize("while_stopped", [False, True])
async def test_the_next_run_is_recomputed_when_the_clock_returns(
    team, clock, timing_options, while_stopped
):
    id = add_schedule(team, **timing_options).id
    await clock.jump(MONTH)
    await team.complete_turn("BOSS", "Done")
    await (restart_after(team, clock, -MONTH) if while_stopped else clock.jump(-MONTH))
    assert team.app.schedules.get_schedule(id).next <= time.time() + HOUR
    assert await clock.advance(HOUR)


async def test_a_schedule_paused_while_the_clock_was_ahead_resumes_on_time(team, clock):
    clock.wall_offset += MONTH
    schedule = add_schedule(team, every="1h")
    team.app.schedules.pause_schedule(schedule)
    await clock.advance(MINUTE)
    await clock.jump(-MONTH)
    team.app.schedules.resume_schedule(schedule)
    assert await clock.advance(HOUR)


async def test_a_small_correction_does_not_repeat_a_cron_run(team, clock):
    schedule = add_schedule(team, cron="0 9 * * *", timezone="UTC")
    await clock.jump(schedule.next - time.time())
    await team.complete_turn("BOSS", "Done")
    await clock.jump(-10 * MINUTE)
    assert not await clock.advance(HOUR)


async def test_a_clock_that_was_behind_for_a_while_starts_no_run_early(team, clock):
    schedule = add_schedule(team, **{"in": "2d"})
    expected = schedule.next
    await clock.jump(-MONTH)
    assert not await clock.jump(MONTH)
    assert schedule.next == expected


@pytest.mark.parametrize("while_stopped", [False, True])
async def test_setting_the_clock_back_does_not_prolong_a_usage_limit(team, clock, while_stopped):
    clock.wall_offset += MONTH
    team.submit_task("BOSS")
    (await team.get_turn("BOSS")).fail("usage_limit", resets=time.time() + HOUR)
    await team.wait_for_turns()
    await (restart_after(team, clock, -MONTH) if while_stopped else clock.jump(-MONTH))
    assert not await clock.advance(50 * MINUTE)
    assert await clock.advance(11 * MINUTE)


async def test_a_confirmed_long_wait_ends_on_time_after_the_clock_is_set_back(team, clock):
    team.submit_task("BOSS")
    (await team.get_turn("BOSS")).fail("usage_limit", resets=time.time() + 8 * HOUR)
    await team.wait_for_turns()
    await clock.jump(-MONTH)
    await team.app.answers.answer_question(
        team.app.questions.list_questions()[0].id, Answer(allow=True)
    )
    assert await clock.advance(8 * HOUR + MINUTE)


@pytest.mark.project("agents: [{id: BOSS, fallback: codex}]")
async def test_setting_the_clock_back_does_not_keep_a_circuit_breaker_open(team, clock):
    team.submit_task("BOSS")
    (await team.get_turn("BOSS")).fail("down")
    await team.complete_turn("BOSS", "Done on codex")
    await clock.jump(-MONTH)
    await clock.advance(2 * MINUTE)
    team.submit_task("BOSS")
    assert (await team.get_turn("BOSS")).engine == "claude"


async def test_setting_the_clock_back_does_not_delay_a_notification_retry(team, clock, post):
    post.down = {"b://"}
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", "Done")
    await team.wait_until(lambda: post.refused)
    post.down = set()
    await clock.jump(-MONTH)
    await clock.advance(MINUTE)
    await wait_for_empty_outbox(team)
    assert post.titles("b://") == ["BOSS finished"]
