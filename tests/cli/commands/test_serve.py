import shutil
import signal
import socket

import psutil
import pytest

from tests.support.anthropic import Hold, Reply, Text, ToolUse
from tests.support.waiting import wait_until

SINGLE_AGENT = "agents: [{id: BOSS, allow: ['env']}]"


def get_error_output(result):
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    return result.stderr


def test_the_demo_dispatches_through_a_lead_and_summarizes(server):
    task = server.wait_for_task(server.send_message("BOSS", "What is left to do?"), "ok")
    assert [child["agent"] for child in task["children"]] == ["CODE", "DOCS", "QA"]
    assert [child["agent"] for child in task["children"][2]["children"]] == ["TESTS", "BUGS"]
    for expected in (
        "round eggs up",
        "which units",
        "an empty pantry",
        "a third of 100 g",
        "Scripted",
    ):
        assert expected in task["result"]


def test_the_server_listens_only_on_loopback_and_keeps_its_link_across_restarts(server):
    assert [connection.laddr.ip for connection in server.process.net_connections()] == ["127.0.0.1"]
    link = server.link
    assert server.restart().link == link
    assert server.get("/api/projects")[0]["slug"] == "demo"


def test_a_second_server_points_to_the_first(server):
    message = get_error_output(server.run_cli("serve", "--port", "0", "--no-browser"))
    assert "already running" in message
    assert server.link in message
    assert server.run_cli("open").stdout.strip() == server.link


def test_a_port_in_use_is_named(server):
    server.stop()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        message = get_error_output(
            server.run_cli("serve", "--port", port, "--registry", server.registry)
        )
    assert f"using port {port}" in message
    assert "--port" in message


def test_a_missing_registry_is_rejected(server):
    assert "typo.yaml" in get_error_output(server.run_cli("serve", "--registry", "typo.yaml"))


@pytest.mark.project(SINGLE_AGENT)
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_stops_the_server_cleanly_with_a_stream_open_and_a_turn_running(
    server, model, signal_number
):
    model.push(Reply(Text("so far "), Hold(), Text("never")))
    with server.open_events() as events:
        server.send_message("BOSS", "Go")
        events.read_until(type="delta")
        children = server.process.children(recursive=True)
        server.process.send_signal(signal_number)
        list(events)  # a stream that was cut, not ended, would raise
    assert server.process.wait(20) == 0
    assert server.log == ""
    assert children
    wait_until(lambda: not any(map(is_running, children)))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_token_from_the_environment_signs_in_and_reaches_no_agent(serve, model):
    server = serve(shop=SINGLE_AGENT, env={"AGENTUI_TOKEN": "chosen-by-me"})
    assert server.token == "chosen-by-me"
    model.push(Reply(ToolUse("Bash", {"command": "env"})))
    server.wait_for_task(server.send_message("BOSS", "Go"), "ok")
    assert "HOME=" in model.main_requests[-1].last_user_text
    assert "chosen-by-me" not in model.main_requests[-1].text


def test_open_reports_that_no_server_is_running(server):
    server.kill()
    assert "agentui serve" in get_error_output(server.run_cli("open"))


def test_open_signs_a_browser_in_without_the_token_in_its_arguments(server, tabs):
    browser = f"{shutil.which('echo')} opened %s"
    output = server.run_cli("open", env={**server.env, "BROWSER": browser}).stdout
    link, argument = output.split("\nopened ")
    assert link == server.link
    assert server.token not in argument
    assert (server.home / "sign-in.html").stat().st_mode & 0o777 == 0o600
    tabs.open(argument.strip()).locator('[data-agent="BOSS"]').first.wait_for()


def test_launch_loads_no_library_that_only_a_feature_needs(serve):
    server = serve(shop="agents: [{id: BOSS}]", env={"PYTHONPROFILEIMPORTTIME": "1"})
    server.get("/api/projects/shop")
    loaded = {line.rpartition("|")[2].strip() for line in server.log.splitlines()}
    assert "fastapi" in loaded
    assert loaded.isdisjoint(
        {"apprise", "apscheduler", "httpx2", "mcp", "prometheus_client", "prompt_toolkit"}
        | {"pydantic_ai", "redis", "rich", "saq", "websockets"}
    )
