"""Long replies and long histories."""

from playwright.sync_api import expect

from tests.support.anthropic import Hold, Reply, Text
from tests.support.chat import Chat, seed
from tests.support.waiting import wait_until


def build_lines(start, stop):
    return Text("".join(f"Line {number}.\n\n" for number in range(start, stop)), chunk=200)


def test_the_view_follows_a_reply_until_the_user_scrolls_up(chat, model):
    first, second = Hold(), Hold()
    model.push(
        Reply(build_lines(0, 100), first, build_lines(100, 200), second, build_lines(200, 300))
    )
    chat.send("Go")
    expect(chat.log.get_by_text("Line 99.")).to_be_in_viewport()

    top = chat.log.evaluate("log => log.scrollTop")
    chat.log.hover()
    chat.page.mouse.wheel(0, -500)
    expect(chat.log).to_have_js_property("scrollTop", top - 500)
    first.release()
    expect(chat.log.get_by_text("Line 199.")).to_be_attached()
    expect(chat.log).to_have_js_property("scrollTop", top - 500)

    chat.button("Latest").click()
    second.release()
    expect(chat.log.get_by_text("Line 299.")).to_be_in_viewport()


def test_a_long_history_loads_as_it_is_scrolled_and_opens_at_any_message(server, tabs):
    messages = seed(server, [f"Message {number}." for number in range(400)])
    chat = Chat.open(tabs.open(server.link))
    rows = chat.log.locator(".message")
    expect(chat.log.get_by_text("Message 399.")).to_be_in_viewport()
    assert rows.count() < 100

    # The row at the top stays there while earlier ones come in above it.
    top = rows.first.element_handle()
    chat.log.evaluate("log => log.scrollTop = 0")
    wait_until(lambda: top.evaluate("row => row.previousSibling !== null"))
    assert 0 <= top.bounding_box()["y"] - chat.log.bounding_box()["y"] < 30

    def is_at_start():
        chat.log.evaluate("log => log.scrollTop = 0")
        return chat.log.get_by_text("Begin").count()

    wait_until(is_at_start)
    assert rows.count() <= 150
    chat.button("Latest").click()
    expect(chat.log.get_by_text("Message 399.")).to_be_in_viewport()

    chat.page.reload()
    target = messages[51]
    attributes = {"project": "shop", "agent": "BOSS", "conversation": target.conversation}
    expect(chat.input).to_be_visible()
    requests = []
    chat.page.on("request", lambda request: requests.append(request.url))
    chat.page.evaluate(
        "async (given) => (await import('/static/ui/intents.js')).openWindow('agent-chat', given)",
        {**attributes, "seq": str(target.seq)},
    )
    earlier = Chat.earlier(chat.page)
    match = earlier.log.locator(".found")
    expect(match).to_have_text("Message 51.")
    expect(match).to_be_in_viewport()
    assert len([url for url in requests if "&before=" in url or "&after=" in url]) == 2

    # Scrolling down reaches the live end, with no row missing.
    def is_at_end():
        earlier.log.evaluate("log => log.scrollTop = log.scrollHeight")
        return earlier.log.get_by_text("Message 399.").count()

    wait_until(is_at_end)
    shown = [
        int(text.split()[-1][:-1]) for text in earlier.log.locator(".message").all_inner_texts()
    ]
    assert shown == list(range(shown[0], 400))
    earlier.send("Still there?")
    expect(earlier.replies.last).to_have_text("ok")

    earlier.button("Close").click()
    chat.page.evaluate(
        "async (given) => (await import('/static/ui/intents.js')).openWindow('agent-chat', given)",
        {**attributes, "seq": str(target.seq)},
    )
    earlier.button("Latest").click()
    expect(earlier.log.get_by_text("Still there?")).to_be_in_viewport()


def test_the_offscreen_sections_of_a_huge_reply_are_detached_and_reattached_when_scrolled_to(
    server, tabs
):
    seed(server, ["Go", "".join(f"Part {number}. {'word ' * 200}\n\n" for number in range(300))])
    chat = Chat.open(tabs.open(server.link))
    expect(chat.log.get_by_text("Part 299.")).to_be_in_viewport()
    section = chat.log.locator(".settled").nth(20)
    expect(section).to_be_empty()
    chat.log.hover()
    chat.page.mouse.wheel(0, -200)
    expect(chat.button("Latest")).to_be_visible()
    section.evaluate("section => section.scrollIntoView()")
    expect(section.locator("p").first).to_be_in_viewport()
