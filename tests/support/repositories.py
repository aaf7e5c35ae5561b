"""Helpers for tests in which fake engines edit files in a git repository."""

import subprocess

import pytest

from agentui.engines.diffs import build_unified_diff
from agentui.protocol.events import ToolCall, ToolResult


def build_project_yaml(settings, top=""):
    workers = "".join(f"\n  - {{id: {id}, parents: BOSS, {settings}}}" for id in ("A", "B", "C"))
    return pytest.mark.project(f"{top}\nagents:\n  - {{id: BOSS}}{workers}")


def run_git(directory, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout


def replace_in_file(directory, old, new):
    (directory / "app.py").write_text((directory / "app.py").read_text().replace(old, new))


def edit_file(turn, name, text):
    """Writes `text` to the file `name`, and emits the events of a CLI's edit tool."""
    file = turn.launch.root / name
    diff = build_unified_diff(name, file.read_text() if file.exists() else "", text)
    turn.accept().emit(ToolCall(call=name, name="Write", title=name, diff=diff))
    file.write_text(text)
    turn.emit(ToolResult(call=name, output=""))
    return turn


async def dispatch_workers(team, *tags):
    run = team.submit_task("BOSS")
    await team.complete_turn("BOSS", "".join(tags))
    return run


def list_worktrees(team):
    return {tree.agent: tree for tree in team.app.worktrees.list_worktrees("shop")}
