"""Finds which of a server's child processes, if any, another process descends from."""

import os
from collections.abc import Iterator
from contextlib import suppress

lazy import psutil

MARKER_VARIABLE = "AGENTUI_PROCESS"  # inherited by every process that is started for an agent
HEADER = "agentui-caller"  # carries the value of `build_ancestry_header`


def build_ancestry_header() -> str:
    """Return this process's pid, and its marker for a server that cannot see its ancestors."""
    return f"{os.getpid()} {_sanitize_marker(os.environ.get(MARKER_VARIABLE))}".strip()


def list_inherited_markers() -> set[str]:
    """Return the markers of this process and its ancestors. Empty unless an agent started it."""
    return {marker for _, marker in _iter_ancestors(os.getpid()) if marker}


def find_origin_marker(header: str) -> str | None:
    """Return the marker under which an agent's process started, or None for a user's process.

    A process controls its children's environment but not its own ancestors, so the oldest marker is
    used. It is empty for a process that this server started without one.
    """
    pid, _, caller_marker = header.partition(" ")
    markers = [caller_marker]
    for ancestor, marker in _iter_ancestors(int(pid)) if pid.isdecimal() and len(pid) < 10 else ():
        if ancestor == os.getpid():
            return markers[-1] if len(markers) > 1 else None
        markers.append(marker)
    if not any(markers):
        return None
    # An agent may start both a server and its clients, as in a test suite.
    shared = list_inherited_markers()
    return next((marker for marker in reversed(markers) if marker and marker not in shared), None)


def _iter_ancestors(pid: int) -> Iterator[tuple[int, str]]:
    with suppress(psutil.Error):
        while pid:
            process, marker = psutil.Process(pid), None
            with suppress(psutil.Error, OSError):  # another user's, such as sshd
                marker = process.environ().get(MARKER_VARIABLE)
            yield pid, _sanitize_marker(marker)
            pid = process.ppid()


def _sanitize_marker(marker: str | None) -> str:
    return "".join(filter("0123456789abcdef-".__contains__, (marker or "")[:64]))
