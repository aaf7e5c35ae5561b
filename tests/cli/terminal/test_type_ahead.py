"""Terminal input that was not meant for the prompt, and messages that wait."""

import io
import os
import select
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentui.cli.chat.loop import ChatLoop
from agentui.cli.chat.session import ChatSession
from agentui.cli.terminal import prompts
from agentui.client import Client, Unreachable
from agentui.system.state_directory import StateDirectory
from tests.support.anthropic import usage_limit
from tests.support.terminal import Terminal
from tests.support.waiting import wait_until

pytestmark = pytest.mark.project("agents: [{id: BOSS}, {id: API, parents: BOSS}]")


def test_a_line_typed_as_a_question_appears_is_not_its_answer(monkeypatch, tmp_path):
    # End of input ends the delay, so the test does not depend on speed.
    monkeypatch.setattr(prompts, "READING_DELAY", 60, raising=False)
    controller, device = os.openpty()
    output = bytearray()

    def read_until(text):
        def has_text():
            if select.select([controller], [], [], 0)[0]:
                output.extend(os.read(controller, 65536))
            return text in output

        wait_until(has_text, explain=lambda: output)

    with (
        os.fdopen(device) as stdin,
        os.fdopen(device, "w", closefd=False) as stderr,
        ThreadPoolExecutor(1) as executor,
        os.fdopen(controller, "wb", buffering=0) as keyboard,
    ):
        monkeypatch.setattr("sys.stdin", stdin)
        monkeypatch.setattr("sys.stderr", stderr)
        approved = executor.submit(prompts.confirm_trust, tmp_path, ["permission: full"])
        read_until(b"permission: full")
        keyboard.write(b"y\n\x04")
        read_until(b"[y/N]")
        keyboard.write(b"n\n")
        assert not approved.result(20)
    assert b"Ignored what was typed" in output


def test_ctrl_c_withdraws_only_the_message_that_waits_for_a_usage_limit(server, model):
    model.responder = lambda request: usage_limit(time.time() + 3600)
    others = [
        server.wait_for_task(server.send_message("BOSS", text), "waiting")
        for text in ("One", "Two")
    ]
    with Terminal(server, "chat", "--plain") as terminal:
        terminal.type("Three\n")
        terminal.wait_for_text(": Three]")
        terminal.type("\x03")
        terminal.wait_for_text("BOSS cancelled")
    assert [server.get_task(task)["reason"] for task in others] == ["usage_limit"] * 2


def test_a_line_sent_again_after_a_lost_response_runs_once(server, monkeypatch):
    class LossyClient(Client):
        has_lost_response = False

        def send_message(self, *arguments, **options):
            response = super().send_message(*arguments, **options)
            if not self.has_lost_response:
                self.has_lost_response = True
                raise Unreachable("Lost the server.")
            return response

    monkeypatch.setattr("sys.stdin", io.StringIO("Deploy\nDeploy\n"))
    with LossyClient(StateDirectory(server.home).find_running_server()) as client:
        ChatLoop(ChatSession(client, client.get_project("shop"), "BOSS"), None).run()
    assert len(server.get("/api/projects/shop/runs")) == 1
