"""A message runs once, with its files and settings, and is visible until it does."""

import time

import pytest
from playwright.sync_api import expect

from tests.page.actions import click_button, run_palette_entry
from tests.support.anthropic import Hold, Reply, Text, usage_limit
from tests.support.chat import TEAM, Chat
from tests.support.waiting import wait_until

NOTES = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"notes"}


@pytest.fixture
def lose_response(page, tabs):
    """The next request that matches the pattern reaches the server, and its response is lost."""
    tabs.allow_errors("net::ERR")

    def forward_and_abort(route):
        route.fetch()
        route.abort()

    return lambda pattern: page.route(pattern, forward_and_abort, times=1)


def list_titles(server):
    return [run["title"] for run in reversed(server.get("/api/projects/shop/runs"))]


def attach_notes(chat):
    chat.window.locator("input[type=file]").set_input_files(NOTES)
    expect(chat.button("Remove notes.txt")).to_be_visible()


def test_messages_sent_during_a_usage_limit_are_rows_that_can_be_withdrawn(chat, server, model):
    model.responder = lambda request: usage_limit(time.time() + 3600)
    chat.send("First")
    expect(chat.window.get_by_role("timer")).to_be_visible()
    for text in ("Second", "Third", "Fourth"):
        chat.send(text)
    wait_until(
        lambda: [run["state"] for run in server.get("/api/projects/shop/runs")] == ["waiting"] * 4
    )
    rows = chat.window.get_by_role("list", name="Queued messages").get_by_role("listitem")
    expect(rows).to_contain_text(["Second", "Third", "Fourth"])
    click_button(rows.filter(has_text="Third"), "Withdraw")
    expect(chat.input).to_have_value("Third")

    model.responder = lambda request: Reply(Text("Done"))
    chat.button("Try now").click()
    expect(chat.sent).to_have_text(["First", "Second", "Fourth"])
    expect(chat.replies).to_have_count(3)
    assert "Fourth" in model.main_requests[-1].last_user_text
    assert "Third" not in str(model.main_requests[-1].body)


@pytest.mark.parametrize("reloads", [False, True])
@pytest.mark.parametrize(
    ("text", "route"), [("Deploy", "chat"), ("/dispatch API Deploy", "command")]
)
def test_enter_after_a_lost_response_runs_it_once(
    chat, server, lose_response, text, route, reloads
):
    lose_response(f"**/{route}")
    chat.send(text)
    expect(chat.window.get_by_role("alert")).to_contain_text("did not answer")
    alert = chat.window.get_by_role("alert").inner_text()
    if reloads:
        chat.page.reload()
    expect(chat.input).to_have_value(text)
    with chat.page.expect_response(f"**/{route}"):
        chat.input.press("Enter")
    assert list_titles(server) == ["Deploy"]
    assert "Not sent" not in alert


def test_text_typed_below_an_unconfirmed_message_is_a_message_of_its_own(
    chat, server, lose_response
):
    lose_response("**/chat")
    chat.send("Deploy")
    expect(chat.window.get_by_role("alert")).to_be_visible()
    chat.send("Deploy\n\nThen test")
    expect(chat.turns).to_have_count(2)
    assert list_titles(server) == ["Deploy", "Then test"]


def test_a_message_retyped_after_a_lost_response_runs_again(chat, server, lose_response):
    lose_response("**/chat")
    chat.send("Continue")
    expect(chat.window.get_by_role("alert")).to_be_visible()
    chat.input.clear()
    chat.send("Continue")
    expect(chat.turns).to_have_count(2)
    assert list_titles(server) == ["Continue", "Continue"]


def test_retry_after_a_lost_response_starts_one_run(chat, server, model, lose_response):
    model.push(Reply(Text("Busy"), Hold()))
    chat.send("Deploy")
    expect(chat.replies).to_have_text("Busy")
    chat.button("Stop").click()
    lose_response("**/retry")
    chat.button("Retry").click()
    expect(chat.turns).to_have_count(2)
    chat.page.reload()
    with chat.page.expect_response("**/retry"):
        chat.button("Retry").click()
    assert list_titles(server) == ["Deploy", "Deploy"]


def test_a_schedule_submitted_again_after_a_lost_response_exists_once(page, server, lose_response):
    run_palette_entry(page, "New schedule")
    dialog = page.get_by_role("dialog", name="New schedule")
    dialog.get_by_label("Task").fill("Look")
    lose_response("**/shop/schedules")
    click_button(dialog, "Schedule")
    expect(dialog.get_by_role("alert")).to_contain_text("did not answer")
    click_button(dialog, "Schedule")
    expect(dialog).to_be_hidden()
    assert len(server.get("/api/schedules")) == 1


@pytest.mark.parametrize("panel", ["status", "schedules"])
def test_escape_closes_a_panel_and_leaves_the_run(chat, server, model, panel):
    model.push(Reply(Text("Busy"), hold := Hold()))
    task = server.send_message("BOSS", "Go")
    expect(chat.replies).to_have_text("Busy")
    if panel == "status":
        chat.send("/status")
    else:
        run_palette_entry(chat.page, "Schedules")
    shown = chat.page.locator(".command-output" if panel == "status" else "#schedules")
    expect(shown).to_be_visible()
    chat.input.press("Escape")
    expect(shown).to_be_hidden()
    hold.release()
    server.wait_for_task(task, "ok")


def test_dispatch_forwards_the_attachment(chat, model):
    attach_notes(chat)
    chat.send("/dispatch API Read this")
    expect(Chat.of(chat.page, "API").turns).to_have_count(1)
    assert "notes.txt" in model.main_requests[-1].last_user_text
    expect(chat.button("Remove notes.txt")).to_be_hidden()


def test_another_command_reports_the_unused_attachment(chat):
    attach_notes(chat)
    chat.send("/schedule 2h Read this")
    expect(chat.window.get_by_role("alert")).to_contain_text("/schedule takes no attachments")
    expect(chat.button("Remove notes.txt")).to_be_visible()


def test_the_command_route_gives_a_workflow_its_attachment_and_rejects_it_otherwise(serve, model):
    files = {".agentui/workflows/greet.md": "Greet them", "notes.txt": "notes"}
    server = serve(shop={".agentui/project.yaml": TEAM, **files})
    path = server.get_agent_path("BOSS") + "/command"
    server.post(path, text="/greet", attachments=["notes.txt"])
    assert "notes.txt" in wait_until(lambda: model.main_requests)[0].last_user_text
    rejected = server.api.post(path, json={"text": "/schedule 2h Go", "attachments": ["notes.txt"]})
    assert (rejected.status_code, server.get("/api/schedules")) == (422, [])


def test_the_request_carries_the_model_that_the_picker_shows(chat, model):
    picker = chat.window.get_by_role("button", name="Model")
    chat.send("One")
    expect(chat.turns).to_have_count(1)
    default_model = model.main_requests[-1].body["model"]
    picker.click()
    chat.page.get_by_role("menuitem", name="Haiku").first.click()
    expect(picker).to_contain_text("haiku")
    chat.send("Two")
    expect(chat.turns).to_have_count(2)
    assert "haiku" in model.main_requests[-1].body["model"]
    picker.click()
    chat.page.get_by_role("menuitem", name="As in project.yaml").click()
    expect(picker).not_to_contain_text("haiku")
    chat.send("Three")
    expect(chat.turns).to_have_count(3)
    assert model.main_requests[-1].body["model"] == default_model
    expect(chat.turns.last).to_contain_text(default_model)
