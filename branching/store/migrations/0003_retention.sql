ALTER TABLE refs ADD COLUMN keep BOOLEAN NOT NULL DEFAULT FALSE;
-- The later of the last write and the last restore.
ALTER TABLE refs ADD COLUMN idle_since BIGINT NOT NULL DEFAULT 0;
ALTER TABLE refs ADD COLUMN reminded_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE refs ADD COLUMN archived_at BIGINT NOT NULL DEFAULT 0;
UPDATE refs SET idle_since = last_write_at;

CREATE TABLE events (
    id        BIGINT PRIMARY KEY,
    type      TEXT NOT NULL,
    at        BIGINT NOT NULL,
    commit_id BIGINT NOT NULL,
    record    BYTEA NOT NULL
);

-- The last event that each webhook has taken.
CREATE TABLE feed_positions (
    reader   TEXT PRIMARY KEY,
    event_id BIGINT NOT NULL
);

-- The folders that were made for a table, a view or a function. GC sweeps no others.
CREATE TABLE folders (
    location TEXT PRIMARY KEY,
    uuid     TEXT NOT NULL,
    released BOOLEAN NOT NULL
);
CREATE INDEX folders_by_uuid ON folders (uuid);

-- A commit from before the horizon is collected, unless it is in kept_commits.
CREATE TABLE horizon (
    at     BIGINT NOT NULL,
    set_at BIGINT NOT NULL
);
INSERT INTO horizon VALUES (0, 0);

CREATE TABLE kept_commits (
    id BIGINT PRIMARY KEY
);

-- Versions of a table that were collected ahead of the commits that hold them.
CREATE TABLE erased_versions (
    uuid     TEXT NOT NULL,
    location TEXT NOT NULL,
    PRIMARY KEY (uuid, location)
);

CREATE TABLE gc_jobs (
    id       TEXT PRIMARY KEY,
    running  BOOLEAN NOT NULL,
    applies  BOOLEAN NOT NULL,
    alive_at BIGINT NOT NULL,
    record   BYTEA NOT NULL
);
CREATE UNIQUE INDEX one_running_gc_job ON gc_jobs (running) WHERE running;
