"""A prune rewrites the database file only if it has deleted text to erase."""

import pytest

from agentui.protocol.errors import Unwritable
from agentui.store import pruning
from tests.core.reporting.test_pruned_text import SUFFIX, WORD, find_files


async def count_rewrites(team):
    """VACUUM increments the schema version."""
    [(version,)] = await team.app.store.database.fetch_rows("PRAGMA schema_version")
    return version


async def complete_run(team, text):
    team.submit_task("BOSS", text)
    await team.complete_turn("BOSS", text)


async def test_only_the_first_prune_that_deletes_nothing_rewrites_the_file(team):
    await complete_run(team, "Recent")
    initial_count = await count_rewrites(team)
    for _ in range(2):
        assert (await team.app.retention.prune_history(30)).runs == 0
        assert await count_rewrites(team) == initial_count + 1
        await complete_run(team, "Recent")
        await team.restart()


async def test_a_prune_finishes_the_erasure_that_the_previous_one_failed(team, monkeypatch):
    async def fail_erasure(database):
        raise Unwritable("The disk is full.")

    await team.app.retention.prune_history(30)
    await complete_run(team, WORD)
    with monkeypatch.context() as patch, pytest.raises(Unwritable):
        patch.setattr(pruning, "erase_deleted_data", fail_erasure)
        await team.app.retention.prune_history(0)
    await team.restart()
    initial_count = await count_rewrites(team)
    assert (await team.app.retention.prune_history(30)).runs == 0
    assert await count_rewrites(team) == initial_count + 1
    assert find_files(team.directory, SUFFIX) == []
