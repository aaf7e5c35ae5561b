import pytest
from playwright.sync_api import expect

from tests.page.screen import find_node, find_window
from tests.page.teams import build_project_yaml
from tests.support.anthropic import Hold, Reply, Text
from tests.support.waiting import wait_until

EIGHT_AGENTS = [f"A{number}" for number in range(8)]
SINGLE_AGENT = build_project_yaml({"BOSS": ""}, "claude")


@pytest.mark.project(build_project_yaml(dict.fromkeys(EIGHT_AGENTS, ""), "claude"))
def test_eight_tabs_stream_eight_chats_and_stop_works_after_the_first_tab_closes(
    server, model, tabs
):
    streams = []
    tabs.context.on("request", lambda sent: "/api/events" in sent.url and streams.append(sent.url))
    hold = Hold()
    model.responder = lambda request: Reply(Text("first "), hold, Text("second"), Hold())
    chats = {}
    for agent in EIGHT_AGENTS:
        page = tabs.open(server.link)
        find_node(page, agent).press("Enter")
        chats[agent] = find_window(page, agent)
        server.send_message(agent, "Go")
    for chat in chats.values():
        expect(chat).to_contain_text("first")
    assert len(streams) == 1

    chats.pop("A0").page.close()
    hold.release()
    for chat in chats.values():
        expect(chat.get_by_text("first second", exact=True)).to_be_visible()
    chats["A7"].get_by_role("button", name="Stop", exact=True).click()
    for chat in chats.values():
        expect(find_node(chat.page, "A7")).to_have_attribute("data-status", "stopped")
    assert len(streams) == 2


@pytest.mark.project(SINGLE_AGENT)
def test_a_lost_connection_is_shown_and_recovers_in_every_tab(server, model, tabs):
    tabs.allow_errors("net::ERR")
    model.push(Reply(Text("Half a reply"), Hold()))
    pages = [tabs.open(server.link) for _ in range(2)]
    server.send_message("BOSS", "Go")
    for page in pages:
        page.bring_to_front()
        find_node(page, "BOSS").click()
        expect(find_window(page, "BOSS")).to_contain_text("Half a reply")

    server.kill()
    for page in pages:
        expect(page.get_by_text("Connection lost")).to_be_visible()
    server.start()
    for page in pages:
        expect(page.get_by_text("Connection lost")).to_be_hidden()
        expect(find_node(page, "BOSS")).not_to_have_attribute("data-status", "running")
        expect(find_window(page, "BOSS").get_by_text("Half a reply")).to_have_count(1)


@pytest.mark.project(build_project_yaml({"BOSS": ""}))
def test_events_that_arrive_before_a_snapshot_are_not_lost(server, tabs):
    held = []
    page = tabs.context.new_page()
    page.route("**/api/projects/shop", lambda route: held.append((route, route.fetch())))
    page.goto(server.link)
    wait_until(lambda: page.evaluate("true") and held)

    server.send_message("BOSS", "Go")
    tab = page.locator('[data-project="shop"]')
    expect(tab).to_contain_text("is working")
    expect(tab).not_to_contain_text("is working")
    route, stale = held[0]
    assert stale.json()["agents"][0]["status"] == "idle"
    route.fulfill(response=stale)
    expect(find_node(page, "BOSS")).to_have_attribute("data-status", "ok")
