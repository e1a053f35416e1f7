-- The last transaction that each server stored. It settles a commit whose answer was lost.
CREATE TABLE writers (
    id    TEXT PRIMARY KEY,
    batch BIGINT NOT NULL,
    at    BIGINT NOT NULL
);

-- Work that one server does for all. A holder is one turn of one server.
CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,
    held_until BIGINT NOT NULL,
    done_at    BIGINT NOT NULL
);

CREATE INDEX deletions_by_time ON events (at) WHERE type IN ('branch-deleted', 'tag-deleted');
