import re

import pytest
from playwright.sync_api import expect

from tests.page.screen import (
    PHONE,
    find_node,
    find_window,
    get_desktop_box,
    get_node_boxes,
    is_inside,
    list_accessibility_violations,
)
from tests.page.teams import SMALL, build_project_yaml
from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.chat import Chat
from tests.support.waiting import wait_until


def find_tab(page, name):
    return page.get_by_role("navigation", name="Projects").get_by_role("button", name=name)


def test_the_demo_says_that_it_is_scripted_and_how_to_begin(page):
    expect(find_tab(page, "demo")).to_contain_text("scripted")
    expect(find_node(page, "BOSS").locator(".node-engine")).to_contain_text("scripted")
    expect(page.get_by_text("Open BOSS and type a request")).to_be_visible()
    assert "token" not in page.url
    find_node(page, "BOSS").click()
    expect(page.get_by_text("Open BOSS and type a request")).to_be_hidden()
    chat = Chat.of(page, "BOSS")
    expect(chat.window.get_by_role("button", name="Model")).to_contain_text("scripted")
    chat.send("Go")
    expect(chat.turns.first).to_contain_text("scripted")


def test_a_signed_out_page_says_how_to_sign_in(server, tabs):
    tabs.allow_errors("401")
    page = tabs.open(server.url)
    expect(page.get_by_text("agentui open")).to_be_visible()
    assert list_accessibility_violations(page) == []

    page.goto(f"{server.url}/#token=stale")
    expect(page.get_by_text("token is no longer valid")).to_be_visible()
    other = tabs.open(server.link)
    for item in (page, other):
        expect(find_node(item, "BOSS")).to_be_visible()


def test_a_sign_in_survives_a_late_rejection_of_the_old_token(server, tabs):
    tabs.allow_errors("401")
    page, held = tabs.open(server.url), []
    page.route("**/api/events*", lambda route: route.continue_() if held else held.append(route))
    with page.expect_request("**/api/events*"):
        page.goto(f"{server.url}/#token=stale")
    page.evaluate(
        """(token) => {
        localStorage.setItem("agentui.token", token);
        dispatchEvent(new StorageEvent("storage", {key: "agentui.token"}));
    }""",
        server.token,
    )
    wait_until(lambda: page.evaluate("true") and held)[0].continue_()
    expect(find_node(page, "BOSS")).to_be_visible()


def test_each_project_has_a_tab_with_its_own_windows(serve, tabs):
    page = tabs.open(
        serve(shop=build_project_yaml(SMALL), blog=build_project_yaml({"EDITOR": ""})).link
    )
    find_node(page, "BOSS").click()
    page.keyboard.type("for the shop")
    find_tab(page, "blog").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("complementary").get_by_role("button", name="EDITOR").click()
    page.keyboard.press("Alt+Shift+P")
    expect(find_window(page, "BOSS").get_by_role("textbox")).to_have_value("for the shop")

    find_tab(page, "blog").click()
    page.reload()
    expect(find_tab(page, "blog")).to_have_attribute("aria-current", "page")
    expect(find_window(page, "EDITOR")).to_be_visible()


def test_a_broken_project_shows_file_line_and_cause_until_it_is_fixed(serve, tabs):
    server = serve(
        blog="agents:\n  - id: EDITOR\n    permision: ask\n", shop=build_project_yaml(SMALL)
    )
    page = tabs.open(server.link)
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"project\.yaml\D+3\b.*permision"))
    assert list_accessibility_violations(page) == []
    find_tab(page, "shop").click()
    expect(find_node(page, "BOSS")).to_be_visible()

    find_tab(page, "blog").click()
    (server.root / ".agentui/project.yaml").write_text("agents: [{id: EDITOR}]\nflavour: mint\n")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator(".banner")).to_contain_text("flavour")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".banner")).to_have_count(0)


@pytest.mark.project("agents: [{id: BOSS, model: demo}]")
def test_an_edit_that_escalates_permissions_waits_for_an_answer(server, page):
    expect(find_node(page, "BOSS")).to_be_visible()

    def escalate_permission(keys, button, permission):
        escalated = f"agents: [{{id: BOSS, model: demo, {keys}}}]"
        (server.root / ".agentui/project.yaml").write_text(escalated)
        expect(page.get_by_role("alert")).to_contain_text("full")
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("alert")).to_have_count(0)
        wait_until(
            lambda: server.get("/api/projects/shop")["agents"][0]["permission"] == permission
        )

    escalate_permission("permission: full", "Keep as it was", "edit")
    escalate_permission("permission: full, allow: [make]", "Approve", "full")


@pytest.mark.project(build_project_yaml(SMALL, "claude"))
def test_axe_finds_nothing_in_either_theme_and_the_selected_theme_persists(server, model, page):
    model.push(Reply(Text("Cleaning up."), ToolUse("Bash", {"command": "rm -rf build"})))
    server.send_message("BOSS", "Go")
    find_node(page, "BOSS").click()
    expect(find_node(page, "BOSS")).to_have_attribute("data-status", "needs-you")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert list_accessibility_violations(page) == []
    page.keyboard.press("Alt+Shift+K")
    expect(find_window(page, "Keyboard shortcuts")).to_contain_text("Tile windows")
    assert list_accessibility_violations(page) == []

    page.keyboard.press("Escape")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 15, 18)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 248)")


@pytest.mark.project(build_project_yaml(SMALL, "claude"))
def test_on_a_phone_one_can_read_reply_approve_and_stop(server, model, browser):
    model.push(
        Reply(Text("May I?"), ToolUse("Bash", {"command": "rm -rf build"})),
        Reply(Text("Still going"), Hold()),
    )
    with browser.profile(viewport=PHONE, is_mobile=True, has_touch=True) as tabs:
        page = tabs.open(server.link)
        assert all(
            is_inside(box, get_desktop_box(page)) and box["width"] > 200
            for box in get_node_boxes(page).values()
        )
        find_node(page, "BOSS").tap()
        chat = find_window(page, "BOSS")
        assert chat.bounding_box() == get_desktop_box(page)
        chat.get_by_role("textbox").fill("Clean up")
        chat.get_by_role("button", name="Send").tap()
        expect(chat.get_by_text("May I?")).to_be_in_viewport()
        chat.get_by_role("button", name=re.compile("^Allow")).first.tap()
        expect(chat.get_by_text("Still going")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        chat.get_by_role("button", name="Stop", exact=True).tap()
        chat.get_by_role("button", name="Hide").tap()
        expect(find_node(page, "BOSS")).to_have_attribute("data-status", "stopped")
        assert tabs.errors == []
