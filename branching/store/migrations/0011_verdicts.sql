-- The generation of the commit that a check was reported on. It is 0 in the copy that a housekeeping commit gets.
ALTER TABLE checks ADD COLUMN generation BIGINT NOT NULL DEFAULT 0;
UPDATE checks SET generation = COALESCE((
    SELECT c.generation FROM commits c WHERE c.id = checks.commit_id AND NOT EXISTS (
        SELECT 1 FROM checks p
        WHERE p.commit_id = c.parent_id AND p.name = checks.name AND p.reported_at = checks.reported_at)), 0);
CREATE INDEX failed_checks ON checks (generation) WHERE status = 'failed';
CREATE INDEX checks_by_name ON checks (name, generation);

-- The commit changed some tables and views as the step from one commit to another would. See store.Undo.
CREATE TABLE undos (
    commit_id  BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    from_id    BIGINT NOT NULL,
    to_id      BIGINT NOT NULL,
    uuids      TEXT NOT NULL
);
CREATE INDEX undos_by_generation ON undos (generation);
