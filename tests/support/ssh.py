"""A real sshd on loopback, with keys and settings of its own, and tunnels through it."""

import getpass
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.tools import require_program
from tests.support.waiting import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _run_listener(command, port, log):
    def is_listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with log.open("a") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            wait_until(is_listening, explain=log.read_text)
            yield
        finally:
            process.kill()


@contextmanager
def sshd(directory):
    """Yields `tunnel(local, remote)`, a context manager that kills the tunnel on exit."""
    ssh, port = require_program("ssh"), free_port()
    directory.mkdir()
    for key in ("host", "user"):
        keygen_command = [
            ssh.with_name("ssh-keygen"),
            "-q",
            "-t",
            "ed25519",
            "-N",
            "",
            "-f",
            directory / key,
        ]
        subprocess.run(keygen_command, check=True)
    (directory / "known").write_text(f"[127.0.0.1]:{port} {(directory / 'host.pub').read_text()}")
    (directory / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {directory}/host
        AuthorizedKeysFile {directory}/user.pub
        AuthenticationMethods publickey
        AllowTcpForwarding local
        PermitOpen 127.0.0.1:*
        MaxSessions 0
        StrictModes no
        PidFile none
    """)
    (directory / "ssh_config").write_text(f"""
        Host server
        HostName 127.0.0.1
        Port {port}
        User {getpass.getuser()}
        IdentityFile {directory}/user
        IdentityAgent none
        UserKnownHostsFile {directory}/known
        BatchMode yes
        ExitOnForwardFailure yes
    """)
    if os.geteuid() == 0 and Path("/run").is_dir():  # as root, sshd needs this directory
        Path("/run/sshd").mkdir(0o755, exist_ok=True)  # normally its systemd unit creates it

    def tunnel(local, remote):
        forward_options = ["-N", "-L", f"{local}:127.0.0.1:{remote}"]
        command = [ssh, "-F", directory / "ssh_config", *forward_options, "server"]
        return _run_listener(command, local, directory / "log")

    with _run_listener(
        [require_program("sshd"), "-De", "-f", directory / "sshd_config"], port, directory / "log"
    ):
        yield tunnel
