-- Each metadata file that was imported, with the tokens that its entry got.
CREATE TABLE imports (
    uuid       TEXT NOT NULL,
    definition BIGINT NOT NULL,
    revision   BIGINT NOT NULL,
    source     TEXT NOT NULL,
    source_ms  BIGINT NOT NULL,
    PRIMARY KEY (uuid, definition, source)
);
