package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/jmoiron/sqlx"
	driver "modernc.org/sqlite"
)

const (
	// walLimit is four times the size at which SQLite checkpoints by itself, unless a reader is in the way.
	walLimit = 16 << 20
	// checkpointTimeout is how long writes wait for the readers of a WAL that is over the limit.
	checkpointTimeout = 250 * time.Millisecond
)

// wal is SQLite's write-ahead log. Only the queue's goroutine touches it.
type wal struct {
	path    string
	timeout time.Duration
	// blockedAt is the log's size when a checkpoint last timed out.
	blockedAt int64
}

// trimWAL empties a log that is over the limit. SQLite's own checkpoints never wait for readers, so they cannot restart
// the log while readers keep overlapping.
func (s *sqlite) trimWAL(ctx context.Context) {
	info, err := os.Stat(s.wal.path)
	if err != nil {
		return
	}
	if info.Size() < s.wal.blockedAt {
		s.wal.blockedAt = 0
	}
	if info.Size() <= s.wal.blockedAt+walLimit {
		return
	}
	// A failure loses nothing, and leaves the log at this size.
	_ = s.execWithin(ctx, s.wal.timeout, `PRAGMA wal_checkpoint(TRUNCATE)`)
	if info, err := os.Stat(s.wal.path); err == nil {
		s.wal.blockedAt = info.Size()
	}
}

// forLongRead returns a copy of the database, since the log cannot be emptied while anyone reads the original.
func (s *sqlite) forLongRead(ctx context.Context) (_ *sqlx.DB, release func()) {
	copied, err := s.temporaryCopy(ctx)
	if err != nil {
		// A backup is wanted most when the disk is full.
		return s.db, func() {}
	}
	return copied, func() { _ = copied.Close() }
}

// temporaryCopy copies the database to an unnamed file, which is removed when its connection closes, even in a crash.
func (s *sqlite) temporaryCopy(ctx context.Context) (*sqlx.DB, error) {
	copied, err := sqlx.Open("sqlite", "")
	if err != nil {
		return nil, err
	}
	copied.SetMaxOpenConns(1)
	conn, err := copied.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, copied.Close())
	}
	err = conn.Raw(func(raw any) error { return restore(raw, s.address) })
	if err := errors.Join(err, conn.Close()); err != nil {
		return nil, errors.Join(err, copied.Close())
	}
	return copied, nil
}

// restore copies the source into a driver's connection in one step, so the copy is a consistent snapshot.
func restore(conn any, source string) error {
	restorer, ok := conn.(interface {
		NewRestore(source string) (*driver.Backup, error)
	})
	if !ok {
		return errors.ErrUnsupported
	}
	backup, err := restorer.NewRestore(source)
	if err != nil {
		return err
	}
	const allPages = -1
	_, err = backup.Step(allPages)
	return errors.Join(err, backup.Finish())
}
