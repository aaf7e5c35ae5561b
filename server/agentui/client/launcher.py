"""Finds the running server, or starts one in the background."""

import sys
import time
lazy import subprocess

from agentui.protocol.errors import Refusal
from agentui.system.state_directory import ServerAddress, StateDirectory

SERVER_START_TIMEOUT = 60.0  # seconds for a server to start, or for a stopping one to exit
POLL_INTERVAL = 0.02  # seconds


class Unreachable(Refusal):
    """The server did not start, or the connection to it was lost."""


def find_or_start_server(home: StateDirectory) -> ServerAddress:
    deadline = time.monotonic() + SERVER_START_TIMEOUT
    while not (address := home.find_running_server()):
        if time.monotonic() > deadline:
            raise Unreachable(
                f"The server for {home.path} has not started in {SERVER_START_TIMEOUT:g} s."
            )
        if home.is_locked():  # another server is starting
            time.sleep(POLL_INTERVAL)
        else:
            _start_server(home)
    return address


def wait_for_server_exit(home: StateDirectory, address: ServerAddress) -> None:
    deadline = time.monotonic() + SERVER_START_TIMEOUT
    while home.find_running_server() == address and time.monotonic() < deadline:
        time.sleep(POLL_INTERVAL)


def _start_server(home: StateDirectory) -> None:
    """Return once the server is running, or another server has locked `home` first."""
    log_path = home.path / "server.log"
    # -P keeps a project's files off the import path.
    program = [sys.executable, "-P", "-c", "from agentui.cli.main import main; main()"]
    with log_path.open("ab") as log_file:
        log_offset = log_file.tell()
        server = subprocess.Popen(
            [*program, "serve", "--background", "--port", "0", "--no-browser"],
            cwd=home.path,
            env=home.build_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log_file,
            start_new_session=True,
        )
    assert server.stdout
    with server.stdout:
        if not server.stdout.readline() and server.wait():
            output = log_path.read_bytes()[log_offset:].decode(errors="replace").strip()
            raise Unreachable(f"The server did not start. {output.removeprefix('Error: ')}")
