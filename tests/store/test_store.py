import asyncio
import dataclasses
import sqlite3
import typing
from contextlib import aclosing, closing

import pytest

from agentui.protocol.codec import decode_event
from agentui.protocol.errors import Refusal, Unwritable
from agentui.protocol.events import Delta, Envelope, Event, Message, Notice
from agentui.store import feed, records, transcripts
from agentui.store.store import Store
from agentui.system.resources import CHECKOUT


@pytest.fixture
async def store(tmp_path):
    async with Store.open(tmp_path / "test.db") as store:
        yield store


async def test_deltas_are_merged_stored_before_they_are_shown_and_then_replaced(store, tmp_path):
    async with aclosing(store.feed.subscribe(0)) as commits:
        next_commit = asyncio.ensure_future(anext(commits))
        for text in "abc":
            store.append_event(Delta(message=1, text=text))
        [entry] = await next_commit
    with closing(sqlite3.connect(tmp_path / "test.db")) as other:
        assert other.execute("SELECT data FROM drafts").fetchall() == [(entry.data,)]
    assert decode_event(entry.data).text == "abc"
    store.append_event(Message(id=1, role="assistant", text="abc"))
    await store.commit()
    assert await records.list_drafts(store.database) == []


async def test_an_unpaired_surrogate_does_not_stop_the_writer(store):
    store.append_event(Notice(conversation="c", text="é \udce9"))
    await store.commit()
    assert [event.text async for event in transcripts.iter_transcript(store.database, "c")] == [
        "é ?"
    ]


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
async def test_an_event_that_cannot_be_encoded_is_logged_and_the_rest_is_kept(store, caplog):
    store.append_event(Notice(conversation="c", text=object()))
    store.append_event(Notice(conversation="c", text="kept"))
    await asyncio.wait_for(store.commit(), 10)
    assert [event.text async for event in transcripts.iter_transcript(store.database, "c")] == [
        "kept"
    ]
    assert "Notice" in caplog.text


async def test_pages_cover_a_conversation_once(store):
    for number in range(7):
        store.append_event(Notice(conversation="c", text=str(number)))
    await store.commit()
    pages, before = [], transcripts.LATEST
    while before:
        page = await transcripts.get_page_before(store.database, "c", before, 3)
        pages.append("".join(event.text for event in page.events))
        before = page.before
    assert pages == ["456", "123", "0"]


@pytest.mark.parametrize("after", [0, 10**9])
async def test_a_client_too_far_behind_or_ahead_receives_a_reset(store, after):
    for _ in range(feed.MAX_REPLAY + 1):
        store.append_event(Notice(text=""))
    await store.commit()
    async with aclosing(store.feed.subscribe(after)) as commits:
        assert [(entry.type, entry.seq) for entry in await anext(commits)] == [("reset", store.seq)]


async def test_the_backlog_of_a_client_that_never_reads_is_bounded(store, monkeypatch):
    monkeypatch.setattr(feed, "MAX_BACKLOG", 1000)
    store.append_event(Notice(text="first"))
    await store.commit()
    async with aclosing(store.feed.subscribe(0)) as commits:
        await anext(commits)
        for _ in range(20):
            store.append_event(Notice(text="x" * 500))
            await store.commit()
        backlog = await anext(commits)
    assert backlog[0].type == "reset"
    assert len(backlog) <= 3


async def test_a_full_disk_is_reported_and_loses_nothing(store):
    async def set_max_page_count(pages):
        await store.database.write([(f"PRAGMA max_page_count = {pages}", ())])

    await set_max_page_count(1)
    store.append_event(Notice(conversation="c", text="x" * 100_000))
    with pytest.raises(Unwritable, match="full"):
        await store.commit()
    assert store.feed.head == 0
    await set_max_page_count(10_000)
    await store.commit()
    assert [
        len(event.text) async for event in transcripts.iter_transcript(store.database, "c")
    ] == [100_000]


@pytest.mark.parametrize("cause", ["newer", "not a database"])
async def test_an_unreadable_database_is_rejected_and_left_unchanged(tmp_path, cause):
    path = tmp_path / "test.db"
    if cause == "newer":
        with closing(sqlite3.connect(path)) as newer:
            newer.execute("PRAGMA user_version = 999")
    else:
        path.write_text("notes " * 100)
    before = path.read_bytes()
    with pytest.raises(Refusal, match=cause):
        async with Store.open(path):
            pass
    assert path.read_bytes() == before


@pytest.mark.parametrize("kind", typing.get_args(Event))
def test_every_event_and_field_is_documented(kind):
    fields = {field.name: field.default for field in dataclasses.fields(kind)}
    rows = (CHECKOUT / "docs/events.md").read_text().splitlines()
    row = next(row for row in rows if row.startswith(f"| `{fields['type']}` |"))
    field_names = fields.keys() - {"type", *Envelope.__slots__}
    assert {name for name in field_names if f"`{name}`" not in row} == set()
