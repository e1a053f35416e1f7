package store

import (
	"context"
	"fmt"
	"maps"
	"runtime/debug"

	"github.com/jmoiron/sqlx"

	"github.com/icefork/icefork/branching/tree"
)

const idsPerReservation = 1 << 14

// batch is one SQL transaction. Its writes work in memory until flush, or behind
// a savepoint, so a refused one leaves no trace.
type batch struct {
	ctx   context.Context //nolint:containedctx // a batch lives for one transaction
	store *Store
	sql   *sqlx.Tx

	nodes    *tree.Overlay
	commits  []madeCommit
	receipts []Receipt
	events   []Event
	horizon  *Horizon
	// storedRefs and refs hold, by name key, each ref as it was read and as it is now. Nil means none.
	storedRefs, refs map[string]*Ref
	// broken is the first failure of a statement. The database may have ended the transaction then, so nothing more is run.
	broken error
}

type madeCommit struct {
	*Commit
	body []byte
}

func newBatch(ctx context.Context, s *Store, sql *sqlx.Tx) *batch {
	b := &batch{ctx: ctx, store: s, sql: sql, storedRefs: map[string]*Ref{}, refs: map[string]*Ref{}}
	b.nodes = tree.NewOverlay(s, b.newID)
	return b
}

// run calls write, and takes back all that it did if it fails.
func (b *batch) run(write func(*Tx) error) (err error) {
	nodes, commits, receipts, events := len(b.nodes.Made()), len(b.commits), len(b.receipts), len(b.events)
	tx := &Tx{batch: b, refs: map[string]*Ref{}}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in a write: %v\n%s", cause, debug.Stack())
		}
		if tx.saved {
			if err != nil {
				b.mustExec(`ROLLBACK TO SAVEPOINT one_write`)
				// That may have taken back a reservation of ids too.
				b.store.ids = idRange{}
			}
			b.mustExec(`RELEASE SAVEPOINT one_write`)
		}
		if err == nil {
			maps.Copy(b.refs, tx.refs)
			return
		}
		b.nodes.Rewind(nodes)
		b.commits, b.receipts, b.events = b.commits[:commits], b.receipts[:receipts], b.events[:events]
	}()
	return write(tx)
}

func (b *batch) newID() (int64, error) {
	ids := &b.store.ids
	if ids.next == ids.end {
		var end int64
		if b.broken == nil {
			b.broken = b.store.get(b.ctx, b.sql, &end, `UPDATE id_counter SET next_id = next_id + ? RETURNING next_id`, idsPerReservation)
		}
		if b.broken != nil {
			return 0, b.broken
		}
		*ids = idRange{next: end - idsPerReservation, end: end}
	}
	ids.next++
	return ids.next - 1, nil
}

func (b *batch) mustExec(query string, args ...any) {
	if b.broken == nil {
		_, b.broken = b.exec(query, args...)
	}
}

func (b *batch) flush() error {
	if b.broken != nil {
		return b.broken
	}
	for _, made := range b.nodes.Made() {
		if err := b.execOne(`INSERT INTO nodes (id, data) VALUES (?, ?)`, made.ID, made.Data); err != nil {
			return err
		}
	}
	for _, made := range b.commits {
		const insert = `INSERT INTO commits (` + commitColumns + `, committed_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
		if err := b.execOne(insert, made.columns(made.body)...); err != nil {
			return err
		}
	}
	if err := b.writeRefs(); err != nil {
		return err
	}
	if err := b.writeEvents(); err != nil {
		return err
	}
	return b.writeReceipts()
}

// cache runs once the batch is durable. Until then its ids might go to other rows.
func (b *batch) cache() {
	for _, made := range b.nodes.Made() {
		b.store.nodes.Set(made.ID, made.Node)
	}
	for _, made := range b.commits {
		b.store.commits.Set(made.ID, made.Commit)
	}
}

func (b *batch) exec(query string, args ...any) (rows int64, err error) {
	statement, err := b.store.statement(b.ctx, b.sql, query)
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(b.ctx, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (b *batch) execOne(query string, args ...any) error {
	rows, err := b.exec(query, args...)
	if err == nil && rows != 1 {
		return fmt.Errorf("%q changed %d rows instead of one", query, rows)
	}
	return err
}
