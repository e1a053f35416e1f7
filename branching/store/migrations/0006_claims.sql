-- The folders in which a table or view may keep files. Unlike those in "folders", GC has no right to them.
-- The location is bytes, so that what lies beneath one is a range under any collation.
CREATE TABLE claims (
    location BYTEA NOT NULL,
    uuid     TEXT NOT NULL,
    PRIMARY KEY (location, uuid)
);
CREATE INDEX claims_by_uuid ON claims (uuid);

-- A create that was staged and is not yet committed. Only its principal may complete it, under that name.
CREATE TABLE stagings (
    uuid      TEXT PRIMARY KEY,
    principal TEXT NOT NULL,
    entry_key BYTEA NOT NULL
);
