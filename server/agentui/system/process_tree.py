"""Finds and kills all descendants of a process.

A process group is not enough, since the CLIs start each tool in its own session. Nor is the process
tree, which loses a tool whose parent has exited. So every descendant also inherits a marker.
"""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import psutil

from agentui.system.process_ancestry import MARKER_VARIABLE

_KILL_TIMEOUT = 2.0  # seconds, for a process that the kernel cannot kill at once


class _ProcessTable:
    """The machine's processes. A scan is slow, so concurrent callers share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scanned_at = float("-inf")
        self._groups: dict[int | str | None, list[psutil.Process]] = {}

    def scan_after(self, timestamp: float) -> dict[int | str | None, list[psutil.Process]]:
        """Return a scan that began after `timestamp`, keyed by parent pid and by marker."""
        with self._lock:
            if self._scanned_at <= timestamp:
                self._scanned_at, self._groups = time.monotonic(), defaultdict(list)
                for pid in psutil.pids():
                    with suppress(psutil.Error, OSError):
                        process = psutil.Process(pid)
                        self._groups[process.ppid()].append(process)
                        self._groups[process.environ().get(MARKER_VARIABLE)].append(process)
            return self._groups


_process_table = _ProcessTable()


def create_marker() -> str:
    """Return a new marker. Its processes are killed when this server exits, even on SIGKILL."""
    return f"{_start_reaper()}{secrets.token_hex(8)}"


@cache
def _start_reaper() -> str:
    """Start the reaper, once, and return the prefix of the markers that it kills.

    Some CLIs leave their tools running when they lose their terminal. So a shell waits on a pipe
    that only this process holds open, and then runs this file.
    """
    prefix, (read_end, _write_end) = f"{secrets.token_hex(8)}-", os.pipe()
    script = 'exec 3<&0; (read -r line <&3; exec "$@") &'
    subprocess.run(
        ["/bin/sh", "-c", script, "agentui-sweeper", sys.executable, "-P", __file__, prefix],
        stdin=read_end,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    os.close(read_end)
    return prefix


async def _reap_processes(prefix: str) -> None:
    await asyncio.sleep(0.5)  # for the CLIs to save their sessions
    markers = [
        marker
        for marker in _process_table.scan_after(time.monotonic())
        if str(marker).startswith(prefix)
    ]
    await asyncio.gather(*(kill_descendants((), str(marker)) for marker in markers))


async def find_descendants(marker: str, parent: int | None = None) -> set[psutil.Process]:
    """Return the processes with `marker` or `parent`, and their descendants, marked or not."""
    groups = await asyncio.to_thread(_process_table.scan_after, time.monotonic())
    descendants: set[psutil.Process] = set()
    generation = {*groups.get(marker, ()), *(groups.get(parent, ()) if parent else ())}
    while generation:
        descendants |= generation
        generation = {
            child for process in generation for child in groups.get(process.pid, ())
        } - descendants
    return descendants


async def has_suspended(marker: str) -> bool:
    """Return whether a signal such as SIGSTOP has suspended any process under `marker`."""
    for process in await find_descendants(marker):
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED:
                return True
    return False


async def kill_descendants(processes: Iterable[psutil.Process], marker: str) -> None:
    """Kill `processes` and everything under `marker`, including what they fork meanwhile."""
    deadline = time.monotonic() + _KILL_TIMEOUT
    while time.monotonic() < deadline:
        processes = [
            process
            for process in {*processes, *await find_descendants(marker)}
            if _is_alive(process)
        ]
        if not processes:
            return
        for process in processes:
            with suppress(psutil.Error):  # psutil raises if the pid has been reused
                process.send_signal(signal.SIGKILL)
        await asyncio.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    asyncio.run(_reap_processes(sys.argv[1]))
