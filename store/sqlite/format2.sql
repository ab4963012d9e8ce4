-- Format 2 also has new kinds of event. Its number keeps out the versions that would pass over
-- those, and so over a session's rules and questions.

-- The upgrade fills in state, mark and shelf from the entries. The shelf is the state as it is indexed.
-- A running session stays on the shelf of the ready ones, so that a turn rewrites no index.
ALTER TABLE sessions ADD COLUMN state INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN mark INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN shelf INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_on_shelf ON sessions (shelf, name);
ALTER TABLE labels ADD COLUMN shelf INTEGER NOT NULL DEFAULT 0;
CREATE INDEX labels_on_shelf ON labels (key, value, shelf, name);

CREATE TABLE command_keys (
    session INTEGER NOT NULL,
    key     TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    PRIMARY KEY (session, key)
) STRICT, WITHOUT ROWID;

-- A pin outlives its session, so it has only a hash of its key.
CREATE TABLE pins (
    key   BLOB PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- A row of events that is over 1 MiB has no data of its own, but pieces.
CREATE TABLE pieces (
    session   INTEGER NOT NULL,
    first_seq INTEGER NOT NULL,
    place     INTEGER NOT NULL,
    data      BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX pieces_in_order ON pieces (session, first_seq, place);

-- The imports in progress. Their events and keys are stored under a number that no session has yet.
CREATE TABLE drafts (
    id       TEXT PRIMARY KEY,
    session  INTEGER NOT NULL,
    last_seq INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The feed. A cursor is a row's number and its random tag, so it fits no other database, nor this one
-- after a backup was restored. The first row is no change: it is the oldest place that a cursor may name.
-- Nor is any other row that has no kind: its number is a draft's.
CREATE TABLE changes (
    num        INTEGER PRIMARY KEY,
    tag        INTEGER NOT NULL,
    time       INTEGER,
    kind       INTEGER,
    session    INTEGER,
    id         TEXT,
    name       TEXT,
    state      INTEGER,
    labels     TEXT, -- a JSON object
    old_labels TEXT  -- null unless it changed them
) STRICT;
INSERT INTO changes (num, tag) SELECT coalesce(max(num), 0), random() FROM sessions;

-- An unread session may have text after event number indexed that the search index lacks.
ALTER TABLE sessions ADD COLUMN unread INTEGER NOT NULL DEFAULT 1;
ALTER TABLE sessions ADD COLUMN indexed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_unread ON sessions (num) WHERE unread;

-- A short Info is here, and saves its commit a page. While this is null, the session's Info is in entries.
ALTER TABLE sessions ADD COLUMN info BLOB;

-- The messages and replies. Their ids are in the order of their times, and their text is only in the log.
CREATE TABLE passages (
    id       INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    last_seq INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX passages_in_order ON passages (session, seq);

-- The terms of each passage, by its id. Small pages make it cheap to skip through a common word.
CREATE VIRTUAL TABLE passage_index USING fts5 (terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
INSERT INTO passage_index (passage_index, rank) VALUES ('pgsz', 500);

-- The deleted sessions that may still have text in the files.
CREATE TABLE erasures (
    num     INTEGER PRIMARY KEY,
    session INTEGER NOT NULL
) STRICT;
