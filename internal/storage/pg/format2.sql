-- Format 2 has new kinds of event, names and labels that change, a feed, a search index and the keys of commands.

-- A runtime checks the format only when it starts, so one that was paused or cut off during an
-- upgrade would come back. Each connection says which format it writes; those of format 1 do not.
-- With no lease and no hold, a runtime cannot append, claim or delete, so those need no trigger.
CREATE FUNCTION refuse_older() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    stored integer := (SELECT version FROM agentruntime.format);
    known  integer := coalesce(nullif(current_setting('agentruntime.format', true), ''), '1');
BEGIN
    IF known < stored THEN
        RAISE 'the database has a newer format: it is format %, and this version reads up to %; stop this runtime, and upgrade agentruntime',
            stored, known;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER refuse_older BEFORE INSERT ON nodes EXECUTE FUNCTION refuse_older();
CREATE TRIGGER refuse_older BEFORE INSERT ON holder EXECUTE FUNCTION refuse_older();
CREATE TRIGGER refuse_older BEFORE UPDATE OF node ON sessions EXECUTE FUNCTION refuse_older();

-- The triggers come first, so that nodes is locked before sessions, as by an older node that is joining.

-- A digest of what the feed follows in a session.
ALTER TABLE sessions ADD mark bigint;

-- A session's state is one more of its labels, a single byte, so a list can walk whichever is rarer.
-- States come and go, and a list steps over the old ones until they are vacuumed.
ALTER TABLE labels SET (autovacuum_vacuum_scale_factor = 0.01);

CREATE TABLE pins (
    key   bytea PRIMARY KEY,
    value bytea NOT NULL
);

-- The imports in progress. Their events and keys are stored under a number that no session has yet.
CREATE TABLE drafts (
    id       text COLLATE "C" PRIMARY KEY,
    session  bigint NOT NULL,
    writer   text COLLATE "C",
    last_seq bigint NOT NULL,
    expires  timestamptz NOT NULL
);

-- A commit only leaves its changes in arrivals. They get their numbers later, when they move to changes.
CREATE TABLE arrivals (
    num          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind         smallint NOT NULL,
    id           text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    state        smallint NOT NULL,
    identity     bytea NOT NULL,
    old_identity bytea
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE TABLE changes (LIKE arrivals, PRIMARY KEY (num));
CREATE TABLE feed (
    id     text NOT NULL,
    newest bigint NOT NULL
);
INSERT INTO feed VALUES (left(md5(random()::text || clock_timestamp()::text), 12), 0);

-- A commit with something to search only leaves a row in unsearched.
CREATE TABLE unsearched (
    session  bigint NOT NULL,
    last_seq bigint NOT NULL,
    PRIMARY KEY (session, last_seq)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
INSERT INTO unsearched SELECT num, last_seq FROM sessions;

-- How far each log is indexed. Whoever changes a session's texts holds its row here.
CREATE TABLE searched (
    session bigint PRIMARY KEY,
    through bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
INSERT INTO searched (session) SELECT num FROM sessions;

-- A text is a message or a reply, in the events from seq to last. Its time is in microseconds, and its words are hashes.
CREATE TABLE texts (
    session bigint NOT NULL,
    seq     bigint NOT NULL,
    last    bigint NOT NULL,
    time    bigint NOT NULL,
    words   bigint[] NOT NULL,
    PRIMARY KEY (session, seq)
);
-- A GIN index would have to find every match of a common word to give the newest.
CREATE TABLE words (
    word    bigint NOT NULL,
    time    bigint NOT NULL,
    session bigint NOT NULL,
    seq     bigint NOT NULL,
    PRIMARY KEY (word, time, session, seq)
);
