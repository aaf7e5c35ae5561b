"""The inbox, notifications, the timeline, search and the palette."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.actions import assert_accessible, assert_fits_phone, click_button, run_palette_entry
from tests.page.screen import find_node, find_window, wait_for_graph
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.waiting import wait_until

BOSS = "agents: [{id: BOSS}]"
# Playwright tells every tab that it has the focus, and a headless browser shows no notification.
UNFOCUSED_SCRIPT = """
document.hasFocus = () => false;
window.notifications = [];
window.Notification = class {
  static permission = "granted";
  constructor(title) { notifications.push(title); window.latest = this; }
  close() { this.closed = true; }
};
"""


def build_bash_call(command):
    return Reply(ToolUse("Bash", {"command": command}))


def test_the_inbox_answers_for_every_project_and_each_notification_comes_once(serve, tabs, model):
    server = serve(shop=BOSS, blog=BOSS)
    tabs.context.add_init_script(UNFOCUSED_SCRIPT)
    page, other = tabs.open(server.link), tabs.open(server.link)
    wait_for_graph(other)
    page.bring_to_front()  # a tab behind another gets about one frame a second
    run_palette_entry(page, "inbox")
    inbox = find_window(page, "Inbox")
    expect(inbox).to_contain_text("Nothing needs you")
    assert_accessible(page)

    def get_notifications():
        return page.evaluate("notifications") + other.evaluate("notifications")

    model.push(build_bash_call("git init one"), build_bash_call("git init two"))
    server.send_message("BOSS", "Start a repository")
    click_button(inbox, "Add a note")
    page.keyboard.type("Not yet")
    blog = server.send_message("BOSS", "Start another", project="blog")
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    expect(page.get_by_role("button", name="Inbox: 2 waiting")).to_be_visible()
    expect(inbox.get_by_role("textbox")).to_be_focused()
    expect(inbox.get_by_role("textbox")).to_have_value("Not yet")
    assert_accessible(page)
    assert_fits_phone(page, inbox)
    click_button(inbox.get_by_role("listitem").filter(has_text="blog"), "Allow")
    server.wait_for_task(blog, "ok")
    assert (server.roots["blog"] / "two").exists()
    wait_until(lambda: len(get_notifications()) >= 3)
    assert get_notifications() == [
        "BOSS needs you · shop",
        "BOSS needs you · blog",
        "BOSS is done · blog",
    ]

    other.evaluate("document.hasFocus = () => true; dispatchEvent(new Event('focus'))")
    click_button(inbox, "Deny")
    expect(find_node(other, "BOSS")).to_have_attribute("data-status", "ok")
    expect(find_node(page, "BOSS")).to_have_attribute("data-status", "ok")
    assert len(get_notifications()) == 3
    inbox.get_by_role("switch", name="Notifications", checked=True).click()
    expect(inbox.get_by_role("switch")).not_to_be_checked()
    page.evaluate("latest.onclick()")
    expect(find_window(page, "BOSS")).to_contain_text("Start another")


@pytest.mark.project("agents: [{id: BOSS}, {id: API, parents: [BOSS]}]")
def test_a_timeline_is_live_and_shows_waits_and_usage(page, server, model):
    run_palette_entry(page, "timeline")
    timeline = find_window(page, "Timeline")
    expect(timeline).to_contain_text("No runs yet")
    hold = Hold()
    dispatch = Reply(Text('<dispatch agent="API">Add it</dispatch>'))
    model.push(dispatch, build_bash_call("git init one"), Reply(Text("On it"), hold))
    run = server.send_message("BOSS", "Add an endpoint")
    lanes = timeline.locator(".lane")
    expect(lanes).to_have_text([re.compile("^BOSS"), re.compile("^API")])
    expect(lanes.first.locator("[data-phase=workers]")).to_be_visible()
    expect(lanes.last.locator("[data-phase]").last).to_have_attribute("data-phase", "answers")
    server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=True)
    expect(lanes.last.locator("[data-phase]").last).to_have_attribute("data-phase", "running")
    expect(lanes.last.locator(".is-running")).to_be_visible()
    hold.release()
    server.wait_for_task(run, "ok")
    expect(timeline.locator(".figures")).to_contain_text("Tokens440")
    expect(lanes.last).to_contain_text("220")

    server.send_message("BOSS", "Thanks")
    expect(lanes).to_have_count(1)
    timeline.get_by_role("button", name="Add an endpoint").click()
    expect(lanes).to_have_count(2)
    assert_accessible(page)
    assert_fits_phone(page, timeline)
    lanes.last.click()
    expect(find_window(page, "API")).to_contain_text("On it")


def test_search_opens_an_earlier_conversation_of_another_project_at_the_message(serve, tabs):
    team = "agents: [{id: BOSS, model: demo}]"
    server = serve(shop=team, blog=team)
    server.wait_for_task(
        server.send_message("BOSS", "Where is the <b>kumquat</b> jam?", project="blog")
    )
    server.post(f"{server.get_agent_path('BOSS', 'blog')}/command", text="/clear")
    page = tabs.open(server.link)
    run_palette_entry(page, "kumq")
    search = find_window(page, "Search")
    hit = search.get_by_role("button", name="To BOSS")
    expect(hit).to_contain_text("Where is the <b>kumquat</b> jam?")
    expect(hit.locator("mark")).to_have_text("kumq")
    assert_accessible(page)
    held = []
    page.route("**/api/projects", lambda route: held.append(route), times=1)
    with page.expect_response("**/api/search?*"):
        page.reload()
    wait_until(lambda: page.evaluate("true") and held)[0].continue_()
    expect(hit.locator(".hit-origin")).to_have_text(re.compile(r"^To BOSSblog\d"))  # not "removed"
    search.get_by_label("Project").select_option("shop")
    expect(search).to_contain_text("No message has all those words")
    search.get_by_label("Project").select_option("blog")
    hit.press("Enter")
    expect(find_window(page, "BOSS").locator(".found")).to_contain_text("kumquat")
    expect(page).to_have_title(re.compile("^blog"))


def test_the_palette_reaches_agents_projects_files_and_commands(serve, tabs):
    shop = {".agentui/project.yaml": "agents: [{id: BOSS, model: demo}]", "src/cart.py": "x = 1"}
    server = serve(shop=shop, blog="agents: [{id: WRITER, model: demo, role: Drafts posts}]")
    page = tabs.open(server.link)
    page.get_by_role("button", name="Go to anything").click()
    assert_accessible(page)
    assert_fits_phone(page, find_window(page, "Command palette"))
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Go to anything")).to_be_focused()

    run_palette_entry(page, "cart")
    expect(find_window(page, "cart.py")).to_contain_text("x = 1")
    run_palette_entry(page, "close window")
    expect(find_window(page, "cart.py")).to_have_count(0)
    run_palette_entry(page, "drafts")
    expect(find_window(page, "WRITER").get_by_role("textbox")).to_be_focused()
    run_palette_entry(page, "shop")
    expect(find_node(page, "BOSS")).to_be_visible()
