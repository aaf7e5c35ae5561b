import pytest
from playwright.sync_api import expect


@pytest.mark.project("agents: [{id: BOSS, model: demo}]")
def test_a_schedule_is_made_in_the_form_and_paused_in_the_dropdown(page, server):
    opener = page.get_by_role("button", name="Schedules", exact=True)
    opener.click()
    page.get_by_role("button", name="New schedule").click()
    page.get_by_label("Task", exact=True).fill("Check <b>the</b> build")
    expect(page.get_by_text("Every 30m. Next")).to_be_visible()
    page.get_by_role("button", name="Schedule", exact=True).click()
    expect(page.locator("[data-agent=BOSS] .schedule-badge")).to_be_visible()
    opener.click()
    expect(page.locator("schedule-row")).to_contain_text("Check <b>the</b> build")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".schedule-badge")).to_have_count(0)
    page.get_by_role("switch", name="Schedules").click()
    expect(page.get_by_role("button", name="New schedule")).to_be_disabled()
    assert server.get("/api/scheduler") == {"enabled": False}
