-- Format 2 has new kinds of event, in the same tables.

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
