import json

import pytest
from click.testing import CliRunner

from agentui.cli.main import main
from agentui.core.reporting import notifications
from agentui.protocol.events import Answer, Question, ScheduleChanged, TaskChanged
from tests.support.fake_engine import format_dispatch
from tests.support.fake_notifications import configure_registry, wait_for_empty_outbox
from tests.support.webhook import open_webhook

WHO = {"project": "shop", "agent": "BOSS"}


@pytest.fixture
def hook():
    with open_webhook() as webhook:
        yield webhook


async def test_three_failures_and_a_pause_are_one_notification_and_a_bad_url_stays_secret(
    team, hook
):
    store = team.app.store
    await configure_registry(team, notify=[hook.url, "nope://s3cret"])
    for id in "abc":
        store.append_event(TaskChanged(id=id, state="error", error="Log in", schedule="s", **WHO))
        await store.commit()
    store.append_event(ScheduleChanged(id="s", state="paused", notice="It failed 3 times.", **WHO))
    await team.wait_until(lambda: hook.received)
    await wait_for_empty_outbox(team)
    [sent] = hook.received
    assert sent["title"] == "shop: BOSS's schedule paused"
    assert "Log in" in sent["message"]
    [warning] = team.app.catalog.get_entry("shop").warnings
    assert warning.startswith("URL 2 in `notify`")
    assert "s3cret" not in warning


def test_the_command_tries_each_url_and_shows_none(tmp_path, hook):
    registry = tmp_path / "registry.yaml"
    command = ["notify", "--registry", str(registry)]
    registry.write_text("projects: []")
    assert "has no `notify`" in CliRunner().invoke(main, command).output
    urls = [f"{hook.url}/s3cret", f"{hook.url}/down/s3cret", "s3cret"]
    registry.write_text(json.dumps({"notify": urls}))
    done = CliRunner().invoke(main, command)
    elapsed, down, unknown = done.output.splitlines()
    assert (done.exit_code, elapsed) == (1, "URL 1 in `notify` accepted the test.")
    assert "status 503" in down
    assert "does not begin with a service" in unknown
    assert "s3cret" not in done.output
    assert [item["title"] for item in hook.received] == ["AgentUI"]


async def test_runs_and_questions_are_reported_but_not_workers_or_a_stop(team, post):
    team.submit_task("BOSS", "Add export")
    await team.complete_turn("BOSS", format_dispatch("API"))
    team.app.questions.ask_question(Question(id="q", kind="change", title="May I?", **WHO), print)
    await team.wait_until(post.titles)
    team.app.questions.answer_question("q", Answer(allow=True))
    await team.complete_turn("API", "Built")
    await team.complete_turn("BOSS", "It exports")
    team.submit_task("UI")
    (await team.get_turn("UI")).fail()
    await team.task_service.stop_task(team.submit_task("API"))
    team.submit_task("LEAD")
    await wait_for_empty_outbox(team)
    await team.restart()
    await wait_for_empty_outbox(team)
    notified = ["BOSS needs you", "BOSS finished", "UI failed", "LEAD was interrupted"]
    assert post.titles() == post.titles("b://") == notified
    bodies = [notification.body for notification in post.received["a://"]]
    assert bodies[:3] == ["May I?", "Add export\n\nIt exports", "Do it\n\nIt broke."]

    await configure_registry(team, notify="a://", notify_on="failed")
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", "Done")
    await wait_for_empty_outbox(team)
    assert post.titles() == notified


async def test_a_url_that_is_down_is_tried_four_times_and_the_others_once(team, post, monkeypatch):
    monkeypatch.setattr(notifications, "RETRY_DELAYS", (0.01, 0.01, 0.01))
    post.down = {"b://"}
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", "Done")
    await wait_for_empty_outbox(team)
    assert (post.titles(), post.refused) == (["BOSS finished"], 4)
    assert team.app.catalog.get_entry("shop").warnings == ("URL 2 in `notify` is down.",)
    post.down = set()
    team.submit_task("API")
    await team.complete_turn("API", "Done")
    await wait_for_empty_outbox(team)
    assert post.titles("b://") == ["API finished"]
    assert not team.app.catalog.get_entry("shop").warnings


async def test_many_at_once_go_as_one_with_failures_first(team, post):
    for number, state in enumerate(["ok"] * 6 + ["error"]):
        team.app.store.append_event(TaskChanged(id=str(number), state=state, title="Go", **WHO))
    await wait_for_empty_outbox(team)
    [notification] = post.received["a://"]
    assert (notification.title, notification.tone) == ("AgentUI: 7 updates", "failure")
    assert notification.body.splitlines() == [
        "shop: BOSS failed: Go",
        *["shop: BOSS finished: Go"] * 6,
    ]


@pytest.mark.parametrize("typo", [False, True])
async def test_what_is_unsent_goes_after_a_restart_unless_it_is_a_lost_question(
    team, post, monkeypatch, typo
):
    post.down = {"b://"}
    team.app.questions.ask_question(Question(id="q", kind="change", title="May I?", **WHO), print)
    team.submit_task("BOSS")
    await team.complete_turn("BOSS", "Done")
    await team.wait_until(lambda: len(post.titles()) == 2)
    await team.__aexit__()
    post.down = set()
    monkeypatch.setattr(notifications.time, "time", lambda now=notifications.time.time: now() + 60)
    if typo:
        team.app.catalog.registry_file.write_text("notify: [")
    await team.__aenter__()
    await team.wait_for_turns()
    await configure_registry(team, notify=[*post.received])
    await wait_for_empty_outbox(team)
    assert post.titles() == ["BOSS needs you", "BOSS finished"]
    assert post.titles("b://") == ["BOSS finished"]
