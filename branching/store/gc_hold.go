package store

import "context"

// GCHold returns the time of the backup from which the database was restored, in microseconds, or nil if GC is not
// held.
func (r Reader) GCHold(ctx context.Context) (backupAt *int64, err error) {
	return optional[int64](ctx, r, `SELECT backup_at FROM gc_hold`)
}

// ReleaseGCHold lets GC delete again.
func (tx *Tx) ReleaseGCHold() error { return tx.execNow(`DELETE FROM gc_hold`) }
