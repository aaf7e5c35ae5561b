import re

import pytest
from playwright.sync_api import expect

from tests.page.screen import find_node

TEAM = "agents: [{id: BOSS}, {id: GPU, parents: BOSS, host: gpu}, {id: MAC, host: mac}]"


@pytest.mark.project(TEAM)
def test_the_page_and_doctor_show_hosts_as_they_connect_and_disconnect(server, page, start_worker):
    server.send_message("MAC", "Build it")
    expect(find_node(page, "MAC")).to_have_attribute("data-status", "waiting")
    expect(find_node(page, "GPU")).to_contain_text("claude@gpu")
    page.get_by_role("button", name="Hosts").click()
    hosts = page.get_by_role("group", name="Hosts", exact=True)
    expect(hosts.get_by_text("Offline")).to_have_count(2)
    worker = start_worker("gpu")
    expect(hosts).to_contain_text("Serves shop · up to edit")
    expect(hosts).to_contain_text("claude 2.")
    expect(hosts.get_by_text("Offline")).to_have_count(1)
    doctor = server.run_cli("doctor")
    assert re.search(r"ok +hosts +gpu on \S+: claude; 0 running", doctor.stdout), doctor.stdout
    assert "mac is offline" in doctor.stdout
    assert doctor.returncode == 1
    worker.stop()
    expect(hosts.get_by_text("Offline")).to_have_count(2)
