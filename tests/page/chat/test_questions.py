"""Approvals, and the agent's own questions."""

import re

from playwright.sync_api import expect

from tests.page.screen import do_boxes_overlap
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.chat import Chat


def build_bash_call(command):
    return Reply(ToolUse("Bash", {"command": command}))


def test_a_reload_mid_turn_keeps_the_text_the_queue_the_draft_and_the_open_approval(
    chat, model, server
):
    hold = Hold()
    model.push(
        build_bash_call("git init one"),
        build_bash_call("git init two"),
        build_bash_call("git init three"),
    )
    model.push(Reply(Text("Half of it, "), hold, Text("and the rest.")))
    card = chat.window.locator("question-card")
    chat.send("Go")
    expect(card).to_contain_text("git init one")
    chat.button("Allow").click()
    expect(card).to_contain_text("git init two")
    chat.button("Add a note").click()
    chat.page.keyboard.type("Not that one\n")
    expect(card).to_contain_text("git init three")
    chat.send("Later")
    expect(chat.button("Withdraw")).to_be_visible()
    chat.input.fill("A draft")

    chat.page.reload()
    expect(card).to_have_count(1)
    expect(chat.log).to_contain_text(
        re.compile("Allowed: git init one.*Denied: git init two", re.S)
    )
    expect(chat.window.get_by_role("listitem")).to_contain_text("Later")
    expect(chat.input).to_have_value("A draft")
    assert "Not that one" in model.main_requests[-1].last_user_text
    assert chat.list_accessibility_violations() == []
    chat.page.set_viewport_size({"width": 1440, "height": 300})
    expect(chat.window.locator(".chat-settings")).to_be_hidden()
    command, buttons = card.locator(".question-body"), card.locator(".question-actions")
    assert not do_boxes_overlap(command.bounding_box(), buttons.bounding_box())
    chat.page.set_viewport_size({"width": 1440, "height": 900})
    chat.window.get_by_role("button", name="Always allow git init").click()

    expect(chat.replies).to_have_text("Half of it,")
    chat.page.reload()
    expect(chat.replies).to_have_text("Half of it,")
    hold.release()
    expect(chat.replies).to_have_text(["Half of it, and the rest.", "ok"])
    created = [name for name in ("one", "two", "three") if (server.root / name).exists()]
    assert created == ["one", "three"]
    assert "git init" in (server.root / ".agentui/project.yaml").read_text()


def test_the_agents_questions_take_options_and_free_text(chat, model):
    def build_question(question, labels, multiple):
        options = [{"label": label, "description": f"Use {label}"} for label in labels]
        return {"question": question, "header": "Pick", "options": options, "multiSelect": multiple}

    questions = [
        build_question("Which store?", ["SQLite", "Redis"], False),
        build_question("Which OS?", "AB", True),
    ]
    model.push(Reply(ToolUse("AskUserQuestion", {"questions": questions})))
    chat.send("Go")
    chat.window.get_by_role("radio", name="Redis").check()
    chat.button("Answer").click()
    expect(chat.window.get_by_role("alert")).to_contain_text("each question")
    assert chat.list_accessibility_violations() == []

    chat.window.get_by_role("checkbox", name="Use B").check()
    other = chat.window.get_by_role("textbox", name="Something else").last
    other.fill("Plan 9")
    other.press("Enter")
    expect(chat.turns).to_have_count(1)
    expect(chat.log).to_contain_text("Which OS? B, Plan 9")
    assert re.search(r"Redis.*B, Plan 9", model.main_requests[-1].last_user_text, re.S)


def test_on_a_phone_one_can_approve_for_a_worker_from_its_parents_chat_and_stop(
    browser, server, model
):
    model.push(
        Reply(Text('<dispatch agent="API">Begin</dispatch>')), build_bash_call("git init one")
    )
    model.push(Reply(Text("Working"), Hold()))
    phone = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}
    with browser.profile(**phone) as tabs:
        page = tabs.open(server.link)
        page.locator('[data-agent="BOSS"]').tap()
        chat = Chat.of(page, "BOSS")
        chat.input.fill("Go")
        chat.button("Send").tap()
        expect(chat.window.get_by_role("group", name="API wants to use Bash")).to_be_visible()
        expect(chat.log.locator(".dispatch-state")).to_have_text("Needs you")
        for control in (chat.button("Allow"), chat.button("Stop"), chat.input):
            expect(control).to_be_in_viewport(ratio=1)
        chat.button("Allow").tap()
        expect(chat.log.locator(".dispatch-state")).to_have_text("Running")
        chat.button("Stop").tap()
        expect(chat.log.locator(".dispatch-state")).to_contain_text("Stopped")
    assert not tabs.errors
