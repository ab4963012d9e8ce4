-- Writes each batch that fits its session, and returns the positions of those that did.
-- A batch names its rows, keys and labels by their bounds in the arrays $19 to $23.
-- Its name is empty, and its identity, info and mark are NULL, if the stored ones stay.
batch AS (
    SELECT * FROM unnest($2::text[], $3::text[], $4::numeric[], $5::bigint[], $6::bigint[], $7::bigint[], $8::integer[],
        $9::boolean[], $10::bytea[], $11::bytea[], $12::bytea[], $13::integer[], $14::integer[], $15::integer[],
        $16::integer[], $17::integer[], $18::integer[], $24::bigint[], $25::smallint[], $26::boolean[])
    WITH ORDINALITY AS b (id, name, epoch, first_seq, last_seq, seconds, nanos,
        unfinished, identity, info, checkpoint, row_from, row_to, key_from,
        key_to, label_from, label_to, mark, state, spoken, position)
),
-- The batches come in the order of their ids, and so the locks are taken in it.
old AS MATERIALIZED (
    SELECT s.num, s.name AS old_name, s.identity AS old_identity,
        b.mark <> s.mark OR b.name <> '' OR b.identity IS NOT NULL AS changed, b.*
    FROM batch b, LATERAL (
        SELECT num, name, identity, mark FROM sessions s
        WHERE s.id = b.id AND s.epoch = b.epoch AND s.last_seq = b.first_seq - 1
            AND EXISTS (SELECT FROM writer w WHERE w.node IS NULL OR w.node = s.node)
            AND (b.name IN ('', s.name) OR (SELECT true FROM sessions WHERE name = b.name) IS NULL)
        FOR NO KEY UPDATE
    ) s WHERE b.first_seq > 1
),
-- Every row conflicts. An UPDATE would be a join, and one planned for a tiny table reads all of it.
extended AS (
    INSERT INTO sessions AS s (num, id, name, epoch, last_seq, update_seconds, update_nanos, unfinished, identity, info, mark)
    SELECT num, id, name, epoch, last_seq, seconds, nanos, unfinished, coalesce(identity, ''), coalesce(info, ''), mark
    FROM old
    ON CONFLICT (num) DO UPDATE SET last_seq = excluded.last_seq, update_seconds = excluded.update_seconds,
        update_nanos = excluded.update_nanos, unfinished = excluded.unfinished,
        mark = coalesce(excluded.mark, s.mark),
        name = CASE excluded.name WHEN '' THEN s.name ELSE excluded.name END,
        identity = CASE excluded.identity WHEN '' THEN s.identity ELSE excluded.identity END,
        info = CASE excluded.info WHEN '' THEN s.info ELSE excluded.info END
),
-- ON CONFLICT alone would wait, out of order, for whoever is writing the session that is in the way.
new AS MATERIALIZED (
    SELECT nextval('session_nums') AS num, NULL::text AS old_name, NULL::bytea AS old_identity, true AS changed, b.* FROM batch b
    WHERE b.first_seq = 1
        AND (SELECT true FROM sessions WHERE id = b.id) IS NULL
        AND (SELECT true FROM sessions WHERE name = b.name) IS NULL
),
created AS (
    INSERT INTO sessions (num, id, name, node, epoch, last_seq, update_seconds, update_nanos, unfinished, identity, info, mark)
    SELECT b.num, b.id, b.name, w.node, b.epoch, b.last_seq, b.seconds, b.nanos, b.unfinished, b.identity, b.info, b.mark
    FROM new b, writer w ORDER BY b.name COLLATE "C"
    ON CONFLICT DO NOTHING RETURNING num
),
accepted AS MATERIALIZED (
    SELECT * FROM old
    UNION ALL
    SELECT * FROM new WHERE num = ANY (ARRAY(SELECT num FROM created))
),
put_rows AS (
    INSERT INTO events (session, first_seq, data)
    SELECT num, unnest(($19::bigint[])[row_from:row_to]), unnest(($20::bytea[])[row_from:row_to]) FROM accepted
),
put_keys AS (
    INSERT INTO prompt_keys (session, key, seq)
    SELECT num, unnest(($21::bytea[])[key_from:key_to]), unnest(($22::bigint[])[key_from:key_to])
    FROM accepted WHERE key_from <= key_to
    ON CONFLICT DO NOTHING
),
-- A batch with an info gives the label of its state, and one with an identity gives the others too.
had AS MATERIALIZED (
    SELECT l.ctid AS place, l.label, b.name, b.name NOT IN ('', b.old_name) AS moves,
        l.label = ANY (($23::bytea[])[label_from:label_to]) OR b.identity IS NULL AND length(l.label) > 1 AS stays
    FROM old b, LATERAL (SELECT ctid, label FROM labels WHERE name = b.old_name OFFSET 0) l WHERE b.changed
),
drop_labels AS (DELETE FROM labels WHERE ctid = ANY (ARRAY(SELECT place FROM had WHERE moves OR NOT stays))),
put_labels AS (
    INSERT INTO labels (label, name)
    SELECT unnest(($23::bytea[])[label_from:label_to]), coalesce(nullif(name, ''), old_name) FROM accepted WHERE changed
    UNION ALL
    SELECT label, name FROM had WHERE moves AND stays
    ON CONFLICT DO NOTHING
),
-- The kinds are those of ChangeKind: 2 is created, and 3 is changed.
put_changes AS (
    INSERT INTO arrivals (kind, id, name, state, identity, old_identity)
    SELECT CASE first_seq WHEN 1 THEN 2 ELSE 3 END, id, coalesce(nullif(name, ''), old_name), state,
        coalesce(identity, old_identity), old_identity
    FROM accepted WHERE changed
),
put_searched AS (INSERT INTO searched (session) SELECT num FROM created),
put_unsearched AS (INSERT INTO unsearched (session, last_seq) SELECT num, last_seq FROM accepted WHERE spoken),
put_checkpoints AS (
    INSERT INTO checkpoints (session, data) SELECT num, checkpoint FROM accepted WHERE checkpoint IS NOT NULL
    ON CONFLICT (session) DO UPDATE SET data = excluded.data
)
SELECT ARRAY(SELECT position - 1 FROM accepted)
