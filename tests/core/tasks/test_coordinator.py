import asyncio
import json
import shutil

import pytest

from agentui.core.tasks.coordinator import TaskRequest
from agentui.protocol.events import Delta, Question, ToolCall, ToolResult, Usage, Withdrawn
from agentui.protocol.turns import MessageEnded, ToolUsage
from agentui.store import memories
from tests.support.fake_engine import format_dispatch
from tests.support.fake_notifications import configure_registry


async def test_a_worker_starts_while_its_parent_still_streams(team):
    team.submit_task("BOSS")
    boss = await team.get_turn("BOSS")
    boss.emit_text('<dispatch agent="API">build')
    await team.wait_until(lambda: team.engines.get_engine("claude").warmed == ["API"])
    assert await team.list_running_agents() == ["BOSS"]
    boss.emit_text("</dispatch>")
    assert await team.list_running_agents() == ["API", "BOSS"]


async def test_results_arrive_once_whenever_their_workers_end(team):
    run = team.submit_task("BOSS")
    boss = (await team.get_turn("BOSS")).emit_text(format_dispatch("API") + format_dispatch("UI"))
    await team.complete_turn("UI", "early")
    boss.end()
    assert (await team.get_task(run)).reason == "workers"
    await team.complete_turn("API", "late")
    assert await team.complete_turn("BOSS", format_dispatch("API")) == (
        '<dispatch_result from="API" status="ok">late</dispatch_result>\n'
        '<dispatch_result from="UI" status="ok">early</dispatch_result>'
    )
    await team.complete_turn("API", "again")
    last = await team.complete_turn("BOSS", "Done.")
    assert last == '<dispatch_result from="API" status="ok">again</dispatch_result>'
    assert (await team.get_task(run)).result == "Done."


@pytest.mark.project("max_workers: 1")
async def test_a_waiting_task_holds_no_slot_and_a_user_needs_none(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("LEAD") + format_dispatch("API"))
    assert (await team.list_running_agents(), team.get_agent_state("API").status) == (
        ["LEAD"],
        "queued",
    )
    team.submit_task("UI")
    assert await team.list_running_agents() == ["LEAD", "UI"]
    for agent, reply in [
        ("LEAD", format_dispatch("LEAF")),
        ("API", "a"),
        ("LEAF", "b"),
        ("LEAD", "c"),
    ]:
        await team.complete_turn(agent, reply)
    await team.complete_turn("BOSS", "Done.")
    assert await team.list_states(run) == ["ok"] * 4


async def test_a_user_can_talk_to_an_orchestrator_while_its_workers_run(team):
    team.submit_task("BOSS", "Build the shop")
    await team.complete_turn("BOSS", format_dispatch("API", "the cart") + format_dispatch("UI"))
    await team.complete_turn("UI", "for the first task")
    team.submit_task("BOSS", "How is it going?")
    prompt = await team.complete_turn("BOSS", "Fine.")
    assert "- API: the cart" in prompt
    assert "for the first task" not in prompt
    assert (team.get_agent_state("BOSS").status, team.get_agent_state("BOSS").activity) == (
        "waiting",
        "Waiting for API",
    )
    await team.complete_turn("API", "done")
    assert "earlier task: Build the shop" in (await team.get_turn("BOSS")).prompt


async def test_a_grandchild_is_not_a_worker(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("LEAF"))
    assert "Valid agents: API, UI, LEAD." in await team.complete_turn("BOSS", "Sorry.")
    assert await team.list_states(run) == ["ok", "rejected"]
    assert team.get_agent_state("LEAF").status == "idle"


async def test_a_blocked_worker_is_an_error_and_stops_its_children(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("LEAD"))
    await team.complete_turn("LEAD", format_dispatch("LEAF") + "<blocked>I need the key</blocked>")
    assert 'status="error">Blocked: I need the key' in await team.complete_turn(
        "BOSS", "Ask for it."
    )
    assert await team.list_states(run) == ["ok", "error", "cancelled"]


@pytest.mark.project("max_rounds: 1")
async def test_max_rounds_ends_the_task_and_resume_keeps_the_last_results(team):
    run = team.submit_task("BOSS")
    for result in ("one", "two"):
        await team.complete_turn("BOSS", format_dispatch("API"))
        await team.complete_turn("API", result)
    task = await team.get_task(run)
    assert (task.state, task.reason) == ("error", "max_rounds")
    await team.task_service.resume_task(run)
    assert ">two<" in await team.complete_turn("BOSS", "Done.")
    assert await team.list_states(run) == ["ok"] * 3


@pytest.mark.project("max_tasks: 2")
async def test_max_tasks_ends_the_task_and_resume_allows_more(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API") + format_dispatch("UI"))
    assert await team.list_states(run) == ["error", "cancelled", "rejected"]
    assert "max_tasks" in (await team.get_task(run)).error
    await team.task_service.resume_task(run)
    await team.complete_turn("API", "a")
    await team.complete_turn("BOSS", format_dispatch("UI"))
    assert await team.list_running_agents() == ["UI"]


@pytest.mark.project("max_run_tokens: 100")
async def test_a_run_stops_spending_at_its_cap_but_keeps_a_finished_answer(team):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API"))
    api = await team.get_turn("API")
    api.emit(Usage(input=70, output=30))
    api.end("costly")
    assert ((await team.get_task(run)).reason, await team.list_states(run)) == (
        "max_usage",
        ["error", "ok"],
    )
    await team.task_service.resume_task(run)
    boss = await team.get_turn("BOSS")
    boss.emit(Usage(input=500))
    boss.end("Done.")
    assert (await team.get_task(run)).state == "ok"


async def test_a_replay_adopts_a_repeated_dispatch_and_cancels_the_others(team):
    run = team.submit_task("BOSS")
    boss = await team.get_turn("BOSS")
    boss.emit_text(
        format_dispatch("API", "same") + format_dispatch("UI", "dropped") + "<blocked>no</blocked>"
    )
    boss.emit(Withdrawn())
    boss.end(format_dispatch("API", "same"))
    await team.complete_turn("API", "a")
    assert (await team.complete_turn("BOSS", "Done.")).count("<dispatch_result") == 1
    assert await team.list_states(run) == ["ok", "ok", "cancelled"]
    assert not any("dropped" in item.text for item in await team.get_transcript("BOSS", "message"))


async def test_thinking_and_tool_output_dispatch_nothing(team):
    run = team.submit_task("BOSS")
    boss = (await team.get_turn("BOSS")).accept()
    boss.emit(Delta(role="thinking", text=format_dispatch("API")))
    boss.emit_text("One.").emit(ToolCall(call="1", name="Read", title=format_dispatch("API")))
    boss.emit(ToolResult(call="1", output=format_dispatch("API")))
    boss.emit_text("Two.").emit(MessageEnded())
    boss.end("Three.")
    task = await team.get_task(run)
    assert (task.result, task.children) == ("One.\n\nTwo.\n\nThree.", [])


async def test_a_long_result_is_cut_and_kept_whole_in_a_file(team):
    run, text = team.submit_task("BOSS"), "head" + "x" * 50_000 + "tail"
    await team.complete_turn("BOSS", format_dispatch("API"))
    await team.complete_turn("API", text)
    prompt = await team.complete_turn("BOSS", "Done.")
    file = team.root / f".agentui/local/results/{(await team.get_task(run)).children[0].id}.md"
    assert len(prompt) < 24_500
    assert all(part in prompt for part in (">head", "tail<", str(file)))
    assert file.read_text() == text


@pytest.mark.project("stall_timeout: 1s")
async def test_silence_is_an_error_unless_a_tool_or_a_user_is_the_cause(team):
    silent, working, asking = (
        team.submit_task("BOSS"),
        team.submit_task("API"),
        team.submit_task("UI"),
    )
    (await team.get_turn("API")).emit(ToolCall(call="1", name="Bash", title="make"))
    (await team.get_turn("UI")).emit(Question(id="q", kind="approval", title="May I?"))
    await team.app.state_machine.running_turns[silent].finished.wait()
    await asyncio.sleep(0.2)
    assert (await team.get_task(silent)).reason == "stalled"
    assert await team.list_states(working) == await team.list_states(asking) == ["running"]
    assert (team.get_agent_state("API").activity, team.get_agent_state("UI").status) == (
        "Bash: make",
        "needs-you",
    )


async def test_a_lost_session_restarts_once_with_a_recap(team):
    (team.root / "BOSS/state").mkdir(parents=True)
    (team.root / "BOSS/state/progress.md").write_text("Halfway there")
    team.submit_task("BOSS", "The word is plum")
    await team.complete_turn("BOSS", "Noted.")
    run = team.submit_task("BOSS", "Which word?")
    (await team.get_turn("BOSS")).fail("lost_session")
    fresh = await team.get_turn("BOSS")
    assert fresh.launch.session is None
    assert all(fresh.prompt.count(part) == 1 for part in ("plum", "Halfway there", "Which word?"))
    fresh.fail("lost_session")
    assert (await team.get_task(run)).state == "error"
    assert [notice.kind for notice in await team.get_transcript("BOSS", "notice")] == ["recap"]


@pytest.mark.project(
    "agents: [{id: A, model: codex, permission: plan}, {id: B, model: codex, tools: []}]"
)
async def test_an_engine_is_never_asked_for_what_it_cannot_enforce(team):
    for agent in "AB":
        assert (await team.get_task(team.submit_task(agent))).reason == "unsupported"
    assert team.turns == []


async def test_an_agent_is_taught_only_the_tags_that_it_can_use(team):
    for agent in ("BOSS", "LEAD", "LEAF"):
        team.submit_task(agent)
    boss, lead, leaf = [(await team.get_turn(id)).launch for id in ("BOSS", "LEAD", "LEAF")]
    taught = [
        ("<dispatch " in item.instructions, "<blocked>" in item.instructions)
        for item in (boss, lead, leaf)
    ]
    assert taught == [(True, False), (True, True), (False, True)]
    assert (boss.sub_agents, leaf.sub_agents) == (False, True)
    assert len(lead.instructions) < 1500


async def test_what_sqlite_or_json_cannot_hold_stops_nothing(team):
    run, nested = team.submit_task("BOSS"), []
    for _ in range(300):
        nested = [nested]
    boss = (await team.get_turn("BOSS")).accept()
    boss.emit(ToolCall(call="1", name="Tool", title="deep", input={"value": nested}))
    boss.emit(ToolUsage("half \ud83d", 1, 1))
    boss.emit(Usage(input=10**30))
    boss.end("<remember>half \ud83d</remember>")
    assert await team.list_states(run) == ["ok"]
    [call] = await team.get_transcript("BOSS", "tool_call")
    assert json.loads(call.input["json"]) == {"value": nested}
    [memory] = memories.list_memories_after(team.app.store.database, "shop", 0)
    assert memory.text == "half ?"


async def test_an_exception_at_a_turns_end_is_an_error_and_leaves_nothing_running(
    team, monkeypatch
):
    monkeypatch.setattr(team.app.circuit_breakers, "open_circuit", lambda *_: 1 / 0)
    run = team.submit_task("BOSS")
    (await team.get_turn("BOSS")).fail("down")
    task = await team.get_task(run)
    assert (task.state, team.get_agent_state("BOSS").status) == ("error", "error")
    assert "ZeroDivisionError" in task.error


async def test_a_project_whose_slug_was_taken_works_in_its_own_directory(team):
    shutil.copytree(team.root, other := team.directory / "other/shop")
    await configure_registry(team, projects=["other/shop"])
    project = team.app.catalog.get_project("shop-2")
    task = team.coordinator.submit_task(TaskRequest(project, project.get_agent("BOSS"), "Do it"))
    assert (task.project, (await team.get_turn("BOSS")).launch.root) == ("shop-2", other)


async def test_a_new_slug_waits_for_the_projects_work_so_that_it_stays_in_view(team):
    def slugs():
        return [entry.slug for entry in team.app.catalog.list_entries()]

    team.submit_task("BOSS")
    queued = team.submit_task("BOSS")
    file = team.root / ".agentui/project.yaml"
    file.write_text(f"slug: store\n{file.read_text()}")
    await team.restart()
    await configure_registry(team)
    assert slugs() == ["shop"]
    assert "'store'" in team.app.catalog.get_entry("shop").warnings[0]
    await team.task_service.send_now(queued)
    await team.complete_turn("BOSS", "Done.")
    await team.wait_until(lambda: slugs() == ["store"])
