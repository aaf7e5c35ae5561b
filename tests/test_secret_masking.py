"""A secret in a prompt, reply or command is in the chat, and in no other copy."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from agentui.monitoring import spans
from agentui.monitoring.attributes import get_attributes
from agentui.protocol.events import TaskChanged, ToolCall, TurnEnded, Usage
from agentui.system.git import Git
from tests.engines.api.harness import create_harness
from tests.support.repositories import run_git
from tests.support.secrets import create_private_key, create_random_text, find_fragments
from tests.support.server import Server
from tests.support.waiting import wait_until
from tests.support.webhook import open_webhook

NAMES = ("prompt", "cut title", "command", "reply", "private key", "variable", "token")
SECRETS = {name: create_random_text(name, 60) for name in NAMES}
PROJECT = "agents: [{id: BOSS, model: openai, isolation: worktree}]"


def read_outbox(server):
    with closing(sqlite3.connect(server.home / "agentui.db")) as database:
        return str(database.execute("SELECT data FROM settings WHERE key = 'outbox'").fetchall())


def run_with_secrets(server, harness):
    prompt = f"Use {SECRETS['token']} sk-{SECRETS['prompt']} {'x' * 50} ghp_{SECRETS['cut title']}"
    key = create_private_key([SECRETS["private key"][:30], SECRETS["private key"][30:]])
    harness.run(f"echo {SECRETS['variable']} sk-{SECRETS['command']} | wc -c > length.txt")
    harness.queue_reply(f"Done with xai-{SECRETS['reply']} and\n{key}")
    task = server.send_message("BOSS", prompt)
    return task, server.wait_for_question()


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """The text of each output that a run writes to."""
    directory = tmp_path_factory.mktemp("masking")
    with create_harness("openai", directory) as harness, open_webhook() as webhook:
        secrets = {"AGENTUI_TOKEN": SECRETS["token"], "DEPLOY_SECRET": SECRETS["variable"]}
        server = Server(directory, harness.environ | secrets, {"shop": PROJECT})
        urls = [webhook.url, f"{webhook.url}/down"]
        server.registry.write_text(json.dumps({"projects": [str(server.root)], "notify": urls}))
        for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
            run_git(server.root, *arguments)
        status_file = server.root / ".agentui/status.md"
        with server:
            task, question = run_with_secrets(server, harness)
            wait_until(
                lambda: (
                    webhook.received and status_file.exists() and "echo" in status_file.read_text()
                )
            )
            status_while_asking = status_file.read_text()
            server.post(f"/api/questions/{question['id']}", allow=True)
            server.wait_for_task(task, "ok")
            wait_until(lambda: "Done with" in str(webhook.received))
            chat = server.get(f"/api/conversations/{task['conversation']}")
        return {
            "chat": json.dumps(chat),
            "notifications": str(webhook.received),
            "outbox": read_outbox(server),
            "status.md": status_while_asking + status_file.read_text(),
            "run log": (server.root / f".agentui/local/runs/{task['id']}.log").read_text(),
            "commit messages": run_git(server.root, "log", "--all", "--format=%B"),
            "question summary": question.get("summary", question["title"]),
        }


def test_the_chat_keeps_every_secret(copies):
    assert [name for name, secret in SECRETS.items() if secret[:30] not in copies["chat"]] == []


@pytest.mark.parametrize(
    "copy",
    ["notifications", "outbox", "status.md", "run log", "commit messages", "question summary"],
)
def test_no_part_of_a_secret_is_copied_out_of_the_chat(copies, copy):
    assert [name for name, secret in SECRETS.items() if find_fragments(secret, copies[copy])] == []
    assert "masked" in copies[copy]


def test_a_trace_masks_a_tool_name_and_a_model_name():
    secret, usage = f"sk-{SECRETS['prompt']}", Usage()
    turn = TurnEnded(outcome="ok", engine="claude", model=secret, seconds=1, usage=usage)
    events = [TaskChanged(id="t", state="running"), ToolCall(call="c", name=secret, title=""), turn]
    assert not find_fragments(secret, repr([spans.build_spans(events), get_attributes(turn)]))


async def test_a_commit_message_masks_a_title_that_was_stored_unmasked(tmp_path):
    run_git(tmp_path, "init")
    (tmp_path / "file").touch()
    await Git(tmp_path).commit_all(f"BOSS: Use sk-{SECRETS['prompt'][:20]}…")
    assert run_git(tmp_path, "log", "--format=%s") == "BOSS: Use [masked]…\n"


LOGGING_SERVER = """
import logging, os
from agentui.cli.main import main
from agentui.web import server

async def log_error(*arguments):
    text = os.environ["LOGGED_TEXT"]
    logging.getLogger("agentui.core").error("Failed on %s", text, exc_info=ValueError(text))

server.serve_until_stopped = log_error
main()
"""


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_server_log_masks_a_message_and_its_exception(tmp_path, log_format):
    secrets = [SECRETS["token"], SECRETS["variable"], f"sk-{SECRETS['prompt']}"]
    environment = {
        "HOME": str(tmp_path),
        "AGENTUI_TOKEN": SECRETS["token"],
        "DEPLOY_SECRET": SECRETS["variable"],
        "LOGGED_TEXT": " ".join(secrets),
    }
    (registry := tmp_path / "registry.yaml").touch()
    options = ["--port=0", "--no-browser", f"--registry={registry}", f"--log-format={log_format}"]
    command = [sys.executable, "-c", LOGGING_SERVER, "serve", *options]
    log = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stderr
    assert "Failed on [masked] [masked] [masked]" in log
    assert not any(find_fragments(secret, log) for secret in secrets)
