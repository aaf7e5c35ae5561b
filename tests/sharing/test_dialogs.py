import pytest
from playwright.sync_api import expect

from tests.page.actions import assert_accessible, click_button, run_palette_entry
from tests.page.screen import find_node, find_window
from tests.support.agentfiles import write_agents
from tests.support.project_directory import ProjectDirectory


@pytest.mark.project("agents: [{id: LEAD, model: demo}]")
def test_both_dialogs_import_only_what_was_previewed(page, tabs, server, blog):
    tabs.allow_errors("409")
    write_agents(blog / ".claude/agents", 3)
    blog.write({".claude/agents/<b>.txt": "", "go.mod": ""})
    run_palette_entry(page, "import agents")
    dialog = find_window(page, "Import agents")
    dialog.get_by_label("From").fill(str(blog.path))
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("3 agents under LEAD; 1 file skipped")
    expect(dialog.get_by_role("list", name="Skipped files")).to_contain_text("<b>.txt")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    assert_accessible(page)
    blog.write({".claude/agents/agent-002.md": "---\nname: agent-002\ntools: Bash\n---\n"})
    click_button(dialog, "Import")
    expect(dialog.get_by_role("alert")).to_contain_text("changed since the preview")
    assert len(ProjectDirectory(server.root).project.agents) == 1
    click_button(dialog, "Preview")
    expect(dialog).to_contain_text("Bash")
    click_button(dialog, "Import")
    expect(find_node(page, "agent-002")).to_be_visible()

    click_button(page, "Add a project")
    dialog = find_window(page, "Add a project")
    dialog.get_by_label("Directory").fill(str(blog.path))
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("Go; tested with go test")
    dialog.get_by_role("combobox", name="Team").select_option("review")
    expect(dialog.get_by_role("list", name="The team")).to_contain_text("SECURITY")
    dialog.get_by_role("combobox", name="Team").select_option("import")
    dialog.get_by_role("combobox", name="Engine").select_option("claude")
    expect(dialog).to_contain_text("3 agents under BOSS")
    assert not (blog / ".agentui").exists()
    click_button(dialog, "Allow and import")
    expect(find_node(page, "BOSS")).to_be_visible()
    assert (blog / ".agentui/project.yaml").read_text().count("model: claude") == 4
    assert server.get("/api/questions") == []
