import time
from datetime import datetime

import pytest

from agentui.core.chat import slash_commands
from agentui.core.schedules import recurrence, service
from agentui.protocol.errors import Conflict, Invalid
from agentui.protocol.events import Answer, Limits, Question, Window
from agentui.store import schedules as stored
from tests.support.fake_engine import format_dispatch
from tests.support.fake_notifications import configure_registry, wait_for_empty_outbox


@pytest.fixture
def sleep(clock):
    return lambda seconds: clock.jump(seconds + 1)


def chat(team, text):
    project = team.app.catalog.get_project("shop")
    return slash_commands.CommandContext(project, project.get_agent("BOSS"), text)


async def typed(team, text):
    await team.app.slash_commands.run_command(chat(team, text))
    return [*team.app.schedules.by_id.values()][-1]


def report_usage(team, percent, hours):
    window = Window(minutes=10080, used=percent, resets=time.time() + hours * 3600)
    team.app.usage_limits.record_limits(Limits(engine="claude", windows=[window]))


@pytest.mark.parametrize(
    ("line", "start", "times"),
    [
        ("0 9 * * 1", "2027-01-06T12:00-05:00", ["Mon 11 09:00", "Mon 18 09:00"]),
        ("0 9 * * 0", "2027-01-06T12:00-05:00", ["Sun 10 09:00", "Sun 17 09:00"]),
        ("0 9 * * 7", "2027-01-06T12:00-05:00", ["Sun 10 09:00", "Sun 17 09:00"]),
        ("30 1 * * *", "2027-11-06T12:00-04:00", ["Sun 07 01:30", "Mon 08 01:30"]),
        ("30 1 * * *", "2027-11-07T01:10-05:00", ["Mon 08 01:30", "Tue 09 01:30"]),
        ("30 2 * * *", "2027-03-13T12:00-05:00", ["Sun 14 03:00", "Mon 15 02:30"]),
    ],
)
def test_cron_knows_weekdays_and_clock_changes(line, start, times):
    when = recurrence.parse_timing({"cron": line, "timezone": "America/New_York", "max": "2"})
    now = datetime.fromisoformat(start).timestamp()
    assert [
        f"{stored_schedule:%a %d %H:%M}"
        for stored_schedule in recurrence.iter_upcoming_runs(
            when, recurrence.get_next_run_time(when, now), now
        )
    ] == times


@pytest.mark.parametrize(
    "options",
    [
        {"every": "1m"},
        {"in": "soon"},
        {"cron": "9 *"},
        {"cron": "* * * * *"},
        {"in": "1h", "timezone": "Mars"},
    ],
)
def test_a_bad_time_is_refused_with_an_example(options):
    with pytest.raises(Invalid, match=r"such as|on weekdays"):
        recurrence.parse_timing(options)


async def test_missed_runs_become_one_and_never_overlap(team, sleep):
    await typed(team, "/schedule 1h Look")
    [first] = await sleep(8 * 3600)
    assert await sleep(3 * 3600) == [first]
    first.end("a")
    await team.wait_until(lambda: len(team.turns) == 2)
    await team.complete_turn("BOSS", "b")
    assert team.turns[1].launch.conversation != first.launch.conversation
    team.app.schedules.set_enabled(False)
    await team.restart()
    assert not await sleep(5 * 3600)
    with pytest.raises(Conflict, match="switched off"):
        await typed(team, "/schedule once 2h No")
    team.app.schedules.set_enabled(True)
    await team.wait_for_agents("BOSS")
    await team.complete_turn("BOSS", "c")
    assert not await sleep(60)


async def test_an_expired_login_pauses_it_with_one_notification(team, sleep, post):
    schedule = await typed(team, "/schedule 5m Look")
    for _ in range(3):
        [turn] = await sleep(300)
        turn.fail("logged_out", "Log in.")
        await team.wait_for_turns()
    assert not await sleep(300)
    assert schedule.state == "paused"
    await wait_for_empty_outbox(team)
    assert post.titles() == ["BOSS's schedule paused"]
    assert "Log in." in post.received["a://"][0].body


async def test_a_goal_loop_keeps_its_conversation_and_times_out_questions(team, sleep, clock):
    schedule = await typed(team, "/track 30m Pass")
    [turn] = await sleep(1800)
    turn.accept().emit(Question(id="q", kind="approval", title="rm x"))
    [task] = team.app.active_tasks.tasks.values()
    await clock.advance(1800)
    assert task.denied == ["rm x"]
    turn.end("Not yet")
    await team.wait_until(lambda: len(team.turns) == 2)
    await team.complete_turn("BOSS", '<schedule_stop reason="green"/>')
    assert team.turns[1].launch.session
    assert (schedule.state, schedule.note) == ("done", "BOSS ended it: green")


async def test_an_agents_schedule_needs_a_yes_even_after_a_restart(team, sleep):
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", '<schedule every="30m" max="500">Look</schedule>')
    await team.restart()
    assert not await sleep(3600)
    [question] = team.app.questions.list_questions()
    await team.app.answers.answer_question(question.id, Answer())
    [turn] = await sleep(1800)
    assert "run 1 of 48" in turn.prompt


async def test_the_reserve_and_a_precondition_hold_a_run_back(team, sleep):
    schedule = await typed(team, "/schedule 1h Look")
    schedule.precondition = "test -e go"
    report_usage(team, 85, hours=2)
    assert not await sleep(3600)
    assert "usage window" in schedule.note
    await sleep(3600)
    await team.wait_until(lambda: schedule.note is None)
    assert not await team.wait_for_turns()
    [past] = await stored.list_runs(team.app.store.database, schedule.id)
    assert (past.state, past.text) == ("skipped", "Precondition: Exit code 1.")
    (team.root / "go").touch()
    await sleep(3600)
    await team.wait_for_agents("BOSS")


async def test_a_long_wait_for_the_reserve_is_reported_once_and_ends_with_the_reserve(
    team, sleep, post
):
    await typed(team, "/schedule 1h Look")
    report_usage(team, 85, hours=72)
    assert not await sleep(3600)
    assert not await sleep(3600)
    await wait_for_empty_outbox(team)
    assert post.titles() == ["BOSS's schedule waits"]
    await configure_registry(team, reserve=10)
    await team.wait_for_agents("BOSS")


@pytest.mark.parametrize("exit_action", ["reset", "resume", "lower"])
async def test_the_reserve_holds_each_turn_of_a_scheduled_run(team, sleep, post, exit_action):
    await typed(team, "/schedule once 1h Look")
    await sleep(3600)
    [run] = team.app.active_tasks.tasks
    report_usage(team, 85, hours=72)
    await team.complete_turn("BOSS", format_dispatch("API") + format_dispatch("UI"))
    await wait_for_empty_outbox(team)
    assert post.titles() == ["API waits"]
    await team.restart()
    waiting = (await team.get_task(run)).children
    assert [(task.state, task.reason) for task in waiting] == [("waiting", "reserve")] * 2
    assert not team.app.questions.list_questions()
    team.submit_task("LEAD")  # the reserve is kept for this
    await team.complete_turn("LEAD", "Done")

    if exit_action == "reset":
        await sleep(72 * 3600)
    elif exit_action == "resume":
        await team.task_service.resume_task(waiting[0].id)
    else:
        await configure_registry(team, reserve="10%")
    await team.wait_for_agents("API", "UI")
    for agent in ("API", "UI", "BOSS"):
        await team.complete_turn(agent, "Done")
    assert await team.list_states(run) == ["ok"] * 3


async def test_run_now_passes_the_reserve_and_shows_in_the_agents_chat(team):
    schedule = await typed(team, "/schedule every 1 hour 30 minutes: Look")
    assert (schedule.when, schedule.prompt) == ("Every 1h30m", "Look")
    schedule.precondition = "false"
    report_usage(team, 95, hours=2)
    run = team.app.schedule_runner.run_now(schedule)
    with pytest.raises(Conflict, match="never overlap"):
        team.app.schedule_runner.run_now(schedule)
    for agent, reply in [("BOSS", format_dispatch("API")), ("API", "Built"), ("BOSS", "Done")]:
        await team.complete_turn(agent, reply)
    assert await team.list_states(run) == ["ok", "ok"]
    [notice] = await team.get_transcript("BOSS", "notice")
    assert (notice.kind, notice.task) == ("scheduled", run)


async def test_what_a_stopped_server_missed_can_be_paused_before_it_runs(team, sleep, monkeypatch):
    ids = [(await typed(team, f"/schedule 1h {name}")).id for name in ("Paused", "Kept")]
    await team.__aexit__()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 8 * 3600)
    monkeypatch.setattr(service, "GRACE", 600)
    await team.__aenter__()
    assert not await sleep(0)
    team.app.schedules.pause_schedule(team.app.schedules.get_schedule(ids[0]))
    [turn] = await sleep(600)
    assert turn.prompt.endswith("Kept")


async def test_a_goal_loop_gives_up_and_says_so(team, sleep, post):
    schedule = await typed(team, "/track 5m Pass")
    await configure_registry(team, notify="a://", notify_on="schedule")
    for _ in range(48):
        await sleep(300)
        await team.complete_turn("BOSS", "Not yet")
    assert not await sleep(300)
    assert schedule.note == "Gave up: the goal was not met in 48 runs."
    await wait_for_empty_outbox(team)
    assert post.titles() == ["BOSS's schedule stopped"]


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ('every="1m"', "five minutes at least"),
        ('in="1h" agent="API"', "only itself"),
        ('in="1h" precondition="rm -rf ."', "Only the owner"),
    ],
)
async def test_a_refused_tag_gets_one_turn_to_correct_it(team, written, reason):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", f"<schedule {written}>Look</schedule>")
    assert reason in await team.complete_turn("BOSS", f"<schedule {written}>Watch</schedule>")
    assert await team.list_states(run) == ["ok"]
    assert not (team.app.questions.list_questions() or team.app.schedules.by_id)
    await team.restart()
    team.submit_task("BOSS")
    prompt = await team.complete_turn("BOSS", "Sorry")
    assert ('"Watch"' in prompt, '"Look"' in prompt) == (True, False)
    team.submit_task("BOSS")
    assert reason not in await team.complete_turn("BOSS", "Done")


async def test_an_agent_is_notified_of_a_no_and_of_a_request_that_nobody_answered(
    team, sleep, clock
):
    await typed(team, "/track 2h Pass")
    await sleep(7200)
    await team.complete_turn(
        "BOSS", '<schedule in="1h">A</schedule>\n<schedule in="1h">B</schedule>'
    )
    await team.app.answers.answer_question(
        team.app.questions.list_questions()[0].id, Answer(allow=False, message="No need")
    )
    await clock.advance(1800)
    assert not team.app.questions.list_questions()
    [turn] = await sleep(5400)
    assert '"A": No need\n- "B": Nobody answered in time.' in turn.prompt
    assert len(team.app.schedules.by_id) == 1


@pytest.mark.project("agents: [{id: BOSS, permission: full}]")
async def test_a_full_agent_schedules_unasked_within_bounds(team, sleep, clock):
    schedules = team.app.schedules.by_id
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", '<schedule in="1h">Again</schedule>')
    for _ in range(48):
        assert not team.app.questions.list_questions()
        await sleep(3600)
        await team.complete_turn("BOSS", '<schedule in="1h">Again</schedule>')
    assert len(team.app.questions.list_questions()) == 1
    assert not await clock.advance(3600)

    team.submit_task("BOSS")
    await team.complete_turn("BOSS", '<schedule every="1h">More</schedule>\n' * 4)
    assert "has 3 schedules of its own already" in await team.complete_turn("BOSS", "Done")
    assert [
        stored_schedule.timing.max
        for stored_schedule in schedules.values()
        if stored_schedule.state == "active"
    ] == [48] * 3


async def test_a_listed_schedules_text_stays_text(team):
    await typed(team, "/schedule 1h **Look** at ![it](x)")
    listed = await team.app.slash_commands.run_command(chat(team, "/schedules"))
    assert r"\*\*Look\*\* at !\[it\](x)" in listed.text
