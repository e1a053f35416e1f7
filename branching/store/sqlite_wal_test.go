package store

import (
	"database/sql"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const mebibyte = 1 << 20

func (s testStore) walBytes() int64 {
	info, err := os.Stat(s.path + "-wal")
	require.NoError(s.t, err)
	return info.Size()
}

// churn adds a mebibyte to the WAL, and nothing to the database after the first time.
func (s testStore) churn(round int) {
	s.write(func(tx *Tx) error {
		return tx.execNow(`INSERT OR REPLACE INTO nodes (id, data) VALUES (-1, randomblob(?))`, mebibyte+round)
	})
}

// stuckSink is a client of a backup that takes nothing until its stall has returned.
type stuckSink struct {
	stall func()
	table string
	rows  map[string]int
}

func (s *stuckSink) Table(name string, _ []string) error {
	if s.table == "" {
		s.stall()
	}
	s.table = name
	return nil
}

func (s *stuckSink) Row([]any) error {
	s.rows[s.table]++
	return nil
}

func TestASlowBackupDoesNotGrowTheWAL(t *testing.T) {
	s := newSQLiteStore(t)
	s.write(put("main", "before"))
	sink := &stuckSink{rows: map[string]int{}, stall: func() {
		for round := range 24 {
			s.churn(round)
			s.write(put("main", fmt.Sprint(round)))
		}
		require.Less(t, s.walBytes(), int64(8*mebibyte))
	}}
	require.NoError(t, s.Dump(t.Context(), sink))
	require.Equal(t, 1, sink.rows["commits"], "the backup is of the moment at which it began")
}

func (s testStore) beginReading() *sql.Tx {
	reader, err := s.db.BeginTx(s.t.Context(), &sql.TxOptions{ReadOnly: true})
	require.NoError(s.t, err)
	require.NoError(s.t, reader.QueryRowContext(s.t.Context(), selectSchema).Scan(new(int64)))
	return reader
}

func TestTheWALShrinksAfterALongReader(t *testing.T) {
	s := newSQLiteStore(t)
	reader := s.beginReading()
	for round := range 24 {
		s.churn(round)
	}
	require.Greater(t, s.walBytes(), int64(walLimit))
	require.NoError(t, reader.Rollback())
	for round := range 2 {
		s.churn(round)
	}
	require.LessOrEqual(t, s.walBytes(), int64(walLimit))
}

// SQLite's own checkpoints never wait, and start the WAL anew only if no reader is in it.
func TestReadersThatOverlapDoNotGrowTheWAL(t *testing.T) {
	s := newSQLiteStore(t)
	s.backend.(*sqlite).wal.timeout = time.Minute
	for round := range 24 {
		// Each reader outlasts a commit, unless the commit waits for it.
		reader := s.beginReading()
		timer := time.AfterFunc(200*time.Millisecond, func() { _ = reader.Rollback() })
		s.churn(round)
		timer.Stop()
		_ = reader.Rollback()
		require.LessOrEqual(t, s.walBytes(), int64(walLimit))
	}
}
