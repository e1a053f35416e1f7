-- JSON, or empty for a branch without rules.
ALTER TABLE refs ADD COLUMN rules TEXT NOT NULL DEFAULT '';

CREATE TABLE checks (
    commit_id   BIGINT NOT NULL,
    name        TEXT NOT NULL,
    status      TEXT NOT NULL,
    details     BYTEA NOT NULL,
    reported_by TEXT NOT NULL,
    reported_at BIGINT NOT NULL,
    PRIMARY KEY (commit_id, name)
);

-- The record is the run as JSON. The other columns are what runs are found by.
CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    opened_at  BIGINT NOT NULL,
    state      TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    branch_id  BIGINT NOT NULL UNIQUE,
    target_id  BIGINT NOT NULL,
    job_id     TEXT NOT NULL,
    project_id TEXT NOT NULL,
    record     BYTEA NOT NULL
);
CREATE INDEX runs_by_age ON runs (opened_at, id);
CREATE INDEX open_runs_by_lease ON runs (expires_at) WHERE state = 'open';
CREATE UNIQUE INDEX open_runs_by_job ON runs (job_id, project_id, target_id) WHERE state = 'open' AND job_id <> '';
