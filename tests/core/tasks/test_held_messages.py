"""A message that the user sent is delivered, or is shown as held."""

import pytest

from tests.support.fake_engine import format_dispatch


async def queue_behind_running_turn(team):
    running, queued = (
        team.submit_task("BOSS", "Build it"),
        team.submit_task("BOSS", "Now deploy it"),
    )
    (await team.get_turn("BOSS")).accept()
    return running, queued


async def test_a_restart_holds_a_message_queued_behind_interrupted_work(team):
    running, queued = await queue_behind_running_turn(team)
    await team.restart()
    assert (await team.list_running_agents(), (await team.get_task(queued)).reason) == ([], "held")
    await team.task_service.resume_task(running)
    await team.complete_turn("BOSS", "Built.")
    await team.task_service.send_now(queued)
    assert await team.complete_turn("BOSS", "Deployed.") == "Now deploy it"


@pytest.mark.parametrize("failure", ["crashed", "stalled", "cut_off"])
async def test_an_engine_crash_holds_a_queued_message(team, failure):
    _, queued = await queue_behind_running_turn(team)
    (await team.get_turn("BOSS")).fail(failure)
    assert (await team.list_running_agents(), (await team.get_task(queued)).reason) == ([], "held")


@pytest.mark.project("auto_resume: true")
async def test_auto_resume_runs_a_queued_message_after_the_interrupted_turn(team):
    await queue_behind_running_turn(team)
    await team.restart()
    assert "The server stopped" in await team.complete_turn("BOSS", "Built.")
    assert await team.complete_turn("BOSS", "Deployed.") == "Now deploy it"


@pytest.mark.project("auto_resume: true")
async def test_auto_resume_holds_a_message_that_would_overtake_the_interrupted_turn(team):
    _, queued = await queue_behind_running_turn(team)
    (await team.get_turn("BOSS")).emit_text(format_dispatch("API"))
    await team.wait_for_turns()
    await team.restart()
    assert (await team.list_running_agents(), (await team.get_task(queued)).reason) == (
        ["API"],
        "held",
    )


async def stop_with_unconfirmed_steer(team):
    run = team.submit_task("BOSS", "Build it")
    (await team.get_turn("BOSS")).accept()
    await team.task_service.steer_task(run, "Use SQLite")
    await team.task_service.stop_task(run)
    return run


async def test_a_steer_cut_off_by_stop_goes_with_the_next_message_once(team):
    await stop_with_unconfirmed_steer(team)
    await team.restart()
    team.submit_task("BOSS", "Go on")
    prompt = await team.complete_turn("BOSS", "Done.")
    assert prompt.index("Use SQLite") < prompt.index("Go on")
    team.submit_task("BOSS", "Thanks")
    assert await team.complete_turn("BOSS", "Welcome.") == "Thanks"


async def test_a_steer_cut_off_by_stop_goes_with_resume_once(team):
    await team.task_service.resume_task(await stop_with_unconfirmed_steer(team))
    assert (await team.complete_turn("BOSS", "Done.")).count("Use SQLite") == 1


async def test_the_chat_names_a_steer_that_was_not_received(team):
    await stop_with_unconfirmed_steer(team)
    [notice] = await team.get_transcript("BOSS", "notice")
    assert "has not received “Use SQLite”" in notice.text


async def test_a_steer_is_kept_until_an_engine_accepts_it(team):
    await stop_with_unconfirmed_steer(team)
    team.submit_task("BOSS", "Go on")
    (await team.get_turn("BOSS")).fail()
    await team.wait_for_turns()
    team.submit_task("BOSS", "Try again")
    assert "Use SQLite" in await team.complete_turn("BOSS", "Done.")
