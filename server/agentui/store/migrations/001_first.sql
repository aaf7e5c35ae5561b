-- `data` is always JSON. The other columns repeat what is needed to find it.

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    run TEXT,
    chat TEXT,              -- the conversation, if its transcript shows this event
    place INTEGER NOT NULL, -- where it shows it: the seq at which a message began
    data TEXT NOT NULL
);
CREATE INDEX transcripts ON events (chat, place) WHERE chat IS NOT NULL;
CREATE INDEX timelines ON events (run) WHERE type IN ('task', 'question');
CREATE INDEX worktree_histories ON events (data ->> 'id') WHERE type = 'worktree';

-- The events of messages that are still streaming. With no index and a table of their own, a
-- commit of deltas touches a page or two however many agents speak.
CREATE TABLE drafts (
    seq INTEGER PRIMARY KEY,
    type TEXT NOT NULL,
    run TEXT,
    chat TEXT,
    message INTEGER NOT NULL,
    data TEXT NOT NULL
);

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    run TEXT NOT NULL,
    parent TEXT,
    position INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,
    event TEXT NOT NULL,    -- its latest event, which lists read without its long texts
    data TEXT NOT NULL
);
CREATE INDEX children ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX runs ON tasks (project, position) WHERE parent IS NULL;
CREATE INDEX unfinished ON tasks (position) WHERE unfinished;

CREATE TABLE idempotency_keys (
    key TEXT PRIMARY KEY,
    digest TEXT NOT NULL,   -- of the request
    task TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    child TEXT NOT NULL UNIQUE
);
CREATE INDEX owed ON deliveries (conversation);

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    agent TEXT NOT NULL COLLATE NOCASE,
    created REAL NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX histories ON conversations (project, agent, created);

CREATE TABLE nodes (
    project TEXT NOT NULL,
    agent TEXT NOT NULL COLLATE NOCASE,
    data TEXT NOT NULL,
    PRIMARY KEY (project, agent)
) WITHOUT ROWID;

CREATE TABLE memories (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    folded TEXT NOT NULL,   -- its text, for searching and for keeping one of each
    data TEXT NOT NULL,
    UNIQUE (project, folded)
);
CREATE INDEX latest_memories ON memories (project, id);

CREATE TABLE worktrees (id TEXT PRIMARY KEY, data TEXT NOT NULL);

CREATE TABLE open_questions (id TEXT PRIMARY KEY, data TEXT NOT NULL);

CREATE TABLE schedules (id TEXT PRIMARY KEY, created REAL NOT NULL, data TEXT NOT NULL);

CREATE TABLE schedule_runs (
    id TEXT PRIMARY KEY,
    schedule TEXT NOT NULL,
    at REAL NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX schedule_histories ON schedule_runs (schedule, at);

CREATE TABLE settings (key TEXT PRIMARY KEY, data TEXT NOT NULL);

CREATE TABLE usage (
    day TEXT NOT NULL,
    project TEXT NOT NULL,
    agent TEXT NOT NULL COLLATE NOCASE,
    engine TEXT NOT NULL,
    turns INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cost REAL,
    PRIMARY KEY (day, project, agent, engine)
) WITHOUT ROWID;

CREATE TABLE tool_usage (
    project TEXT NOT NULL,
    agent TEXT NOT NULL COLLATE NOCASE,
    day TEXT NOT NULL,
    tool TEXT NOT NULL,
    calls INTEGER NOT NULL,
    seconds REAL NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (project, agent, day, tool)
) WITHOUT ROWID;

CREATE VIEW spoken AS
SELECT seq, json_extract(data, '$.text') AS text FROM events
WHERE type = 'message' AND json_extract(data, '$.role') IN ('user', 'assistant');

CREATE VIRTUAL TABLE words USING fts5 (
    text, content = 'spoken', content_rowid = 'seq', tokenize = 'unicode61 remove_diacritics 2'
);

CREATE TRIGGER index_words AFTER INSERT ON events WHEN new.type = 'message' BEGIN
    INSERT INTO words (rowid, text) SELECT seq, text FROM spoken WHERE seq = new.seq;
END;
