import itertools
import random
import re

import pytest
from playwright.sync_api import expect

from tests.page.screen import (
    do_boxes_overlap,
    drag,
    find_node,
    find_window,
    get_desktop_box,
    get_node_boxes,
    is_inside,
    wait_for_graph,
)
from tests.page.teams import BIG, SMALL, TANGLED, build_project_yaml
from tests.support.anthropic import Hold, Reply, Text, ToolUse


def assert_all_visible_and_apart(page):
    boxes, area = get_node_boxes(page), get_desktop_box(page)
    assert [name for name, box in boxes.items() if not is_inside(box, area)] == []
    assert [
        (a, b) for a, b in itertools.combinations(boxes, 2) if do_boxes_overlap(boxes[a], boxes[b])
    ] == []
    return boxes


@pytest.mark.project(build_project_yaml({"BOSS": "", "API": "BOSS", "WEB": "BOSS"}, "claude"))
def test_nodes_and_edges_show_a_real_dispatch_while_it_is_in_progress(server, model, page):
    hold = Hold()
    model.push(
        Reply(Text('<dispatch agent="API">Clean up</dispatch>'), input_tokens=50_000),
        Reply(ToolUse("Bash", {"command": "rm -rf build"})),
        Reply(Text("Left "), hold, Text("alone")),
    )
    active = page.locator(".edge[data-active]")
    expect(find_node(page, "API")).to_have_attribute("data-status", "idle")
    expect(find_node(page, "API").locator(".node-role")).to_have_text("Looks after api")
    expect(find_node(page, "API").locator(".node-engine")).to_have_text("claude")
    expect(active).to_have_count(0)

    server.send_message("BOSS", "Go")
    expect(find_node(page, "API")).to_have_attribute("data-status", "needs-you")
    expect(find_node(page, "BOSS")).to_have_attribute("data-status", "waiting")
    expect(find_node(page, "API")).to_have_accessible_name(re.compile("Needs you"))
    expect(find_node(page, "BOSS").locator(".node-gauge")).to_have_text(re.compile(r"^[1-9]\d?%$"))
    expect(page).to_have_title(re.compile(r"^\(1\) "))
    page.reload()
    expect(active).to_have_attribute("data-child", "API")
    page.emulate_media(reduced_motion="no-preference")
    expect(active).to_have_css("animation-name", "flow")
    page.emulate_media(reduced_motion="reduce")
    expect(active).to_have_css("animation-name", "none")

    server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=False)
    expect(find_node(page, "API")).to_have_attribute("data-status", "running")
    hold.release()
    expect(find_node(page, "BOSS")).to_have_attribute("data-status", "ok")
    expect(find_node(page, "WEB")).to_have_attribute("data-status", "idle")
    expect(active).to_have_count(0)


@pytest.mark.project(build_project_yaml(SMALL))
def test_the_graph_pans_zooms_and_fits_and_a_dragged_node_stays_until_a_new_layout(page):
    page.emulate_media(reduced_motion="no-preference")
    start = get_node_boxes(page)["BOSS"]
    drag(page, {**get_desktop_box(page), "width": 40, "height": 40}, 90, 50)
    panned = get_node_boxes(page)["BOSS"]
    assert (panned["x"] - start["x"], panned["y"] - start["y"]) == (90, 50)

    page.get_by_role("button", name="Zoom in").click()
    zoomed = get_node_boxes(page)["BOSS"]
    assert zoomed["width"] == pytest.approx(start["width"] * 1.25)
    find_node(page, "BOSS").dispatch_event(
        "wheel", {"deltaY": 20, "ctrlKey": True, "bubbles": True}
    )
    assert get_node_boxes(page)["BOSS"]["width"] < zoomed["width"]

    page.get_by_role("button", name="Fit the graph").click()
    assert get_node_boxes(page)["BOSS"] == start

    def get_offset():
        boxes = get_node_boxes(page)
        return round(boxes["DOCS"]["x"] - boxes["BOSS"]["x"])

    start = get_offset()
    edge = page.locator('.edge[data-child="DOCS"]')
    line = edge.get_attribute("d")
    drag(page, get_node_boxes(page)["DOCS"], 120, 0)
    assert get_offset() == start + 120
    assert edge.get_attribute("d") != line
    expect(page.get_by_role("dialog")).to_have_count(0)

    page.reload()
    assert get_offset() == start + 120
    page.get_by_role("button", name="Lay out again").click()
    assert get_offset() == start


@pytest.mark.project(build_project_yaml(SMALL, "claude"))
def test_a_collapsed_subtree_persists_and_shows_who_needs_you_and_a_menu_stops_an_agent(
    server, model, page
):
    page.get_by_role("button", name="Fold LEAD").click()
    page.reload()
    assert set(get_node_boxes(page)) == {"BOSS", "LEAD", "DOCS"}

    model.push(Reply(ToolUse("Bash", {"command": "rm -rf build"})))
    server.send_message("API", "Clean up")
    page.get_by_role("button", name="Unfold 2 agents under LEAD: Needs you").click()
    expect(find_node(page, "API")).to_have_attribute("data-status", "needs-you")
    find_node(page, "API").click(button="right")
    page.get_by_role("menuitem", name="Stop").click()
    expect(find_node(page, "API")).to_have_attribute("data-status", "stopped")


@pytest.mark.project(build_project_yaml(TANGLED))
def test_cycles_and_several_roots_are_rendered_completely(page):
    boxes = assert_all_visible_and_apart(page)
    assert set(boxes) == set(TANGLED)
    assert boxes["BOSS"]["y"] < boxes["WRITER"]["y"] < boxes["CRITIC"]["y"] < boxes["SHARED"]["y"]
    expect(page.locator(".edge")).to_have_count(8)


@pytest.mark.project(build_project_yaml(BIG))
def test_a_team_of_200_is_readable_and_a_status_change_touches_one_node(server, page):
    page.get_by_role("button", name="Sidebar").click()
    boxes = assert_all_visible_and_apart(page)
    assert len(boxes) == 200
    leads = [f"LEAD-{number}" for number in range(10)]
    assert sorted(leads, key=lambda lead: boxes[lead]["x"]) == leads
    name = find_node(page, "WORKER-188").locator(".node-name")
    expect(name).to_have_text("WORKER-188")
    assert name.evaluate("(text) => text.getScreenCTM().a * 12") >= 10

    page.evaluate(
        """() => {
          window.touched = new Set();
          const note = ({ target }) =>
            touched.add(target.closest(".place")?.firstChild.dataset.agent ?? "something else");
          new MutationObserver((changes) => changes.forEach(note)).observe(
            document.querySelector("agent-graph"),
            { subtree: true, childList: true, attributes: true },
          );
        }"""
    )
    server.send_message("WORKER-7", "Go")
    expect(find_node(page, "WORKER-7")).to_have_attribute("data-status", "ok")
    assert page.evaluate("[...touched]") == ["WORKER-7"]


@pytest.mark.project(build_project_yaml(SMALL))
def test_the_graph_works_by_keyboard(page):
    wait_for_graph(page)
    page.keyboard.press("Alt+Shift+G")
    expect(find_node(page, "BOSS")).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowLeft")
    expect(find_node(page, "LEAD")).to_be_focused()
    page.keyboard.press("f")
    expect(page.locator(".node")).to_have_count(3)
    before = get_node_boxes(page)["LEAD"]
    page.keyboard.press("Shift+ArrowDown")
    assert get_node_boxes(page)["LEAD"]["y"] > before["y"]

    page.keyboard.press("Enter")
    expect(find_window(page, "LEAD").get_by_role("textbox")).to_be_focused()
    page.keyboard.press("Alt+Shift+W")
    expect(find_node(page, "LEAD")).to_be_focused()


def test_any_team_is_laid_out_with_every_node_apart_and_every_edge_routed(blank):
    def generate_team(seed):
        rng = random.Random(seed)
        ids = [str(number) for number in range(rng.choice([1, 3, 8, 20, 60]))]
        rng.shuffle(ids)
        tree = {
            (rng.choice(ids[: min(at, rng.choice([1, 4, 60]))]), child)
            for at, child in enumerate(ids)
            if at and rng.random() < 0.9
        }
        extra = {(rng.choice(ids), rng.choice(ids)) for _ in range(rng.choice([0, 2, 6]))}
        edges = [{"parent": parent, "child": child} for parent, child in sorted(tree | extra)]
        return {"seed": seed, "ids": ids, "edges": edges}

    errors = blank.evaluate(
        """async (shapes) => {
          const { Team } = await import("/static/graph/team.js");
          const { computeLayout } = await import("/static/graph/layout.js");
          const { rectsOverlap } = await import("/static/ui/geometry.js");
          return shapes.flatMap(({ seed, ids, edges }) => [false, true].flatMap((narrow) => {
            const team = new Team(ids, edges).collapse(new Set());
            const { nodes, routes } = computeLayout(team, narrow);
            const rects = [...nodes.values()];
            return [
              nodes.size !== ids.length && "a node is missing",
              routes.size !== team.edges.length && "an edge is missing",
              rects.some((a) => !Number.isFinite(a.x + a.y)) && "a node is nowhere",
              rects.some((a, i) => rects.slice(0, i).some((b) => rectsOverlap(a, b))) && "overlap",
            ].filter(Boolean).map((violation) => `${seed} ${narrow}: ${violation}`);
          }));
        }""",
        [generate_team(seed) for seed in range(60)],
    )
    assert errors == []
