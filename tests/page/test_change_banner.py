"""The banner that asks about an edit of project.yaml."""

import json

import pytest
from playwright.sync_api import expect


@pytest.mark.project("agents: [{id: BOSS}]")
def test_approve_is_out_of_view_until_the_last_change_is_shown(page, server):
    agent = {"id": "BOSS", "allow": [f"make target-{index}" for index in range(40)]}
    (server.root / ".agentui/project.yaml").write_text(json.dumps({"agents": [agent]}))
    approve = page.get_by_role("button", name="Approve")
    changes = page.locator(".banner.is-needs-you li")
    expect(changes).to_have_count(40)
    expect(changes.last).not_to_be_in_viewport()
    expect(approve).not_to_be_in_viewport()
    approve.scroll_into_view_if_needed()
    expect(changes.last).to_be_in_viewport()
