"""The engines panel, the plans' meter and the usage view."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from tests.page.actions import assert_accessible, assert_fits_phone, click_button, run_palette_entry
from tests.page.screen import find_node, find_window, wait_for_graph
from tests.support.anthropic import Reply, Text, plan_headers, usage_limit
from tests.support.chat import Chat


def test_a_missing_engine_shows_its_fix_and_is_found_once_installed(serve, tabs, tmp_path):
    real = serve()
    claude = real.get("/api/engines/claude")
    path = tmp_path / "bin"
    path.mkdir()
    server = serve(env={"PATH": f"{path}:/usr/bin:/bin"})
    tabs.context.grant_permissions(["clipboard-read", "clipboard-write"])
    requests = []
    tabs.context.on("request", lambda request: requests.append(request.url))
    page = tabs.open(server.link)
    wait_for_graph(page)
    assert not [url for url in requests if "/api/engines" in url]

    run_palette_entry(page, "engines")
    panel = find_window(page, "Engines")
    click_button(panel, "Copy the command for claude")
    assert page.evaluate("navigator.clipboard.readText()").startswith("npm install")
    (path / "claude").symlink_to(claude["path"])
    click_button(panel, "Check again")
    card = panel.get_by_role("listitem").filter(has_text=claude["version"])
    expect(card).to_contain_text("Logged in")
    expect(card).to_contain_text(claude["models"][0]["label"])
    assert_accessible(page)
    assert_fits_phone(page, panel)


@pytest.mark.project("agents: [{id: BOSS}]")
def test_the_meter_and_the_totals_are_live_and_a_window_empties_at_its_reset(server, tabs, model):
    tabs.context.clock.install()
    page = tabs.open(server.link)
    run_palette_entry(page, "usage")
    usage = find_window(page, "Usage")
    expect(usage).to_contain_text("Nothing used in this period")
    headers = plan_headers(resets=time.time() + 3600, five_hour=0.86, week=0.07)
    model.push(Reply(Text("Hello"), input_tokens=1200, output_tokens=300, headers=headers))
    server.wait_for_task(server.send_message("BOSS", "Hi"), "ok")

    meter = page.locator("plan-meter button")
    expect(meter).to_have_text(re.compile(r"^claude5h86%resets in (1h 00|5\d)m7d7%$"))
    for by, key in (("agent", "BOSS"), ("engine", "claude"), ("day", "")):
        table = usage.get_by_role("table", name=f"By {by}")
        expect(table.get_by_role("row").last).to_have_text(re.compile(rf"{key}1\.5k1<?\$"))
    assert_accessible(page)
    assert_fits_phone(page, usage)
    page.reload()
    expect(meter).to_have_attribute("title", re.compile("five hours: 86%, resets in (1h|5.m)"))
    page.clock.set_system_time(time.time() + 3700)
    page.clock.fast_forward(5000)
    expect(meter).to_have_text("claude5h0%7d0%")
    expect(usage).to_contain_text("has reset")


def test_the_card_the_node_and_the_chat_name_the_fallback_engine(serve, tabs, model):
    server = serve(shop="agents: [{id: BOSS}]")
    server.stop()
    fallback = {"spare": {"command": ["sh", "-c", "cat >/dev/null; echo Stood in"]}}
    with server.registry.open("a") as registry:
        registry.write(f"engines: {json.dumps(fallback)}\n")
    (server.root / ".agentui/project.yaml").write_text(
        "agents: [{id: BOSS}, {id: API, parents: BOSS, permission: full, fallback: [spare]}]"
    )
    server.start().post(f"/api/questions/{server.wait_for_question()['id']}", allow=True)
    model.push(Reply(Text('<dispatch agent="API">Add it</dispatch>')))
    model.responder = lambda request: usage_limit(time.time() + 1800)
    page = tabs.open(server.link)
    chat = Chat.open(page)
    chat.send("Go")
    expect(chat.log.locator(".card .fact")).to_have_text("Ran on spare")
    expect(find_node(page, "API")).to_contain_text("spare · for claude")
    worker = Chat.open(page, "API")
    expect(worker.log).to_contain_text("Running on spare, since claude cannot")
    expect(worker.turns.last).to_contain_text("spare")
