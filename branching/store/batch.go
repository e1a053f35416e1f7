package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"

	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/spec/fault"
)

const idsPerReservation = 1 << 14

// batch is one SQL transaction. Its writes work in memory until flush, or behind
// a savepoint, so a refused one leaves no trace.
type batch struct {
	ctx         context.Context //nolint:containedctx // a batch lives for one transaction
	store       *Store
	transaction transaction
	lastEvent   int64

	nodes    *tree.Overlay
	commits  []madeCommit
	receipts []IdempotencyRecord
	events   []Event
	horizon  Horizon
	// storedRefs and refs hold, by name key, each ref as it was read and as it is now. Nil means none.
	storedRefs, refs map[string]*Ref
	// broken is the first failure of a statement.
	// The database may have ended the transaction then, so nothing more is run.
	broken error
}

type madeCommit struct {
	*Commit
	body []byte
}

func newBatch(ctx context.Context, s *Store, t transaction, opened opening) *batch {
	b := &batch{
		ctx: ctx, store: s, transaction: t, horizon: opened.Horizon, lastEvent: opened.LastEvent,
		storedRefs: map[string]*Ref{}, refs: map[string]*Ref{},
	}
	b.nodes = tree.NewOverlay(s, b.newID)
	return b
}

// run calls write, and takes back all that it did if it fails.
func (b *batch) run(write func(*Tx) error) (err error) {
	nodes, commits, receipts, events := len(b.nodes.Made()), len(b.commits), len(b.receipts), len(b.events)
	horizon := b.horizon
	tx := &Tx{Reader: Reader{store: b.store, batch: b, ownRefs: map[string]*Ref{}}}
	defer func() {
		if tx.saved {
			if err != nil {
				b.mustExec(`ROLLBACK TO SAVEPOINT one_write`)
				// That may have taken back a reservation of ids too.
				b.store.ids = idRange{}
			}
			b.mustExec(`RELEASE SAVEPOINT one_write`)
		}
		if err == nil {
			maps.Copy(b.refs, tx.ownRefs)
			return
		}
		b.nodes.Rewind(nodes)
		b.horizon = horizon
		b.commits, b.receipts, b.events = b.commits[:commits], b.receipts[:receipts], b.events[:events]
	}()
	defer fault.Recover(&err)
	return write(tx)
}

func (b *batch) newID() (int64, error) {
	ids := &b.store.ids
	if ids.next == ids.end {
		var end int64
		const reserve = `UPDATE id_counter SET next_id = next_id + ? RETURNING next_id`
		inBatch := Reader{store: b.store, batch: b}
		if err := inBatch.get(b.ctx, &end, reserve, idsPerReservation); err != nil {
			return 0, err
		}
		*ids = idRange{next: end - idsPerReservation, end: end}
	}
	ids.next++
	return ids.next - 1, nil
}

// get and list take no caller's context: interrupting a query would roll back what other writes share.
func (b *batch) get(_ context.Context, into any, query string, args []any) error {
	return b.unlessBroken(func() error { return b.transaction.get(b.ctx, into, query, args) })
}

func (b *batch) list(_ context.Context, into any, query string, args []any) error {
	return b.unlessBroken(func() error { return b.transaction.list(b.ctx, into, query, args) })
}

func (b *batch) mustExec(query string, args ...any) {
	b.store.counters.statements.Add(1)
	_ = b.unlessBroken(func() error { return b.transaction.exec(b.ctx, statement{query, args}) })
}

func (b *batch) unlessBroken(call func() error) error {
	if b.broken != nil {
		return b.broken
	}
	err := call()
	if !errors.Is(err, sql.ErrNoRows) {
		b.broken = err
	}
	return err
}

func (b *batch) commit() error {
	var last script
	insertRows(&last, `nodes (id, data)`, b.nodes.Made(), func(made tree.MadeNode) []any {
		return []any{made.ID, made.Data}
	})
	insertRows(&last, `commits (`+commitColumns+`, committed_at)`, b.commits, func(made madeCommit) []any {
		return made.columns(made.body)
	})
	b.writeRefs(&last)
	b.writeEvents(&last)
	b.writeReceipts(&last)
	for _, s := range last {
		b.broken = cmp.Or(b.broken, checkText(s.args))
	}
	if b.broken != nil {
		b.transaction.rollback(b.ctx)
		return b.broken
	}
	b.store.counters.statements.Add(int64(len(last)))
	return b.transaction.commit(b.ctx, last)
}

// cache runs once the batch is durable. Until then its ids might go to other rows.
func (b *batch) cache() {
	for _, made := range b.nodes.Made() {
		b.store.nodes.Set(made.Pointer, made.Node)
	}
	for _, made := range b.commits {
		b.store.commits.Set(commitKey{b.store.batchEra, made.ID}, made.Commit)
	}
}
