-- The row that every commit rewrites, so it holds nothing large.
CREATE TABLE sessions (
    num            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    name           TEXT NOT NULL UNIQUE,
    epoch          INTEGER NOT NULL, -- the bits of an unsigned number
    last_seq       INTEGER NOT NULL,
    update_seconds INTEGER,
    update_nanos   INTEGER NOT NULL,
    unfinished     INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_unfinished ON sessions (name) WHERE unfinished;

CREATE TABLE entries (
    session  INTEGER PRIMARY KEY,
    identity BLOB NOT NULL,
    info     BLOB NOT NULL
) STRICT;

CREATE TABLE checkpoints (
    session INTEGER PRIMARY KEY,
    data    BLOB NOT NULL
) STRICT;

-- Keyed by the session's name, so that those with one label are in the order of a list.
CREATE TABLE labels (
    key   TEXT NOT NULL,
    value TEXT NOT NULL,
    name  TEXT NOT NULL,
    PRIMARY KEY (key, value, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX labels_of_session ON labels (name);

CREATE TABLE prompt_keys (
    session INTEGER NOT NULL,
    key     TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    PRIMARY KEY (session, key)
) STRICT, WITHOUT ROWID;

-- With a rowid, the rows of all sessions in a commit go on the same last pages.
CREATE TABLE events (
    session   INTEGER NOT NULL,
    first_seq INTEGER NOT NULL,
    data      BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX events_in_order ON events (session, first_seq);
