"""Keep a process's events in order while a handler waits for blocking work in a thread."""

import asyncio
from collections import deque
from collections.abc import Callable


class EventSequencer:
    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._handlers: deque[Callable[[], None]] = deque()
        self._is_paused = False

    def submit(self, handler: Callable[[], None]) -> None:
        """Call `handler` now or, during `run_in_thread`, after those submitted before it."""
        self._handlers.append(handler)
        self._drain()

    def run_in_thread[T](self, compute: Callable[[], T], callback: Callable[[T], None]) -> None:
        """Pause until `compute` has returned and `callback` has handled its result on the loop.

        Call it from a handler, at most once.
        """

        def resume(future: asyncio.Future[T]) -> None:
            self._is_paused = False
            self._handlers.appendleft(lambda: callback(future.result()))
            self._drain()

        self._is_paused = True
        asyncio.get_running_loop().run_in_executor(None, compute).add_done_callback(resume)

    def _drain(self) -> None:
        while self._handlers and not self._is_paused:
            try:
                self._handlers.popleft()()
            except Exception as error:
                self._on_error(error)
