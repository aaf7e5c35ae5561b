"""A typed list of callbacks. `app.py` connects them, so their order is written in one place."""

from collections.abc import Callable


class Signal[*Arguments]:
    """Callbacks run synchronously and in connection order, so their changes join one commit."""

    def __init__(self) -> None:
        self._callbacks: list[Callable[[*Arguments], object]] = []

    def connect(self, callback: Callable[[*Arguments], object]) -> None:
        self._callbacks.append(callback)

    def emit(self, *arguments: *Arguments) -> None:
        for callback in self._callbacks:
            callback(*arguments)
