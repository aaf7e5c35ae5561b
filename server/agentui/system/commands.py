"""Runs shell commands: `setup`, `check`, a schedule's precondition and the Bash tool."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agentui.system.process import Process

SH = ("/bin/sh",)
MAX_OUTPUT = 100_000  # bytes kept from each end

# Its stdout is a terminal so that it exits with the server, but it must not expect a user.
_NON_INTERACTIVE = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "CI": "true",
}


@dataclass(frozen=True, kw_only=True)
class CommandResult:
    """Exactly one of `exit_code`, `timed_out_after` and `start_error` is set."""

    output: str = ""  # stdout and stderr
    exit_code: int | None = None  # negative for a signal
    timed_out_after: float | None = None  # seconds
    start_error: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0

    def describe_failure(self) -> str:
        if self.timed_out_after is not None:
            return f"It was stopped after {self.timed_out_after:g} s."
        return self.start_error or f"Exit code {self.exit_code}."

    def format_output(self) -> str:
        """Return `output`, followed by the cause of a failure."""
        if self.succeeded:
            return self.output
        return f"{self.output}\n{self.describe_failure()}".lstrip()


class CommandRunner(Protocol):
    async def run_command(self, command: str, cwd: Path, timeout: float) -> CommandResult:
        """Cancelling this ends every process that `command` started."""


@dataclass(frozen=True)
class LocalCommandRunner:
    environ: Mapping[str, str]
    shell: Sequence[str] = SH

    async def run_command(self, command: str, cwd: Path, timeout: float) -> CommandResult:
        output = bytearray()

        def append_output(data: bytes) -> None:
            output.extend(data)
            if len(output) > 4 * MAX_OUTPUT:
                del output[MAX_OUTPUT:-MAX_OUTPUT]

        exit_code: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        process = Process(append_output, exit_code.set_result)
        argv = [*self.shell, "-c", f"exec 2>&1\n{command}"]
        start = asyncio.create_task(process.start(argv, cwd, {**self.environ, **_NON_INTERACTIVE}))
        try:
            await asyncio.shield(start)
            process.close_input()
            exited, _ = await asyncio.wait([exit_code], timeout=timeout)
        except OSError as error:
            return CommandResult(start_error=f"It could not be started in {cwd}: {error.strerror}.")
        finally:
            await asyncio.wait([start])
            if process.started:
                await process.stop()
        text = output.decode(errors="replace").rstrip()
        if not exited:
            return CommandResult(output=text, timed_out_after=timeout)
        return CommandResult(output=text, exit_code=exit_code.result())
