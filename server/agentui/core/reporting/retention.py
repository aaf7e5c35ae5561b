"""Deletes old runs. It needs only the store, so it works with no server."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from agentui.core.catalog.trust_store import list_trusted_roots
from agentui.core.catalog.unregistered import UnregisteredProjects
from agentui.core.reporting.notifications import PendingNotification, prune_outbox
from agentui.project.files import run_logs
from agentui.protocol.errors import Refusal
from agentui.protocol.events import ProjectChanged
from agentui.protocol.responses import PruneResult
from agentui.store import pruning
from agentui.store.store import Store
from agentui.system.state_directory import SESSIONS_DIRECTORY

type PruneCallback = Callable[[float], Awaitable[None]]


@dataclass(frozen=True)
class RetentionService:
    store: Store
    reopen_lock: asyncio.Lock
    callbacks: Sequence[PruneCallback]  # of services that keep text of their own; given the cutoff

    async def prune_history(self, keep_days: int, *, dry_run: bool = False) -> PruneResult:
        return await prune_history(
            self.store, self.reopen_lock, keep_days, dry_run=dry_run, callbacks=self.callbacks
        )


async def prune_history(
    store: Store,
    reopening: asyncio.Lock,
    keep_days: int,
    *,
    dry_run: bool,
    callbacks: Sequence[PruneCallback] = (),
) -> PruneResult:
    """Code that makes an ended task active again holds the `reopening` lock."""
    database, before = store.database, time.time() - keep_days * 86400
    size = await pruning.get_database_size(database)
    async with reopening:
        await store.commit()
        runs = await pruning.find_expired_runs(database, before)
        history_files = await asyncio.to_thread(_list_history_files, database.path.parent)
        sessions = await pruning.list_sessions(database)
        sessions = [session for session in sessions if session.id in history_files]
        # A history that a turn is using cannot be deleted, so its runs wait for the next prune.
        # Nothing is awaited from here until the others are deleted, so no turn starts between.
        busy_conversations = pruning.list_busy_conversations(database)
        for session in sessions:
            for run in session.runs if session.conversation in busy_conversations else ():
                runs.pop(run, None)
        tasks = [task for family in runs.values() for task in family]
        if dry_run:
            return PruneResult(len(runs), len(tasks), 0, size)
        for session in sessions:
            if not session.runs or any(run in runs for run in session.runs):
                pruning.clear_session(store, session)
                history_files[session.id].unlink(missing_ok=True)
        if outbox := store.get_setting("outbox", list[PendingNotification]):
            store.set_setting("outbox", list(map(asdict, prune_outbox(outbox, before))))
        await _update_views(store, callbacks, before)  # or a pending write would create a log again
        projects = await pruning.list_projects(database)
        roots = {
            *list_trusted_roots(store),
            *(project.root for project in UnregisteredProjects(store).by_key.values()),
        }
        for root in roots:
            await asyncio.to_thread(run_logs.delete_run_files, root, runs, tasks)
        await pruning.delete_runs(database, runs)
    for root in roots if runs else ():
        await asyncio.to_thread(_clear_status, root)
    # Pages and `status.md` reload. It also becomes the latest event, which must be kept.
    for slug in projects if runs else ():
        store.append_event(ProjectChanged(project=slug))
    await _update_views(store, callbacks, before)
    await pruning.delete_orphans(database, before, store.feed.head)
    await pruning.reset_titles(database)
    await pruning.erase_deleted_data(database)
    left = await pruning.get_database_size(database)
    return PruneResult(len(runs), len(tasks), max(size - left, 0), left)


def _list_history_files(state_directory: Path) -> dict[str, Path]:
    """The built-in agent's histories, by session id."""
    return {file.stem: file for file in (state_directory / SESSIONS_DIRECTORY).glob("*.jsonl")}


async def _update_views(store: Store, callbacks: Sequence[PruneCallback], before: float) -> None:
    await store.commit()
    for listener in callbacks:
        await listener(before)
    await store.commit()


def _clear_status(root: Path) -> None:
    """It quotes the latest runs, and only a server that has the project writes it again."""
    with suppress(OSError, Refusal):
        if (root / run_logs.STATUS_FILE).exists():
            run_logs.write_logs_and_status(
                root, {}, "History was pruned. The server will write this file again.\n"
            )
