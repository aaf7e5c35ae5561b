"""The guards that the other tests rely on."""

import asyncio
import socket

import psutil
import pytest

from tests.support import network, tools
from tests.support.waiting import wait_until


def test_the_only_network_is_a_working_loopback():
    if not network.allowed():
        pytest.skip("this system allows no network namespace")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.create_connection(listener.getsockname()).close()
    active_interfaces = [name for name, stats in psutil.net_if_stats().items() if stats.isup]
    assert active_interfaces == ["lo"]


def test_a_cli_on_the_machine_is_never_used(tmp_path, monkeypatch):
    (tmp_path / "codex-of-mine").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert tools.find_program("codex-of-mine") is None


@pytest.mark.parametrize(
    ("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)]
)
def test_a_missing_tool_skips_locally_and_fails_under_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised:
        tools.require_program("no-such-cli")
    assert raised.type is outcome
    assert "no-such-cli is not installed" in str(raised.value)


@pytest.mark.parametrize(
    ("html", "expected_error"),
    [
        ("<script>console.error('said')</script>", "said"),
        ("<script>throw new Error('thrown')</script>", "thrown"),
        (
            "<meta http-equiv=Content-Security-Policy content=script-src><script>1</script>",
            "CSP script-src",
        ),
    ],
)
def test_a_tab_records_page_errors(tabs, html, expected_error):
    page = tabs.open(f"data:text/html,{html}")
    wait_until(
        lambda: page.evaluate("1") and expected_error in str(tabs.errors),
        explain=lambda: tabs.errors,
    )
    tabs.allow_errors("")


async def test_an_async_test_runs_after_a_browser_test():
    assert await asyncio.to_thread(len, "ab") == 2


def test_a_browser_test_runs_after_an_async_test(tabs):
    assert tabs.open("data:text/html,<title>again</title>").title() == "again"
