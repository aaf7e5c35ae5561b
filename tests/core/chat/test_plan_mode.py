"""`/plan` holds for the whole run."""

from agentui.protocol.records import RunOptions
from tests.support.fake_engine import format_dispatch


async def set_plan_mode(team, agent_id, enabled):
    project = team.app.catalog.get_project("shop")
    await team.app.overrides.update_overrides(
        project, project.get_agent(agent_id), {"plan": enabled}
    )


async def get_permission(team, agent_id):
    return (await team.get_turn(agent_id)).launch.permission


async def test_plan_mode_applies_at_every_depth(team):
    await set_plan_mode(team, "BOSS", True)
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("LEAD"))
    await team.complete_turn("LEAD", format_dispatch("LEAF"))
    assert await get_permission(team, "LEAF") == "plan"


async def test_a_run_stays_in_plan_mode_after_it_is_switched_off(team):
    await set_plan_mode(team, "BOSS", True)
    team.submit_task("BOSS")
    await set_plan_mode(team, "BOSS", False)
    await team.complete_turn("BOSS", format_dispatch("API"))
    assert await get_permission(team, "API") == "plan"


async def test_a_queued_message_stays_in_plan_mode_across_a_restart(team):
    team.submit_task("BOSS")
    await team.wait_for_turns()
    await set_plan_mode(team, "BOSS", True)
    queued = team.submit_task("BOSS", "Only look")
    await set_plan_mode(team, "BOSS", False)
    await team.restart()
    await team.task_service.send_now(queued)
    assert await get_permission(team, "BOSS") == "plan"


async def test_plan_mode_switched_on_during_a_run_applies_to_later_turns(team):
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("LEAD"))
    await set_plan_mode(team, "BOSS", True)
    await team.complete_turn("LEAD", format_dispatch("LEAF"))
    assert await get_permission(team, "LEAF") == "plan"


async def test_plan_mode_of_a_worker_applies_to_its_subtree_alone(team):
    await set_plan_mode(team, "LEAD", True)
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("LEAD") + format_dispatch("API"))
    await team.complete_turn("LEAD", format_dispatch("LEAF"))
    assert [await get_permission(team, name) for name in ("LEAF", "API")] == ["plan", "edit"]


async def test_a_plan_mode_message_does_not_join_a_turn_that_may_edit(team):
    team.submit_task("BOSS")
    running = (await team.get_turn("BOSS")).accept()
    await set_plan_mode(team, "BOSS", True)
    await team.task_service.send_now(team.submit_task("BOSS", "Only look"))
    await team.wait_for_turns()
    assert running.commands == []


async def test_resume_uses_the_present_setting(team):
    await set_plan_mode(team, "BOSS", True)
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", "<blocked>I may not edit.</blocked>")
    await set_plan_mode(team, "BOSS", False)
    await team.task_service.resume_task(run)
    assert await get_permission(team, "BOSS") == "edit"


async def test_the_permission_option_of_a_run_outranks_plan_mode(team):
    await set_plan_mode(team, "BOSS", True)
    team.submit_task("BOSS", options=RunOptions(permission="ask"))
    await team.complete_turn("BOSS", format_dispatch("API"))
    assert await get_permission(team, "API") == "ask"


async def test_a_retry_of_a_worker_task_stays_in_plan_mode(team):
    await set_plan_mode(team, "BOSS", True)
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", format_dispatch("API"))
    await team.wait_for_turns()
    [worker] = team.app.active_tasks.list_agent_tasks("shop", "API")
    await team.complete_turn("API", "Planned.")
    await team.complete_turn("BOSS", "Done.")
    await team.task_service.retry_task(worker.id)
    assert await get_permission(team, "API") == "plan"
