-- One row. The revision rises with every change to these three tables, so a server can tell cheaply that its copy is current.
-- The key is empty until the lake is first served with authentication.
CREATE TABLE directory (
    revision    BIGINT NOT NULL,
    signing_key TEXT NOT NULL
);
INSERT INTO directory VALUES (0, '');

-- The secret's id is random, and is in every token that the secret led to. The roles are a JSON list of names.
CREATE TABLE principals (
    name        TEXT PRIMARY KEY,
    secret_id   TEXT NOT NULL,
    secret_hash BYTEA NOT NULL,
    roles       BYTEA NOT NULL,
    created_at  BIGINT NOT NULL
);

-- The grants are a JSON list.
CREATE TABLE roles (
    name   TEXT PRIMARY KEY,
    grants BYTEA NOT NULL
);
