import itertools

import pytest
from playwright.sync_api import expect

from tests.page.screen import (
    do_boxes_overlap,
    drag,
    find_node,
    find_taskbar_button,
    find_window,
    get_desktop_box,
    get_node_boxes,
    is_inside,
)
from tests.page.teams import SMALL, build_project_yaml

pytestmark = pytest.mark.project(build_project_yaml(SMALL))


def test_new_windows_hide_neither_the_graph_nor_each_other_and_close_with_their_agents(
    server, page
):
    opened = []
    for agent in SMALL:
        find_node(page, agent).click()
        opened.append(find_window(page, agent))
        boxes = [item.bounding_box() for item in opened]
        assert all(is_inside(box, get_desktop_box(page)) for box in boxes)
        assert not any(do_boxes_overlap(a, b) for a, b in itertools.combinations(boxes, 2))
        assert not any(do_boxes_overlap(a, b) for a in boxes for b in get_node_boxes(page).values())
    assert min(box["width"] for box in get_node_boxes(page).values()) > 160
    find_node(page, "BOSS").click()
    expect(page.get_by_role("dialog")).to_have_count(len(SMALL))

    find_window(page, "BOSS").get_by_role("textbox").fill("kept")
    (server.root / ".agentui/project.yaml").write_text(build_project_yaml({"BOSS": ""}))
    expect(page.locator(".node")).to_have_count(1)
    expect(find_window(page, "DOCS")).to_have_count(0)
    expect(find_window(page, "BOSS").get_by_role("textbox")).to_have_value("kept")


def test_a_layout_survives_a_reload_and_tiles_again(page):
    find_node(page, "BOSS").click()
    boss = find_window(page, "BOSS")
    tiled = boss.bounding_box()
    drag(page, boss.locator('[data-sides="sw"]').bounding_box(), 60, -300)
    drag(page, boss.locator(".window-heading").bounding_box(), -40, 30)
    moved = {
        "x": tiled["x"] + 20,
        "y": tiled["y"] + 30,
        "width": tiled["width"] - 60,
        "height": tiled["height"] - 300,
    }
    assert boss.bounding_box() == moved

    find_node(page, "DOCS").click()
    assert not do_boxes_overlap(find_window(page, "DOCS").bounding_box(), moved)
    find_window(page, "DOCS").get_by_role("button", name="Hide").click()
    page.reload()
    expect(boss).to_be_visible()
    assert boss.bounding_box() == moved
    expect(find_taskbar_button(page, "DOCS")).to_be_visible()
    expect(find_window(page, "DOCS")).to_be_hidden()

    page.set_viewport_size({"width": 900, "height": 500})
    page.wait_for_function("() => document.querySelector('.window').offsetHeight < 500")
    assert is_inside(boss.bounding_box(), get_desktop_box(page))
    page.set_viewport_size({"width": 1440, "height": 900})
    page.get_by_role("button", name="Tile windows").click()
    assert boss.bounding_box() == tiled


def test_a_window_hides_maximises_and_closes_by_mouse_or_keyboard_and_keeps_its_draft(page):
    find_node(page, "BOSS").click()
    boss = find_window(page, "BOSS")
    tiled = boss.bounding_box()
    page.keyboard.type("half a thought")
    boss.get_by_role("button", name="Maximise").click()
    assert boss.bounding_box() == get_desktop_box(page)
    boss.get_by_role("button", name="Restore").click()
    assert boss.bounding_box() == tiled

    boss.get_by_role("button", name="Hide").click()
    expect(boss).to_be_hidden()
    find_taskbar_button(page, "BOSS").click()
    expect(boss.get_by_role("textbox")).to_have_value("half a thought")
    expect(boss.get_by_role("textbox")).to_be_focused()

    boss.get_by_role("button", name="Close").click()
    expect(find_taskbar_button(page, "BOSS")).to_have_count(0)

    find_node(page, "BOSS").click()
    find_node(page, "DOCS").click()
    page.keyboard.press("Alt+Shift+J")
    expect(boss.get_by_role("textbox")).to_be_focused()

    before = boss.bounding_box()
    boss.locator(".window-heading").focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Shift+ArrowUp")
    assert boss.bounding_box() == {**before, "x": before["x"] - 24, "height": before["height"] - 24}

    page.keyboard.press("Alt+Shift+M")
    assert boss.bounding_box() == get_desktop_box(page)
    page.keyboard.press("Alt+Shift+H")
    expect(find_window(page, "DOCS").get_by_role("textbox")).to_be_focused()
