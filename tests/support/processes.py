"""Lists and waits for the processes that a test has started."""

import asyncio
from contextlib import suppress
from pathlib import Path

import psutil


def list_processes_in(directory):
    """The live processes whose working directory is `directory`, or under it."""
    processes = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(directory.resolve()):
                processes.append(process)
    return processes


async def async_wait_until(condition, seconds=90):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value
