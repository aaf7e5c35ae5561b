"""A long-lived child process that exits with the server and delivers output by callback.

Its stdout is a raw PTY that is also its controlling terminal, so that the kernel sends it SIGHUP
when the server exits for any reason. Its stdin is a pipe, since the CLIs reject a terminal there.
"""

import asyncio
import errno
import os
import signal
import threading
import traceback
import tty
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ptyprocess import PtyProcess

from agentui.system import process_tree
from agentui.system.process_ancestry import MARKER_VARIABLE

STDERR_TAIL = 4000
_READ_SIZE = 8192  # more than a PTY returns in one read
_MAX_DRAIN_READS = 256  # drains any pipe or PTY, yet ends even if an orphan keeps writing
_FORK_LOCK = threading.Lock()  # filelock rejects a fork while another thread is forking


class Process:
    """`on_exit` receives the exit code, or the negated signal, after the last `on_output`."""

    _child: PtyProcess
    _stdin: asyncio.WriteTransport
    _stderr: int

    def __init__(self, on_output: Callable[[bytes], None], on_exit: Callable[[int], None]) -> None:
        self._on_output = on_output
        self._on_exit = on_exit
        self._loop = asyncio.get_running_loop()
        self._exited = asyncio.Event()
        self.marker = process_tree.create_marker()
        self._stderr_tail = b""
        self.started = False

    @property
    def pid(self) -> int:
        return int(self._child.pid)

    @property
    def stderr(self) -> str:
        """The last `STDERR_TAIL` bytes of its stderr."""
        return self._stderr_tail.decode(errors="replace").strip()

    async def start(self, argv: Sequence[str], cwd: Path, environ: Mapping[str, str]) -> None:
        """Start the process, or raise OSError. Do not cancel this call: await it, then `stop`."""
        environ = {**environ, MARKER_VARIABLE: self.marker}
        if any(b"\0" in os.fsencode(text) for text in (*argv, *environ.values())):
            raise OSError(errno.EINVAL, "An argument holds a null character")
        child_stdin, stdin = os.pipe()
        self._stderr, child_stderr = os.pipe()
        self._stdin, _ = await self._loop.connect_write_pipe(
            asyncio.Protocol, os.fdopen(stdin, "wb", buffering=0)
        )
        try:
            self._child = await asyncio.to_thread(
                _spawn, argv, cwd, environ, child_stdin, child_stderr
            )
        except OSError:
            self._stdin.close()
            os.close(self._stderr)
            raise
        self.started = True
        for descriptor, read in self._list_streams():
            os.set_blocking(descriptor, False)
            self._loop.add_reader(descriptor, read)
        # EOF does not signal its exit, since a tool may have inherited the terminal.
        threading.Thread(target=self._wait_for_exit, name=f"wait-{self.pid}", daemon=True).start()

    def write(self, data: bytes) -> None:
        """Write to stdin without blocking. `data` is dropped if the process has exited."""
        if not self._stdin.is_closing():
            self._stdin.write(data)

    def close_input(self) -> None:
        self._stdin.close()

    async def stop(self, grace: float = 1.0) -> None:
        """Send SIGTERM, and after `grace` seconds SIGKILL the process and all its descendants."""
        descendants = (
            set()
            if self._exited.is_set()
            else await process_tree.find_descendants(self.marker, self.pid)
        )
        self._send_signal(signal.SIGTERM)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), grace)
        self._send_signal(signal.SIGKILL)
        await process_tree.kill_descendants(descendants, self.marker)
        await self._exited.wait()

    def _send_signal(self, number: signal.Signals) -> None:
        if not self._child.terminated:  # otherwise its pid may have been reused
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _list_streams(self) -> list[tuple[int, Callable[[], bool]]]:
        return [(self._child.fd, self._read_output), (self._stderr, self._read_stderr)]

    def _read(self, descriptor: int) -> bytes:
        try:
            data = os.read(descriptor, _READ_SIZE)
        except BlockingIOError:
            return b""
        except OSError:  # on Linux a PTY ends with EIO
            data = b""
        if not data:
            self._loop.remove_reader(descriptor)
        return data

    def _read_output(self) -> bool:
        if data := self._read(self._child.fd):
            self._on_output(data)
        return bool(data)

    def _read_stderr(self) -> bool:
        data = self._read(self._stderr)
        self._stderr_tail = (self._stderr_tail + data)[-STDERR_TAIL:]
        return bool(data)

    def _wait_for_exit(self) -> None:
        self._child.wait()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._handle_exit)

    def _handle_exit(self) -> None:
        for descriptor, read in self._list_streams():
            for _ in range(_MAX_DRAIN_READS):
                if not read():
                    break
            self._loop.remove_reader(descriptor)
        if not self._stdin.is_closing():
            self._stdin.abort()
        os.close(self._stderr)
        self._child.close()
        self._exited.set()
        self._on_exit(self._child.exitstatus or -(self._child.signalstatus or 0))


def _spawn(
    argv: Sequence[str], cwd: Path, environ: Mapping[str, str], stdin: int, stderr: int
) -> PtyProcess:
    """Blocks for the fork, for the closing of every possible descriptor, and for the exec."""

    def prepare_child() -> None:
        os.chdir(cwd)  # ptyprocess does not catch a failure of its own `cwd`
        os.dup2(stdin, 0)
        os.dup2(stderr, 2)
        tty.setraw(1)
        # An ignored signal stays ignored across exec. Python ignores SIGPIPE, `nohup` SIGHUP, and a
        # script's background job SIGINT and SIGQUIT.
        for number in (signal.SIGPIPE, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)

    server_pid = os.getpid()
    try:
        with _FORK_LOCK:
            child = PtyProcess.spawn(
                list(argv), env=environ, pass_fds=(stdin, stderr), preexec_fn=prepare_child
            )
    except OSError as error:
        # The frames refer to the failed child, whose finaliser sleeps; run it in this thread.
        traceback.clear_frames(error.__traceback__)
        raise
    finally:
        # An error before the exec, as when the server dies just then, escapes ptyprocess in the
        # child, which would keep running as a copy of the server and hold its port.
        if os.getpid() != server_pid:
            os._exit(127)
        os.close(stdin)
        os.close(stderr)
    child.delayafterclose = 0
    os.set_inheritable(child.fd, False)
    return child


async def capture_output(
    argv: Sequence[str], environ: Mapping[str, str], stdin: bytes = b"", timeout: float = 20.0
) -> tuple[int, str]:
    """Run a short command outside any project, and return its exit code and stdout.

    Raises OSError, including TimeoutError.
    """
    output: list[bytes] = []
    exited = asyncio.get_running_loop().create_future()
    process = Process(output.append, exited.set_result)
    start_task = asyncio.create_task(process.start(argv, Path("/"), environ))
    try:
        await asyncio.shield(start_task)
        process.write(stdin)
        process.close_input()
        if not (await asyncio.wait([exited], timeout=timeout))[0]:
            raise TimeoutError(errno.ETIMEDOUT, f"No answer in {timeout:g} s")
    finally:
        await start_task
        await process.stop()
    return exited.result(), b"".join(output).decode(errors="replace")
