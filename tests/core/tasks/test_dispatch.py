"""Dependencies, timeouts, crashes, parallel conversations, shared memory and forms."""

import time

import pytest

from agentui.protocol.events import Answer, ToolCall, Withdrawn
from agentui.protocol.records import RunOptions
from agentui.store import memories
from tests.support.fake_engine import format_dispatch


async def test_a_task_starts_when_its_own_prerequisites_are_ok_and_gets_their_results(team):
    run = team.submit_task("BOSS")
    await team.complete_turn(
        "BOSS",
        format_dispatch("API", id="a")
        + format_dispatch("UI", id="u")
        + format_dispatch("LEAD", after="A"),
    )
    assert (await team.list_running_agents(), team.get_agent_state("LEAD").activity) == (
        ["API", "UI"],
        "Waiting for API",
    )
    await team.complete_turn("API", "the schema")
    assert await team.list_running_agents() == ["LEAD", "UI"]
    assert '<dispatch_result from="API" status="ok" id="a">the schema<' in await team.complete_turn(
        "LEAD", "l"
    )
    await team.complete_turn("UI", "u")
    assert (await team.complete_turn("BOSS", "Done.")).count("<dispatch_result") == 3
    assert (await team.get_task(run)).turns == 2


async def test_dependants_of_a_failure_are_skipped_and_go_on_when_it_is_resumed(team):
    run = team.submit_task("BOSS")
    await team.complete_turn(
        "BOSS",
        format_dispatch("API", id="a")
        + format_dispatch("UI", id="u", after="a")
        + format_dispatch("LEAD", after="u"),
    )
    api = await team.get_turn("API")
    api.emit_text("Halfway").emit(ToolCall(call="1", name="Bash", title="make"))
    api.fail()
    prompt = await team.complete_turn("BOSS", "It failed.")
    assert all(part in prompt for part in ("It broke.", "Halfway", "Bash: make", "prerequisite u"))
    assert await team.list_states(run) == ["ok", "error", "skipped", "skipped"]
    await team.task_service.resume_task((await team.get_task(run)).children[0].id)
    for agent in ("API", "UI", "LEAD", "BOSS"):
        assert await team.list_running_agents() == [agent]
        await team.complete_turn(agent, "ok")
    assert await team.list_states(run) == ["ok"] * 4


async def test_bad_attributes_are_rejected_with_the_reason(team):
    team.submit_task("BOSS")
    tags = [
        (format_dispatch("API", id="a"), "ok"),
        (format_dispatch("API", id="A"), "has the id"),
        (format_dispatch("API", after="a,later"), "'later'. Ids so far: a."),
        (format_dispatch("API", id="self", after="self"), "'self'"),
        (format_dispatch("API", after="self"), "prerequisite self"),
        (format_dispatch("API", timeout="soon"), "such as 90s"),
        (format_dispatch("UI", continues="a"), "same agent"),
    ]
    await team.complete_turn("BOSS", "".join(text for text, _ in tags))
    await team.complete_turn("API", "ok")
    results = (await team.get_turn("BOSS")).prompt.split("\n")
    assert all(cause in line for line, (_, cause) in zip(results, tags, strict=True))


async def test_resuming_a_plan_repeats_only_what_did_not_end_ok(team):
    run = team.submit_task("BOSS")
    await team.complete_turn(
        "BOSS",
        format_dispatch("API", id="a")
        + format_dispatch("UI", id="u", after="a")
        + format_dispatch("LEAD", after="a u"),
    )
    await team.complete_turn("API", "first")
    await team.restart()
    assert await team.list_states(run) == ["interrupted", "ok", "interrupted", "interrupted"]
    await team.task_service.resume_task(run)
    await team.complete_turn("UI", "second")
    prompt = await team.complete_turn("LEAD", "third")
    assert (">first<" in prompt, ">second<" in prompt) == (True, True)
    assert [turn.agent for turn in team.turns].count("API") == 1


@pytest.mark.project("max_tasks: 2000")
async def test_a_very_long_chain_is_skipped_whole(team):
    run = team.submit_task("BOSS")
    chain = "".join(format_dispatch("UI", id=step + 1, after=step) for step in range(1200))
    await team.complete_turn("BOSS", format_dispatch("API", id=0) + chain)
    (await team.get_turn("API")).fail()
    assert (await team.list_states(run)).count("skipped") == 1200


async def test_a_replayed_plan_may_reuse_its_ids(team):
    run = team.submit_task("BOSS")
    boss = await team.get_turn("BOSS")
    boss.emit_text(
        format_dispatch("API", "one way", id="a") + format_dispatch("UI", after="a")
    ).emit(Withdrawn())
    boss.end(format_dispatch("API", "another way", id="a") + format_dispatch("UI", after="a"))
    assert "another way" in await team.complete_turn("API", "a")
    await team.complete_turn("UI", "u")
    assert await team.list_states(run) == ["running", "cancelled", "cancelled", "ok", "ok"]


async def test_a_replay_adopts_a_dependant_whose_prerequisite_has_ended_meanwhile(team):
    team.submit_task("BOSS")
    plan = format_dispatch("API", id="a") + format_dispatch("UI", after="a")
    boss = (await team.get_turn("BOSS")).emit_text(plan)
    boss.emit(Withdrawn())
    await team.complete_turn("API", "a")
    boss.end(plan)
    await team.complete_turn("UI", "u")
    assert (await team.complete_turn("BOSS", "Done.")).count('status="ok"') == 2


async def test_a_plan_that_was_interrupted_before_its_replay_can_be_resumed(team):
    run = team.submit_task("BOSS")
    (await team.get_turn("BOSS")).emit_text(
        format_dispatch("API", id="a") + format_dispatch("UI", after="a")
    ).emit(Withdrawn())
    await team.restart()
    await team.task_service.resume_task(run)
    for agent in ("API", "UI", "BOSS"):
        await team.complete_turn(agent, "ok")
    assert await team.list_states(run) == ["ok"] * 3


async def test_a_dependant_of_two_failures_goes_on_when_both_are_resumed(team):
    run = team.submit_task("BOSS")
    await team.complete_turn(
        "BOSS",
        format_dispatch("API", id="a")
        + format_dispatch("UI", id="u")
        + format_dispatch("LEAD", after="a u"),
    )
    for turn in await team.wait_for_turns():
        turn.fail()
    await team.complete_turn("BOSS", "Both failed.")
    for child in (await team.get_task(run)).children[:2]:
        await team.task_service.resume_task(child.id)
        await team.complete_turn(child.agent, "ok")
        if child.agent == "API":
            assert "prerequisite u" in await team.complete_turn("BOSS", "One is left.")
    await team.complete_turn("LEAD", "ok")
    await team.complete_turn("BOSS", "Done.")
    assert await team.list_states(run) == ["ok"] * 4


async def test_a_queued_task_waits_again_for_a_prerequisite_that_is_reopened(team):
    team.submit_task("UI", "Keep it busy")
    run = team.submit_task("BOSS")
    await team.complete_turn(
        "BOSS", format_dispatch("LEAD", id="l") + format_dispatch("UI", after="l")
    )
    await team.complete_turn("LEAD", "first")
    await team.task_service.dispatch_on_behalf(
        (await team.get_task(run)).children[0].id, "LEAF", "More"
    )
    await team.complete_turn("UI", "Free.")
    assert await team.list_running_agents() == ["LEAF"]
    await team.complete_turn("LEAF", "leaf")
    await team.complete_turn("LEAD", "second")
    assert ">second<" in await team.complete_turn("UI", "u")


async def test_a_resumed_runs_timeout_covers_its_workers(team):
    run = team.submit_task("BOSS", options=RunOptions(timeout=60))
    await team.complete_turn("BOSS", format_dispatch("API"))
    await team.task_service.stop_task(run)
    await team.task_service.resume_task(run)
    deadline = (await team.task_service.get_task(run)).attempt.deadline
    assert deadline == pytest.approx(time.time() + 60, abs=20)


async def test_a_timeout_ends_a_task_and_its_children(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("LEAD", timeout="1s"))
    await team.complete_turn("LEAD", format_dispatch("LEAF"))
    await team.wait_for_agents("BOSS")
    assert "timeout of 1 s" in (await team.get_turn("BOSS")).prompt
    assert await team.list_states(run) == ["running", "error", "cancelled"]


async def test_a_crashed_worker_goes_on_by_itself_twice(team):
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API", "the job"))
    for _ in range(3):
        (await team.get_turn("API")).accept().fail("crashed")
    assert 'status="error"' in (await team.get_turn("BOSS")).prompt
    assert ["the job" in turn.prompt for turn in team.turns[1:4]] == [True, False, False]


@pytest.mark.project(
    "{max_workers: 3, agents: [{id: BOSS}, {id: API, parents: BOSS, parallel: 2}]}"
)
async def test_parallel_gives_an_agent_that_many_conversations(team):
    team.submit_task("BOSS")
    await team.complete_turn(
        "BOSS",
        format_dispatch("API", "one")
        + format_dispatch("API", "two", id="b")
        + format_dispatch("API", "three"),
    )
    first, second = sorted(await team.wait_for_turns(), key=lambda turn: "two" in turn.prompt)
    second.end()
    [third] = [turn for turn in await team.wait_for_turns() if turn is not first]
    assert third.launch.conversation == second.launch.conversation != first.launch.conversation
    first.end()
    third.end()
    await team.complete_turn("BOSS", format_dispatch("API", "more", continues="b"))
    assert (await team.get_turn("API")).launch.session == third.launch.session


@pytest.mark.project("agents: [{id: BOSS}, {id: API, parents: BOSS, conversation: per_run}]")
async def test_per_run_starts_a_new_session_for_each_run_and_not_within_one(team):
    for _ in range(2):
        team.submit_task("BOSS")
        await team.complete_turn("BOSS", format_dispatch("API") + format_dispatch("API"))
        for agent in ("API", "API", "BOSS"):
            await team.complete_turn(agent, "ok")
    turns = [turn for turn in team.turns if turn.agent == "API"]
    assert [turn.launch.session is None for turn in turns] == [True, False, True, False]
    assert "recap" not in turns[2].prompt
    assert team.get_agent_state("API").conversation == turns[3].launch.conversation


async def test_a_memory_reaches_each_other_conversation_once(team):
    team.submit_task("API")
    api = (await team.get_turn("API")).emit_text("<remember>Prices are in cents</remember>" * 2)
    team.submit_task("UI")
    assert (await team.complete_turn("UI", "ok")).count("API: Prices are in cents") == 1
    api.end()
    for agent in ("UI", "API"):
        team.submit_task(agent, "Next")
        assert await team.complete_turn(agent, "ok") == "Next"
    [memory] = await memories.search_memories(
        team.app.store.database, "shop", "CENTS price", 2**62, 10
    )
    await team.app.memories.delete_memory("shop", memory.id)
    team.submit_task("LEAD", "Next")
    assert await team.complete_turn("LEAD", "ok") == "Next"


async def test_memories_stay_within_a_budget_that_favours_the_newest(team):
    team.submit_task("API")
    await team.complete_turn(
        "API", "".join(f"<remember>n{n} {'x' * 900}</remember>" for n in range(50))
    )
    team.submit_task("UI")
    prompt = await team.complete_turn("UI", "ok")
    assert (len(prompt) < 4200, "n49 " in prompt, "n0 " in prompt) == (True, True, False)


FORM = "<questions>\n" + "".join(f"- Q{n}? | yes | no\n" for n in range(7)) + "</questions>"


@pytest.mark.project("questions_first: true")
async def test_the_root_may_ask_five_questions_first_and_they_outlast_a_restart(team):
    run = team.submit_task("BOSS", "Build a shop")
    assert "<questions>" in await team.complete_turn("BOSS", FORM)
    await team.restart()
    [form] = team.app.questions.list_questions()
    assert ([choice.question for choice in form.choices], len(form.choices[0].options)) == (
        ["Q0?", "Q1?", "Q2?", "Q3?", "Q4?"],
        2,
    )
    assert ((await team.get_task(run)).reason, team.get_agent_state("BOSS").status) == (
        "answers",
        "needs-you",
    )
    await team.app.answers.answer_question(form.id, Answer(answers={"Q1?": "no"}))
    assert await team.complete_turn("BOSS", "Built.") == "Q1? no"
    assert await team.list_states(run) == ["ok"]


@pytest.mark.project("questions_first: true")
async def test_an_unattended_run_is_never_held_up_by_a_form(team):
    run = team.submit_task("BOSS", "Build a shop", options=RunOptions(unattended=True))
    assert await team.complete_turn("BOSS", FORM) == "Build a shop"
    assert await team.list_states(run) == ["ok"]


async def test_a_runs_options_hold_for_all_of_it_and_for_no_other(team):
    options = RunOptions(engine="codex", model="small", max_workers=1, allow_install=True)
    team.submit_task("BOSS", options=options)
    await team.complete_turn("BOSS", format_dispatch("API") + format_dispatch("UI"))
    [api] = await team.wait_for_turns()
    assert (api.engine, api.launch.model) == ("codex", "small")
    assert "npm install *" in api.launch.allow
    team.submit_task("LEAD")
    lead = await team.get_turn("LEAD")
    assert (lead.engine, lead.launch.model, lead.launch.allow) == ("claude", None, ())
