"""The usage windows that each engine last reported for its subscription."""

import time
from dataclasses import asdict

from agentui.protocol.events import Limits
from agentui.store.store import Store
from agentui.system.callbacks import Signal


class UsageLimits:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.changed = Signal[()]()

    def record_limits(self, limits: Limits) -> None:
        """Merge `limits` into the engine's stored windows, and publish them if they changed."""
        by_engine = self._load_limits()
        previous = by_engine[limits.engine].windows if limits.engine in by_engine else []
        windows = {window.minutes: window for window in previous}
        merged = windows | {window.minutes: window for window in limits.windows}
        if merged != windows:
            limits.windows = [merged[minutes] for minutes in sorted(merged)]
            self._store.append_event(limits)
            self._save_limits(by_engine | {limits.engine: limits})
            self.changed.emit()

    def list_limits(self) -> list[Limits]:
        return list(self._load_limits().values())

    def handle_clock_jump(self, seconds: float) -> None:
        """A window with no reset time is counted from `at`, which must not be in the future."""
        if seconds < 0:
            by_engine = self._load_limits()
            for limits in by_engine.values():
                limits.at = min(limits.at, time.time())
            self._save_limits(by_engine)

    def _load_limits(self) -> dict[str, Limits]:
        return self._store.get_setting("limits", dict[str, Limits]) or {}

    def _save_limits(self, by_engine: dict[str, Limits]) -> None:
        data = {engine: asdict(limits) for engine, limits in by_engine.items()}
        self._store.set_setting("limits", data)
