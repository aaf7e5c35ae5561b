"""Writing: keys, the queue, commands and files."""

import base64
import json
from pathlib import Path

from playwright.sync_api import expect

from tests.support.anthropic import Hold, Reply, Text
from tests.support.chat import Chat

PIXEL_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8"
    "z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def test_text_is_sent_as_typed_but_not_while_composing_and_a_rejected_request_loses_nothing(
    chat, model, tabs
):
    chat.input.fill("日本")
    chat.input.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    chat.input.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    chat.input.press("Shift+Enter")
    expect(chat.input).to_have_value("日本\n")

    typed = ["Vec<T> **stays** <b>so</b>", "/etc/hosts is wrong"]
    for text in typed:
        chat.send(text)
    expect(chat.turns).to_have_count(2)
    expect(chat.sent).to_have_text(typed)
    assert typed[1] in model.main_requests[-1].last_user_text

    tabs.allow_errors("net::ERR", "/command")
    chat.send("/focus NOBODY")
    expect(chat.window.get_by_role("alert")).to_contain_text("NOBODY")
    expect(chat.input).to_have_value("/focus NOBODY")
    chat.page.route("**/chat", lambda route: route.abort())
    chat.send("Do not lose me")
    expect(chat.window.get_by_role("alert")).to_contain_text("did not answer")
    expect(chat.input).to_have_value("Do not lose me")


def test_queued_messages_can_be_withdrawn_or_sent_and_esc_stops_only_this_chat(chat, model):
    model.push(Reply(Text("Elsewhere"), Hold()), Reply(Text("Busy"), Hold()))
    other = Chat.open(chat.page, "UI")
    other.send("Go")
    expect(other.replies).to_have_text("Elsewhere")
    Chat.open(chat.page, "BOSS").send("Go")
    expect(chat.replies).to_have_text("Busy")

    long = "A long thought. " * 40 + "\nThe end"
    chat.send(long)
    chat.send("Do this instead")
    queue = chat.window.get_by_role("listitem")
    expect(queue).to_have_count(2)
    chat.button("Withdraw").first.click()
    expect(chat.input).to_have_value(long)

    chat.input.fill("/")
    expect(chat.window.get_by_role("listbox")).to_be_visible()
    chat.input.press("Escape")
    expect(chat.window.get_by_role("listbox")).to_be_hidden()
    expect(queue).to_contain_text("Queued")
    chat.input.press("Escape")
    expect(chat.log.locator(".ending")).to_contain_text("Stopped")
    expect(queue).to_contain_text("Held")
    expect(other.button("Stop")).to_be_visible()

    chat.button("Send now").click()
    expect(chat.sent).to_have_text(["Go", "Do this instead"])
    expect(chat.replies).to_have_text(["Busy", "ok"])


def test_commands_complete_and_run_and_the_model_can_be_selected(chat, model, server):
    options = chat.window.get_by_role("option")
    chat.input.fill("/")
    expect(options).to_have_count(len(server.get("/api/commands", project="shop")))
    assert chat.list_accessibility_violations() == []
    chat.input.fill("/he")
    expect(options).to_have_count(1)
    chat.input.press("Enter")
    chat.input.press("Enter")
    expect(chat.window.locator(".command-output")).to_contain_text("/dispatch")

    suggestions = server.get("/api/engines/claude")["models"]
    chat.input.fill("/model ")
    expect(options.locator("code")).to_have_text([item["id"] for item in suggestions])
    chat.input.fill("")
    selected = next(item for item in suggestions if "sonnet" in item["id"] and item["efforts"])
    chat.window.get_by_role("button", name="Model").click()
    chat.page.get_by_role("menuitem", name=selected["label"]).first.click()
    expect(chat.window.get_by_role("button", name="Model")).to_contain_text(selected["id"])
    chat.window.get_by_role("button", name="Effort").click()
    chat.page.get_by_role("menuitem", name="low").click()
    expect(chat.window.get_by_role("button", name="Effort")).to_contain_text("low")
    chat.send("/plan")
    expect(chat.window.locator(".badge.plan")).to_be_visible()
    chat.send("Go")
    expect(chat.turns).to_contain_text("sonnet")

    chat.input.fill("/dispatch u")
    expect(options).to_have_count(1)
    chat.input.press("Tab")
    chat.page.keyboard.type("Paint it\n")
    expect(Chat.of(chat.page, "UI").sent).to_have_text("Paint it")


def test_clear_keeps_the_old_conversation_to_read_and_export(chat):
    chat.send("The first talk")
    expect(chat.turns).to_have_count(1)
    with chat.page.expect_download() as saved:
        chat.send("/save jsonl")
    events = [json.loads(line) for line in Path(saved.value.path()).read_text().splitlines()]
    assert "The first talk" in [event.get("text") for event in events]

    chat.send("/clear")
    expect(chat.log.get_by_text("Give BOSS something to do")).to_be_visible()
    chat.button("Conversations").click()
    chat.page.get_by_role("menuitem", name="The first talk").click()
    earlier = Chat.earlier(chat.page)
    expect(earlier.sent).to_have_text("The first talk")
    expect(earlier.input).to_have_count(0)
    earlier.button("Export").click()
    with chat.page.expect_download() as saved:
        chat.page.get_by_role("menuitem", name="Markdown").click()
    assert "The first talk" in Path(saved.value.path()).read_text()


def test_files_can_be_chosen_pasted_dropped_and_mentioned_with_an_at_sign(chat, model, server):
    (server.root / "checkout.py").write_text("pass\n")
    image = {"name": "dot.png", "mimeType": "image/png", "buffer": PIXEL_PNG}
    chat.window.locator("input[type=file]").set_input_files(image)
    chat.input.evaluate("""(input) => {
        const holding = (name) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File(["text"], name));
          return transfer;
        };
        const drop = {bubbles: true, dataTransfer: holding("dropped.txt")};
        input.dispatchEvent(new ClipboardEvent("paste", {clipboardData: holding("pasted.txt")}));
        input.dispatchEvent(new DragEvent("drop", drop));
    }""")
    expect(chat.button("Remove pasted.txt")).to_be_visible()
    chat.button("Remove dropped.txt").click()
    chat.input.fill("Look at @chec")
    chat.window.get_by_role("option", name="checkout.py").click()
    chat.input.press("Enter")

    expect(chat.turns).to_have_count(1)
    expect(chat.sent).to_have_text("Look at @checkout.py")
    assert sorted(chat.log.locator(".attachment").all_inner_texts()) == ["dot.png", "pasted.txt"]
    expect(chat.log.locator(".attachment img")).to_have_js_property("naturalWidth", 1)
    assert "pasted.txt" in model.main_requests[-1].last_user_text
