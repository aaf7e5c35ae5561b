"""What an agent says and does, as the chat shows it."""

import re
import time

from playwright.sync_api import expect

from tests.support.anthropic import Error, Hold, Reply, Text, Thinking, ToolUse, usage_limit
from tests.support.chat import Chat


def test_a_reply_streams_as_markdown_and_its_code_can_be_copied(chat, model, tabs):
    tabs.context.grant_permissions(["clipboard-read", "clipboard-write"])
    hold = Hold()
    code = "def add(a, b):\n    return a + b"
    start = Text(f"Tiếng Việt 🎉 is **bold**\n\n```python\n{code}", chunk=3)
    model.push(Reply(Thinking("Let me see."), start, hold, Text("\n```\n\nVec<T> ends it.")))
    chat.send("Go")

    expect(chat.replies.locator("strong")).to_have_text("bold")
    expect(chat.replies.locator(".hljs-keyword")).to_have_text(["def", "return"])
    expect(chat.button("Stop")).to_be_visible()
    hold.release()
    expect(chat.turns).to_have_text(re.compile(r"claude · .*\ds · 110 tokens"))
    expect(chat.replies.locator("p")).to_have_text(["Tiếng Việt 🎉 is bold", "Vec<T> ends it."])
    expect(chat.button("Stop")).to_be_hidden()

    chat.button("Copy code").click()
    assert chat.page.evaluate("navigator.clipboard.readText()") == code
    expect(chat.log).not_to_contain_text("Let me see.")
    chat.log.get_by_text("Thought").click()
    expect(chat.log).to_contain_text("Let me see.")
    assert chat.list_accessibility_violations() == []


def test_tool_calls_show_their_output_and_edits_their_diff(chat, model, server):
    file = server.root / "app.py"
    file.write_text("old = 1\n")
    edit = {"file_path": str(file), "old_string": "old = 1", "new_string": "new = <b>2</b>"}
    model.push(
        Reply(ToolUse("Read", {"file_path": str(file)})),
        Reply(ToolUse("Edit", edit)),
        Reply(ToolUse("Read", {"file_path": str(server.root / "absent")})),
    )
    chat.send("Go")
    expect(chat.turns).to_have_count(1)

    read, edited, failed = chat.log.locator(".tool").all()
    expect(read).not_to_contain_text("old = 1")
    read.locator("summary").click()
    expect(read).to_contain_text("old = 1")
    expect(edited.locator(".removed")).to_have_text("-old = 1")
    expect(edited.locator(".added")).to_have_text("+new = <b>2</b>")
    expect(failed.get_by_role("img", name="failed")).to_be_visible()
    chat.page.emulate_media(color_scheme="dark")
    assert chat.list_accessibility_violations() == []


def test_dispatches_are_live_nested_cards_and_no_tag_is_ever_shown(chat, model):
    half, leaf = Hold(), Hold()

    def respond(request):
        user_text = request.last_user_text
        if "<dispatch_result" in user_text:
            return Reply(Text("All merged."))
        if "Add the table" in user_text:
            return Reply(Text("Migrating"), leaf)
        if "Build the route" in user_text:
            return Reply(Text('<dispatch agent="DB">Add the table</dispatch>'))
        rest = 'PI">Build the route</dispatch>\n🎉 then\n<dispatch agent="NOBODY">x</dispatch>'
        return Reply(Text('🎉🎉 First\n<dispatch agent="A', chunk=100), half, Text(rest, chunk=1))

    model.responder = respond
    chat.page.evaluate("""() => new MutationObserver(() => {
        window.tagShown ||= document.querySelector(".message.assistant")?.innerText.includes("<");
    }).observe(document.body, {subtree: true, childList: true, characterData: true})""")
    chat.send("Go")
    expect(chat.replies).to_have_text("🎉🎉 First")
    half.release()

    card, rejected = chat.log.locator(".card").first, chat.log.locator(".card").last
    expect(card.locator(".dispatch-state")).to_have_text(["Waiting for workers", "Running"])
    expect(card.locator(".dispatch-title")).to_have_text(["Build the route", "Add the table"])
    expect(rejected).to_contain_text(re.compile("NOBODY.*Rejected.*API", re.S))
    expect(chat.replies.locator(".markdown")).to_have_text(["🎉🎉 First", "🎉 then"])
    expect(chat.button("API: Waiting")).to_be_visible()
    assert chat.page.evaluate("window.tagShown") is False
    assert chat.list_accessibility_violations() == []

    chat.button("Open DB's chat").click()
    worker = Chat.of(chat.page, "DB")
    expect(worker.log).to_contain_text(re.compile("From API.*Add the table.*Migrating", re.S))
    expect(worker.button("Stop")).to_be_visible()
    leaf.release()
    expect(chat.replies.last).to_have_text("All merged.")
    card.locator("summary").first.press("Enter")
    expect(card.locator(".dispatch-body").first).to_contain_text("Result, from claudeAll merged.")


def test_a_fenced_tag_can_be_sent_manually_and_a_blocked_worker_says_why(chat, model):
    model.push(
        Reply(Text('```\n<dispatch agent="UI">Paint it</dispatch>\n```')),
        Reply(Text("<blocked>I need the palette</blocked>")),
    )
    chat.send("Go")
    expect(chat.replies.locator("code")).to_have_text('<dispatch agent="UI">Paint it</dispatch>')
    expect(chat.turns).to_have_count(1)
    chat.button("Send to UI").click()

    expect(chat.log).to_contain_text("Results from UI")
    expect(chat.button("Send to UI")).to_be_hidden()
    chat.button("UI: Error").click()
    expect(Chat.of(chat.page, "UI").replies).to_have_text("BlockedI need the palette")


def test_an_error_can_be_retried_or_resumed_and_a_usage_limit_counts_down(chat, model):
    api_error = Error(400, "invalid_request_error", "The model is unwell")
    model.responder = lambda request: api_error
    chat.send("Go")
    expect(chat.log.locator(".ending")).to_contain_text("The model is unwell")
    chat.button("Retry").click()
    expect(chat.log.locator(".ending")).to_have_count(2)

    model.responder = lambda request: usage_limit(time.time() + 1800)
    chat.button("Resume").last.click()
    timer = chat.window.get_by_role("timer")
    expect(timer).to_have_text(re.compile(r"in (29|30|31)m \d\ds"))
    expect(timer).not_to_have_text(timer.inner_text())
    assert chat.list_accessibility_violations() == []

    model.responder = lambda request: Reply(Text("Back again"))
    chat.button("Try now").click()
    expect(chat.replies.last).to_have_text("Back again")
    expect(timer).to_be_hidden()
