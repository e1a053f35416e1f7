-- Times are microseconds since 1970, UTC.

-- Servers reserve ids in blocks, so they can link new rows before storing them.
CREATE TABLE id_counter (
    next_id BIGINT NOT NULL
);
INSERT INTO id_counter VALUES (1);

CREATE TABLE nodes (
    id   BIGINT PRIMARY KEY,
    data BYTEA NOT NULL
);

-- The hash covers the body. Every other column can be derived from bodies and trees.
CREATE TABLE commits (
    id         BIGINT PRIMARY KEY,
    hash       BYTEA NOT NULL UNIQUE,
    body       BYTEA NOT NULL,
    tree_id    BIGINT NOT NULL,
    parent_id  BIGINT NOT NULL,
    merged_id  BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    depth      BIGINT NOT NULL,
    step_floor BIGINT NOT NULL,
    skip_id    BIGINT NOT NULL,
    skip_depth BIGINT NOT NULL,
    skip_floor BIGINT NOT NULL,
    data_bytes BIGINT NOT NULL,
    committed_at BIGINT NOT NULL
);
CREATE INDEX commits_by_date ON commits (committed_at);

-- name_key is the name with its letter case folded, as bytes so that no collation orders it.
CREATE TABLE refs (
    id            BIGINT PRIMARY KEY,
    name_key      BYTEA NOT NULL UNIQUE,
    name          TEXT NOT NULL,
    kind          TEXT NOT NULL,
    head_id       BIGINT NOT NULL,
    upstream_id   BIGINT NOT NULL,
    owner         TEXT NOT NULL,
    state         TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    last_write_at BIGINT NOT NULL
);
CREATE INDEX refs_by_kind ON refs (kind, name_key);

CREATE TABLE receipts (
    idempotency_key TEXT PRIMARY KEY,
    request_hash    BYTEA NOT NULL,
    answer          BYTEA NOT NULL,
    created_at      BIGINT NOT NULL
);
CREATE INDEX receipts_by_age ON receipts (created_at);
