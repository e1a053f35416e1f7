package store

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMigratedChecksKnowTheirGenerationUnlessTheyAreCopies(t *testing.T) {
	s := newSQLiteStore(t)
	s.write(put("main", "a"))
	s.write(put("main", "b"))
	main, err := s.Ref(t.Context(), "main")
	require.NoError(t, err)
	head, err := s.Commit(t.Context(), main.HeadID)
	require.NoError(t, err)
	s.write(func(tx *Tx) error {
		return errors.Join(
			tx.PutCheck(Check{CommitID: head.ParentID, Name: "audit", Status: "failed", ReportedAt: 7}),
			tx.CopyChecks(head.ParentID, head.ID),
			tx.execNow(`UPDATE commits SET generation = 5`),
			tx.execNow(`DROP INDEX failed_checks; DROP INDEX checks_by_name; ALTER TABLE checks DROP COLUMN generation;
				DROP TABLE undos; DELETE FROM schema_versions WHERE version_id >= 10`))
	})

	failed, err := s.reopen().FailedChecks(t.Context(), 1, 9, 0)
	require.NoError(t, err)
	require.Equal(t, []Check{
		{CommitID: head.ParentID, Generation: 5, Name: "audit", Status: "failed", ReportedAt: 7},
	}, failed)
}

func TestADatabaseAtTheFirstMigrationOpensWhole(t *testing.T) {
	current := newSQLiteStore(t)
	current.write(then(put("main", "a"), putRecord("key")))
	current.write(then(put("main", "b"), put("dev", "c")))

	first, err := migrationFiles.ReadFile("migrations/0001_lake.sql")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "old.db")
	old, _, err := connectSQLite(path)
	require.NoError(t, err)
	_, err = old.ExecContext(t.Context(), strings.ReplaceAll(string(first), "BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY")+`
		ATTACH '`+current.path+`' AS current;
		CREATE TABLE schema_versions (id INTEGER PRIMARY KEY AUTOINCREMENT, version_id INTEGER NOT NULL,
			is_applied INTEGER NOT NULL, tstamp TIMESTAMP DEFAULT (datetime('now')));
		INSERT INTO schema_versions (version_id, is_applied) VALUES (0, 1), (1, 1);
		UPDATE id_counter SET next_id = (SELECT next_id FROM current.id_counter);
		INSERT INTO nodes SELECT * FROM current.nodes;
		INSERT INTO commits SELECT * FROM current.commits;
		INSERT INTO receipts SELECT * FROM current.receipts;
		INSERT INTO refs SELECT id, name_key, name, kind, head_id, upstream_id, owner, state, created_at, last_write_at
			FROM current.refs`)
	require.NoError(t, err)
	require.NoError(t, old.Close())

	s := openStore(t, path)
	want, err := current.Refs(t.Context(), Branch, "", 10)
	require.NoError(t, err)
	refs, err := s.Refs(t.Context(), Branch, "", 10)
	require.NoError(t, err)
	require.Equal(t, want, refs)
	require.Equal(t, 1, s.count("receipts"))

	s.write(then(put("main", "d"), then(putCheck("audit"), func(tx *Tx) error {
		return tx.PutRun(Run{ID: "r", Record: []byte("{}")})
	})))
	s = s.reopen()
	s.requireKeys("main", "a", "b", "d")
	s.requireKeys("dev", "c")
	require.Equal(t, []string{"audit"}, s.checkNames())
	require.Equal(t, 1, s.count("runs"))
}
