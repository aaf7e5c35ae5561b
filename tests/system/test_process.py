import asyncio
import signal
import sys

import psutil
import pytest

from agentui.system.process import STDERR_TAIL, Process, capture_output
from tests.support.processes import async_wait_until, list_processes_in


class Child:
    def __init__(self):
        self.output = bytearray()
        self.exit = asyncio.get_running_loop().create_future()
        self.process = Process(self.output.extend, self.exit.set_result)


@pytest.fixture
async def start_python(tmp_path):
    children = []

    async def start(code):
        child = Child()
        await child.process.start([sys.executable, "-uISc", code], tmp_path, {})
        children.append(child)
        return child

    yield start
    for child in children:
        await child.process.stop()


async def test_stdout_is_its_raw_controlling_terminal_and_stdin_a_pipe(start_python):
    child = await start_python("import os; print(os.tcgetpgrp(1) == os.getpid(), os.isatty(0))")
    assert await child.exit == 0
    assert child.output == b"True False\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT, signal.SIGHUP])
async def test_a_child_does_not_inherit_an_ignored_signal(start_python, number):
    previous_handler = signal.signal(number, signal.SIG_IGN)
    try:
        child = await start_python(
            f"import signal; print(signal.getsignal({number}) == signal.SIG_IGN)"
        )
    finally:
        signal.signal(number, previous_handler)
    assert (await child.exit, child.output) == (0, b"False\n")


async def test_large_concurrent_input_and_output_are_not_truncated(start_python):
    child = await start_python(
        "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, open(1, 'wb'))"
    )
    data = bytes(range(256)) * 8000
    child.process.write(data)
    child.process.close_input()
    await child.exit
    assert child.output == data


async def test_stderr_is_drained_and_its_tail_is_kept(start_python):
    child = await start_python("import sys; sys.exit('x' * 1_000_000 + 'the cause')")
    assert await child.exit == 1
    assert child.process.stderr.endswith("the cause") and len(child.process.stderr) <= STDERR_TAIL
    child.process.write(b"too late")


async def test_stop_sends_sigterm_and_then_sigkill(start_python):
    code = "import signal, time; signal.signal(15, lambda *_: print('no')); print(); time.sleep(99)"
    child = await start_python(code)
    await async_wait_until(lambda: child.output)
    await child.process.stop(grace=0.5)
    assert child.exit.result() == -signal.SIGKILL and b"no" in child.output


async def test_an_orphan_neither_hides_the_exit_nor_survives_stop(start_python, tmp_path):
    child = await start_python(
        "import subprocess as s; s.Popen(['sleep', '99'], start_new_session=True)"
    )
    assert await child.exit == 0
    assert list_processes_in(tmp_path)
    await child.process.stop()
    assert not list_processes_in(tmp_path)


async def test_a_child_with_no_environment_does_not_survive_stop(start_python, tmp_path):
    code = "import subprocess as s; s.run(['sleep', '99'], start_new_session=True, env={})"
    child = await start_python(code)
    await async_wait_until(
        lambda: any(process.name() == "sleep" for process in list_processes_in(tmp_path))
    )
    await child.process.stop()
    assert not list_processes_in(tmp_path)


async def test_no_descriptor_is_left_open_whether_or_not_it_starts(tmp_path):
    before = psutil.Process().num_fds()
    assert await capture_output(["/bin/cat"], {}, stdin=b"hello") == (0, "hello")
    for argv, cwd in [(["/nowhere"], "."), (["/bin/cat"], "gone"), (["/bin/cat", "\0"], ".")]:
        with pytest.raises(OSError):
            await Child().process.start(argv, tmp_path / cwd, {})
    with pytest.raises(TimeoutError):
        await capture_output(["/bin/sleep", "99"], {}, timeout=0.01)
    await async_wait_until(lambda: psutil.Process().num_fds() <= before, seconds=5)


async def test_a_failure_between_the_fork_and_the_exec_leaves_no_copy_of_the_server():
    code, _ = await capture_output(["/bin/true"], {"NO=NAME": "x"}, timeout=10)
    assert code == 127
