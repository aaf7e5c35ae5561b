"""Moves this process and its children to a network namespace that has only loopback."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def allowed() -> bool:
    """Probes in a subprocess, since entering a namespace can fail halfway and is irreversible."""
    return subprocess.run([sys.executable, "-IS", __file__], capture_output=True).returncode == 0


def isolate() -> bool:
    """Returns whether the namespace was entered. Call it before any thread starts."""
    if is_allowed := allowed():
        _enter_namespace()
    return is_allowed


def _enter_namespace() -> None:
    uid, gid = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET | (_CLONE_NEWUSER if uid else 0)):
        raise OSError(ctypes.get_errno(), "unshare")
    if uid:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    with socket.socket() as control_socket:
        fcntl.ioctl(control_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


if __name__ == "__main__":
    _enter_namespace()
