"""Broken streams, long waits, edits to approve, and small windows."""

import re
import time

from playwright.sync_api import expect

from tests.page.screen import is_inside
from tests.support.anthropic import Drop, Error, Hold, Reply, Text, usage_limit


def test_withdrawn_text_is_removed_a_retry_shows_and_a_long_wait_asks_first(chat, model):
    hold = Hold()
    model.push(Reply(Text("A false start"), hold, Drop()), Reply(Text("The real answer")))
    chat.send("Go")
    expect(chat.replies).to_have_text("A false start")
    hold.release()
    expect(chat.replies).to_have_text("The real answer")
    expect(chat.turns).to_have_count(1)

    model.push(Error(529, "overloaded_error"), Reply(Text("Through")))
    chat.send("Again")
    expect(chat.replies.last).to_have_text("Through")
    expect(chat.log.locator(".note").last).to_contain_text("Trying again")

    model.responder = lambda request: usage_limit(time.time() + 48 * 3600)
    chat.send("More")
    expect(chat.window.locator("question-card")).to_contain_text("at a usage limit until")
    expect(chat.window.get_by_role("timer")).to_have_count(0)
    chat.button("Wait").click()
    expect(chat.window.get_by_role("timer")).to_have_text(re.compile(r"in 4[78]h"))
    chat.button("Stop").click()
    expect(chat.log.locator(".ending")).to_contain_text("Stopped")


def test_an_empty_chat_fits_a_short_window_and_a_withdrawn_message_keeps_its_files(
    chat, model, server
):
    page = chat.page
    page.set_viewport_size({"width": 1200, "height": 330})
    expect(chat.log.locator(".chat-keys")).to_be_hidden()
    for part in chat.log.locator(".empty > :visible").all():
        assert is_inside(part.bounding_box(), chat.log.bounding_box())
    page.set_viewport_size({"width": 1440, "height": 900})

    model.push(Reply(Text("Busy"), Hold()))
    chat.send("Go")
    expect(chat.replies).to_have_text("Busy")
    file = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"notes"}
    chat.window.locator("input[type=file]").set_input_files(file)
    chat.send("Read this")
    expect(chat.button("Withdraw")).to_be_visible()
    page.reload()
    chat.button("Withdraw").click()
    expect(chat.input).to_have_value("Read this")
    expect(chat.button("Remove notes.txt")).to_be_visible()

    project = server.root / ".agentui/project.yaml"
    project.write_text(project.read_text().replace("id: UI,", "id: UI, permission: full,"))
    page.get_by_role("button", name="Inbox: 1 waiting").click()
    card = page.locator("question-inbox question-card")
    expect(card).to_contain_text(re.compile("UI.*full"))
    card.get_by_role("button", name="Refuse").click()
    expect(card).to_have_count(0)
    assert {item["permission"] for item in server.get("/api/projects/shop")["agents"]} == {"edit"}
