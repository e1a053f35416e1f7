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
	// checkpointPatience is how long writes are held up for the readers of a WAL that is over the limit.
	checkpointPatience = 250 * time.Millisecond
)

// wal is SQLite's write-ahead log. Only the queue's goroutine touches it.
type wal struct {
	path     string
	patience time.Duration
	// blockedAt is the log's size when a reader last outlasted the patience.
	blockedAt int64
}

// trimWAL empties a log that is over the limit. SQLite's own checkpoints wait for no reader,
// so with readers that always overlap they never get to start the log anew.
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
	_ = s.execWithin(ctx, s.wal.patience, `PRAGMA wal_checkpoint(TRUNCATE)`)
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

// temporaryCopy is in a file without a name, which goes with its one connection, even in a crash.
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

// restore fills a driver's connection in one step, and so with the source as it is at one moment.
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
