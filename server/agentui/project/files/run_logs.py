"""Writes `.agentui/status.md` and a log file for each run.

A project may be an untrusted clone, so no write follows a symlink or overwrites a user's file.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from agentui.project.config.loader import PROJECT_FILE
from agentui.project.files.local_directory import ensure_local_directory
from agentui.protocol.errors import Conflict, Invalid
from agentui.system.files import confine_path, creating_file, write_staged

STATUS_FILE = ".agentui/status.md"
STATUS_HEADER = b"<!-- AgentUI keeps this file current. Edits are lost. -->\n"


def write_logs_and_status(root: Path, logs: Mapping[str, str], status: str | None) -> None:
    """Append `logs`, by run id, and replace the status file. Raises OSError or a Refusal."""
    if not (root / PROJECT_FILE).is_file():
        return
    directory = confine_path(root, ".agentui")
    if not os.path.lexists(directory / ".gitignore"):
        with creating_file(directory / ".gitignore") as staged:
            write_staged(staged, b"/.gitignore\n/local/\n/status.md\n")
    runs_directory = ensure_local_directory(root, "runs")
    for run_id, text in logs.items():
        _write_file(runs_directory / f"{run_id}.log", os.O_APPEND, text.encode(errors="replace"))
    if status is not None:
        _prepare_status_file(directory / "status.md")
        # The status can be regenerated, so this skips the fsync of `write_atomic`.
        _write_file(
            runs_directory / ".status", os.O_TRUNC, STATUS_HEADER + status.encode(errors="replace")
        )
        (runs_directory / ".status").replace(directory / "status.md")


def delete_run_files(root: Path, run_ids: Iterable[str], task_ids: Iterable[str]) -> None:
    """Delete the logs of `run_ids` and the result files of `task_ids`."""
    for name, suffix, ids in (("runs", "log", run_ids), ("results", "md", task_ids)):
        with suppress(OSError, Invalid):
            directory = confine_path(root, f".agentui/local/{name}")
            for file in {f"{id}.{suffix}" for id in ids} & {
                path.name for path in directory.iterdir()
            }:
                (directory / file).unlink()


def _prepare_status_file(status_file: Path) -> None:
    if os.path.lexists(status_file):
        with open(status_file, "rb", opener=_open_no_follow) as file:
            if file.readline(len(STATUS_HEADER) + 1).rstrip() != STATUS_HEADER.rstrip():
                raise Conflict(f"{status_file} is not AgentUI's. Move it to have a status written.")
    gitignore = status_file.with_name(".gitignore")
    with open(gitignore, "rb", opener=_open_no_follow) as file:
        lines = file.read().splitlines()
    if not {b"/status.md", b"status.md"} & {*lines}:
        _write_file(gitignore, os.O_APPEND, b"\n/status.md\n")


def _open_no_follow(path: str | Path, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def _write_file(path: Path, flags: int, data: bytes) -> None:
    with os.fdopen(_open_no_follow(path, os.O_WRONLY | os.O_CREAT | flags), "wb") as file:
        file.write(data)
