CREATE TABLE format (version integer NOT NULL);
INSERT INTO format VALUES (0);

-- One row for each incarnation of a cluster's node. A number is never given out twice, so to
-- delete a row disowns the node's sessions for good.
CREATE TABLE nodes (
    num      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id       text COLLATE "C" NOT NULL UNIQUE,
    name     text COLLATE "C" NOT NULL UNIQUE,
    joined   timestamptz NOT NULL,
    expires  timestamptz NOT NULL,
    draining boolean NOT NULL,
    offer    bytea
);
CREATE VIEW live_nodes AS SELECT * FROM nodes WHERE expires > clock_timestamp();

-- What nodes show each other, to prove that they can read this database.
CREATE TABLE secret (
    one    boolean PRIMARY KEY DEFAULT true CHECK (one),
    secret text NOT NULL
);

-- The runtime that has the database to itself, if there is one.
CREATE TABLE holder (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    id  text NOT NULL
);

-- Every commit rewrites a row. The free space lets it stay on its page and leave the indexes alone.
CREATE SEQUENCE session_nums;
CREATE TABLE sessions (
    num            bigint PRIMARY KEY,
    id             text COLLATE "C" NOT NULL UNIQUE,
    name           text COLLATE "C" NOT NULL UNIQUE,
    node           bigint,
    epoch          numeric(20) NOT NULL,
    last_seq       bigint NOT NULL,
    update_seconds bigint,
    update_nanos   integer NOT NULL,
    unfinished     boolean NOT NULL,
    identity       bytea NOT NULL,
    info           bytea NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX sessions_unfinished ON sessions (name) WHERE unfinished;
CREATE INDEX sessions_of_node ON sessions (node, unfinished) WHERE node IS NOT NULL;

CREATE TABLE checkpoints (
    session bigint PRIMARY KEY,
    data    bytea NOT NULL
);

-- Labels and keys are SHA-256 digests, as an index cannot hold long text.
CREATE TABLE labels (
    label bytea NOT NULL,
    name  text COLLATE "C" NOT NULL,
    PRIMARY KEY (label, name)
);
CREATE INDEX labels_of_session ON labels USING hash (name);

CREATE TABLE prompt_keys (
    session bigint NOT NULL,
    key     bytea NOT NULL,
    seq     bigint NOT NULL,
    PRIMARY KEY (session, key)
);

CREATE TABLE events (
    session   bigint NOT NULL,
    first_seq bigint NOT NULL,
    data      bytea NOT NULL,
    PRIMARY KEY (session, first_seq)
) WITH (toast_tuple_target = 8160);
-- To compress would spend the processor of the one machine that all nodes share.
ALTER TABLE events ALTER data SET STORAGE EXTERNAL;
