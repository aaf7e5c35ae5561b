"""Watches directories for changes through the operating system's notifications, not polling."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

DEBOUNCE_SECONDS = 0.05  # for an editor to finish saving

_EVENT_TYPES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    # With close events, writes to a database or log that stays open cause no wakeups.
    events.FileClosedEvent if sys.platform == "linux" else events.FileModifiedEvent,
]


class Watcher(events.FileSystemEventHandler):
    """Watches the entries of each directory, non-recursively."""

    def __init__(self, is_relevant: Callable[[Path], bool] = lambda _: True) -> None:
        self._is_relevant = is_relevant
        self._loop = asyncio.get_running_loop()
        self._observer = Observer()
        self._lock = threading.Lock()
        self._closed = False
        self._watches: dict[Path, tuple[int, ObservedWatch]] = {}
        self._replaced: set[Path] = set()
        self._changed: set[Path] = set()
        self._ready = asyncio.Event()
        self._observer.start()

    async def set_directories(self, directories: Iterable[Path]) -> bool:
        """Watch exactly `directories`, or for a missing one its nearest existing ancestor.

        Returns True if a watch was added, in which case the caller must check for earlier changes.
        """
        return await asyncio.to_thread(self._update_watches, directories)

    async def wait_for_changes(self) -> set[Path]:
        """Waits for paths to be created, written, renamed or removed."""
        await self._ready.wait()
        await asyncio.sleep(DEBOUNCE_SECONDS)
        self._ready.clear()
        changed, self._changed = self._changed, set()
        return changed

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._observer.stop()
        self._observer.join()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for name in filter(None, (event.src_path, event.dest_path)):
            path = Path(os.fsdecode(name))
            watched = path in self._watches
            if watched:
                self._replaced.add(path)  # a new directory can reuse the old one's inode
            if (watched or self._is_relevant(path)) and not self._loop.is_closed():
                self._loop.call_soon_threadsafe(self._record_change, path)

    def _record_change(self, path: Path) -> None:
        self._changed.add(path)
        self._ready.set()

    def _update_watches(self, directories: Iterable[Path]) -> bool:
        with self._lock:
            if self._closed:
                return False
            requested = dict(map(_find_nearest_directory, directories))
            for directory, (inode, watch) in list(self._watches.items()):
                if requested.get(directory) != inode or directory in self._replaced:
                    self._replaced.discard(directory)
                    self._observer.unschedule(watch)
                    del self._watches[directory]
            new_directories = requested.keys() - self._watches.keys()
            for directory in new_directories:
                try:
                    watch = self._observer.schedule(self, str(directory), event_filter=_EVENT_TYPES)
                    self._watches[directory] = requested[directory], watch
                except (OSError, RuntimeError) as error:
                    logging.getLogger(__name__).warning("Cannot watch %s: %s", directory, error)
            return bool(new_directories & self._watches.keys())


def _find_nearest_directory(directory: Path) -> tuple[Path, int]:
    try:
        if directory.is_dir():
            return Path(os.path.realpath(directory)), directory.stat().st_ino
    except OSError:
        pass
    return _find_nearest_directory(directory.parent)
