import asyncio

import pytest

from agentui.protocol.errors import Conflict
from agentui.protocol.events import Answer, Question
from agentui.protocol.records import RunOptions
from agentui.protocol.turns import Steered, TurnOutcome
from tests.support.fake_engine import format_dispatch


async def start_partial_run(team):
    """API has answered, and LEAD waits for LEAF, which is running."""
    run = team.submit_task("BOSS", "Build the shop")
    await team.complete_turn("BOSS", format_dispatch("API") + format_dispatch("LEAD"))
    await team.complete_turn("API", "finished work")
    await team.complete_turn("LEAD", format_dispatch("LEAF", "the long part"))
    (await team.get_turn("LEAF")).emit_text("So far")
    return run


async def test_stop_cascades_and_resume_takes_the_deepest_first(team):
    run = await start_partial_run(team)
    await team.task_service.stop_task(run)
    assert await team.list_states(run) == ["cancelled", "ok", "cancelled", "cancelled"]
    assert [team.get_agent_state(id).status for id in ("BOSS", "API", "LEAF")] == [
        "stopped",
        "ok",
        "stopped",
    ]
    await team.task_service.resume_task(run)
    assert await team.list_running_agents() == ["LEAF"]
    prompt = await team.complete_turn("LEAF", "leaf")
    assert "Go on" in prompt
    assert "the long part" not in prompt
    await team.complete_turn("LEAD", "lead")
    prompt = await team.complete_turn("BOSS", "Done.")
    assert (prompt.count("finished work"), prompt.count("<dispatch_result")) == (1, 2)
    assert await team.list_states(run) == ["ok"] * 4


async def test_a_new_message_gets_what_a_stopped_task_left_undelivered(team):
    await team.task_service.stop_task(await start_partial_run(team))
    team.submit_task("BOSS", "Never mind")
    prompt = await team.complete_turn("BOSS", "Fine.")
    assert "finished work" in prompt
    assert 'from="LEAD" status="cancelled"' in prompt
    team.submit_task("BOSS", "And now?")
    assert await team.complete_turn("BOSS", "Nothing.") == "And now?"


async def test_a_result_read_by_a_failed_turn_is_given_again(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API"))
    await team.complete_turn("API", "precious")
    (await team.get_turn("BOSS")).accept().fail()
    await team.wait_for_turns()
    await team.task_service.resume_task(run)
    assert "precious" in await team.complete_turn("BOSS", "Done.")


async def test_a_prompt_that_never_reached_the_engine_is_sent_again(team):
    run = team.submit_task("BOSS", "Hello")
    (await team.get_turn("BOSS")).fail("missing")
    assert (await team.get_task(run)).reason == "missing"
    await team.task_service.resume_task(run)
    assert await team.complete_turn("BOSS", "Hi.") == "Hello"


async def test_a_task_is_not_shown_as_stopped_until_it_has_stopped(team):
    run = team.submit_task("BOSS")
    boss = await team.get_turn("BOSS")
    boss.ignores_cancel = True
    stopping = asyncio.create_task(team.task_service.stop_task(run))
    assert (await team.list_states(run), team.get_agent_state("BOSS").activity) == (
        ["running"],
        "Stopping",
    )
    boss.emit_text(format_dispatch("API"))
    assert await team.list_running_agents() == ["BOSS"]
    boss.outcome.set_result(TurnOutcome("cancelled"))
    await stopping
    assert await team.list_states(run) == ["cancelled", "cancelled"]


async def test_stopping_one_worker_tells_its_parent(team):
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API"))
    await team.task_service.stop_agent("shop", "api")
    assert 'status="cancelled"' in await team.complete_turn("BOSS", "Then I will not.")


async def test_stop_holds_queued_messages_until_they_are_sent_or_withdrawn(team):
    first, second, third = (team.submit_task("BOSS", text) for text in ("one", "two", "three"))
    await team.wait_for_turns()
    await team.task_service.stop_task(first)
    await team.restart()
    assert (await team.list_running_agents(), (await team.get_task(second)).reason) == ([], "held")
    await team.task_service.stop_task(second)
    await team.task_service.send_now(third)
    assert await team.complete_turn("BOSS", "3") == "three"
    assert (await team.get_task(second)).reason == "withdrawn"


@pytest.mark.project("max_workers: 1")
async def test_stop_ends_a_run_that_waits_for_a_slot(team):
    _, run = (team.submit_task(id, options=RunOptions(unattended=True)) for id in ("API", "UI"))
    await team.task_service.stop_agent("shop", "UI")
    assert await team.list_states(run) == ["cancelled"]


async def test_a_message_sent_now_takes_along_what_was_added_to_it(team):
    team.submit_task("BOSS")
    boss = (await team.get_turn("BOSS")).accept()
    queued = team.submit_task("BOSS", "In French")
    await team.task_service.steer_task(queued, "And briefly")
    await team.task_service.send_now(queued)
    await team.wait_for_turns()
    assert [steer.text for steer in boss.commands] == ["In French", "And briefly"]


async def test_a_message_never_joins_a_turn_that_has_another_permission(team):
    team.submit_task("BOSS")
    boss = (await team.get_turn("BOSS")).accept()
    queued = team.submit_task("BOSS", "Only look", options=RunOptions(permission="plan"))
    await team.task_service.send_now(queued)
    await team.wait_for_turns()
    boss.end()
    assert (boss.commands, (await team.get_turn("BOSS")).launch.permission) == ([], "plan")


async def test_steering_joins_the_running_turn(team):
    run = team.submit_task("BOSS")
    boss = (await team.get_turn("BOSS")).accept()
    queued = team.submit_task("BOSS", "In French")
    await team.task_service.send_now(queued)
    await team.wait_for_turns()
    [steer] = boss.commands
    boss.emit(Steered(steer.id))
    boss.end("Bonjour.")
    assert (steer.text, (await team.get_task(queued)).reason) == ("In French", "steered")
    assert ((await team.get_task(run)).state, len(team.turns)) == ("ok", 1)


async def test_a_steer_that_came_too_late_starts_the_next_turn(team):
    run = team.submit_task("BOSS")
    boss = (await team.get_turn("BOSS")).accept()
    await team.task_service.steer_task(run, "In French")
    boss.end("Hello.")
    assert await team.complete_turn("BOSS", "Bonjour.") == "In French"
    assert (await team.get_task(run)).result == "Bonjour."


@pytest.mark.project("agents: [{id: BOSS, model: codex}, {id: API, parents: BOSS}]")
async def test_an_engine_that_cannot_be_steered_is_interrupted_and_its_workers_go_on(team):
    run = team.submit_task("BOSS")
    (await team.get_turn("BOSS")).emit_text(format_dispatch("API"))
    await team.task_service.steer_task(run, "Be brief")
    assert (await team.complete_turn("BOSS", "I will.")).startswith("Be brief")
    assert await team.list_states(run) == ["waiting", "running"]


async def test_resuming_a_worker_brings_its_new_result_to_a_parent_that_had_ended(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API"))
    (await team.get_turn("API")).fail()
    await team.complete_turn("BOSS", "It failed.")
    await team.task_service.resume_task((await team.get_task(run)).children[0].id)
    assert await team.list_states(run) == ["waiting", "running"]
    await team.complete_turn("API", "second try")
    assert "second try" in await team.complete_turn("BOSS", "It works.")


async def test_a_fenced_dispatch_can_be_sent_by_the_user(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", f"```\n{format_dispatch('api', 'meant it')}```")
    [notice] = await team.get_transcript("BOSS", "notice")
    assert (notice.kind, await team.list_states(run)) == ("not_sent", ["ok"])
    await team.task_service.dispatch_on_behalf(run, notice.to, notice.prompt)
    assert "meant it" in await team.complete_turn("API", "did it")
    assert "did it" in await team.complete_turn("BOSS", "Done.")


async def test_two_resumes_at_once_run_one_turn(team):
    run = team.submit_task("BOSS")
    await team.task_service.stop_task(run)
    resumes = [team.task_service.resume_task(run), team.task_service.resume_task(run)]
    _, second = await asyncio.gather(*resumes, return_exceptions=True)
    assert isinstance(second, Conflict)
    assert await team.list_running_agents() == ["BOSS"]


async def test_a_question_ends_with_its_turn(team):
    run = team.submit_task("BOSS")
    (await team.get_turn("BOSS")).emit(Question(id="q", kind="approval", title="May I?"))
    await team.task_service.stop_task(run)
    with pytest.raises(Conflict):
        await team.app.answers.answer_question("q", Answer())
    states = [question.state for question in await team.get_transcript("BOSS", "question")]
    assert states == ["open", "withdrawn"]


async def test_a_restart_interrupts_the_run_and_keeps_all_that_was_shown(team):
    run = await start_partial_run(team)
    (await team.get_turn("LEAF")).emit(Question(id="q", kind="approval", title="May I?"))
    await team.restart()
    assert await team.list_states(run) == ["interrupted", "ok", "interrupted", "interrupted"]
    assert (await team.list_running_agents(), team.app.questions.list_questions()) == ([], [])
    assert team.get_agent_state("LEAF").status == "stopped"
    assert (await team.get_transcript("LEAF", "message"))[-1].text == "So far"
    await team.task_service.resume_task(run)
    assert "The server stopped" in await team.complete_turn("LEAF", "leaf")
