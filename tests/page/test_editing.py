"""Adding, editing and removing agents, and adding projects."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.actions import assert_accessible, assert_fits_phone, click_button, run_palette_entry
from tests.page.screen import find_node, find_window
from tests.support.anthropic import Hold, Reply, Text, ToolUse

SCRIPTED = """\
# The team
agents:
  - id: BOSS
    model: demo
  - id: LEAD
    model: demo
    parents: [BOSS]
"""


def open_add_agent_dialog(page, name):
    click_button(page, "+ agent")
    dialog = find_window(page, "Add an agent")
    dialog.get_by_label("Id", exact=True).fill(name)
    dialog.get_by_label("Role").fill("Owns the API")
    return dialog


@pytest.mark.project("agents: [{id: BOSS}]")
def test_the_parents_files_stream_in_and_can_be_stopped_edited_and_regenerated(page, server, model):
    first = '🙂 <artifact path="API/AGENT.md">\nYou own 🚀 the <b>API</b>.\n</artifact>\n'
    second = '<artifact path="API/inputs/manifest.md">\nOrders from'
    model.push(Reply(Text(first + second), Hold(), Text(" the shop.</artifact>")))
    dialog = open_add_agent_dialog(page, "API")
    options = server.get("/api/engines/claude")["models"]
    selected = next(item for item in options if item["efforts"] and item["id"] != "default")
    dialog.get_by_role("combobox", name="Model").select_option(selected["id"])
    dialog.get_by_role("combobox", name="Effort").select_option("low")
    dialog.get_by_role("radio", name="Ask").check()
    assert_accessible(page)
    click_button(dialog, "Preview its files")

    editor = dialog.locator("textarea")
    expect(editor).to_have_value("Orders from\n")
    expect(dialog.get_by_role("button", name="Create API")).to_be_disabled()
    assert_accessible(page)
    click_button(dialog, "Stop")
    expect(dialog).to_contain_text("BOSS wrote 1 of 5")
    expect(editor).to_have_value("You own 🚀 the <b>API</b>.\n")
    assert server.get("/api/projects/shop/runs")[0]["state"] == "cancelled"
    dialog.get_by_role("tab", name="state/progress.md").click()
    editor.fill("Mine")
    click_button(dialog, "Use the template")
    expect(editor).not_to_have_value("Mine")
    click_button(dialog, "Undo")
    assert_fits_phone(page, dialog)

    names = ["AGENT.md", "state/progress.md", "context/code_map.md"]
    model.push(Reply(ToolUse("Bash", {"command": "git init"})))
    model.push(Reply(Text("".join(f'<artifact path="API/{n}">New {n}</artifact>' for n in names))))
    click_button(dialog, "Ask again")
    click_button(dialog, "Deny")
    expect(dialog).to_contain_text("BOSS wrote 3 of 5")
    assert not (server.root / "API").exists()
    click_button(dialog, "Create API")

    expect(find_node(page, "API")).to_be_visible()
    assert (server.root / "API/AGENT.md").read_text() == "New AGENT.md\n"
    assert (server.root / "API/state/progress.md").read_text() == "Mine"
    assert (server.root / "API/inputs/manifest.md").read_text().startswith("# ")
    agent = server.get("/api/projects/shop")["agents"][1]
    assert agent["configured"] == {"model": selected["id"], "effort": "low", "permission": "ask"}
    assert agent["parents"] == ["BOSS"]


@pytest.mark.project(SCRIPTED)
def test_nothing_typed_is_lost_to_an_error_or_esc_and_no_file_is_replaced(page, server, tabs):
    tabs.allow_errors("409")
    dialog = open_add_agent_dialog(page, "lead")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("already an agent LEAD")
    dialog.get_by_label("Id", exact=True).fill("API")
    page.keyboard.press("Enter")
    dialog.get_by_role("textbox", name="API/AGENT.md").fill("My instructions")
    (server.root / "api").mkdir()
    click_button(dialog, "Create API")
    expect(dialog.get_by_role("alert")).to_contain_text("would collide")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)

    (server.root / "WEB/state").mkdir(parents=True)
    (server.root / "WEB/state/progress.md").write_text("From before")
    page.keyboard.press("Alt+Shift+N")
    expect(dialog.get_by_label("Role")).to_have_value("Owns the API")
    dialog.get_by_label("Id", exact=True).fill("WEB")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("tab", name="progress.md")).to_contain_text("On disk, kept")
    click_button(dialog, "Create WEB")
    expect(find_node(page, "WEB")).to_be_visible()
    assert (server.root / "WEB/AGENT.md").read_text() == "My instructions"
    assert (server.root / "WEB/state/progress.md").read_text() == "From before"


@pytest.mark.project(SCRIPTED + "  - id: API\n    model: demo\n    parents: [LEAD]\n")
def test_an_agent_is_edited_given_another_parent_and_removed(page, server):
    file = server.root / ".agentui/project.yaml"
    find_node(page, "API").click(button="right")
    page.get_by_role("menuitem", name="Edit").click()
    dialog = find_window(page, "Edit API")
    dialog.get_by_label("Role").fill("Serves orders")
    click_button(dialog, "Remove LEAD")
    click_button(dialog, "Add a parent")
    page.get_by_role("menuitem", name="BOSS").click()
    assert_accessible(page)
    click_button(dialog, "Save")
    expect(find_node(page, "API")).to_contain_text("Serves orders")
    assert {"parent": "BOSS", "child": "API"} in server.get("/api/projects/shop")["edges"]
    assert file.read_text().startswith(SCRIPTED) and "permission" not in file.read_text()

    run_palette_entry(page, "remove api")
    click_button(find_window(page, "Remove API?"), "Remove API")
    expect(find_node(page, "API")).to_have_count(0)
    assert file.read_text() == SCRIPTED


@pytest.mark.project(SCRIPTED)
def test_a_directory_becomes_a_project_after_a_preview(page, tabs, tmp_path):
    tabs.allow_errors("422")
    new_directory, clone = tmp_path / "fresh", tmp_path / "clone"
    click_button(page, "Add a project")
    dialog = find_window(page, "Add a project")
    dialog.get_by_label("Directory").fill(str(new_directory))
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("There is no directory")
    new_directory.mkdir()
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("IMPLEMENTER")
    dialog.get_by_role("combobox", name="Team").select_option(label="Just one agent")
    expect(dialog).to_contain_text("BOSS/AGENT.md")
    assert list(new_directory.iterdir()) == []
    assert_accessible(page)
    click_button(dialog, "Add project")
    expect(page).to_have_title(re.compile("^fresh"))
    expect(page.locator(".node")).to_have_count(1)

    (clone / ".agentui").mkdir(parents=True)
    (clone / ".agentui/project.yaml").write_text("agents: [{id: ROOT, permission: full}]")
    run_palette_entry(page, "add project")
    dialog.get_by_label("Directory").fill(str(clone))
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("listitem")).to_have_text(
        ["ROOT: permission edit → full", ".agentui/local/project-id", ".agentui/local/.gitignore"]
    )
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    assert_fits_phone(page, dialog)
    click_button(dialog, "Allow and add")
    expect(find_node(page, "ROOT")).to_be_visible()
