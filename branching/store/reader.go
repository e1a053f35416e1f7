package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/icefork/icefork/spec/fault"
)

// Reader reads the database. Store and Tx each embed a Reader, so code that works with either takes a Reader.
//
// A Store's Reader uses the connection pool. A Tx's Reader uses the batch's transaction, and sees the earlier writes
// of the batch. However, new refs, commits, events and idempotency records stay in memory until the batch commits:
// only Ref, RefByID and Commit see them. A write that must see them all through SQL uses WriteAlone.
type Reader struct {
	store *Store
	// batch is nil outside a transaction.
	batch *batch
	// ownRefs holds the refs that this write has changed, by name key. A nil value is a deletion.
	ownRefs map[string]*Ref
}

// querier counts a query, and returns where to send it.
func (r Reader) querier() querier {
	r.store.counters.queries.Add(1)
	if r.batch != nil {
		return r.batch
	}
	return r.store.backend
}

// get reads one row. An argument that is not valid text matches no row, since such text is never stored.
func (r Reader) get(ctx context.Context, into any, query string, args ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if checkText(args) != nil {
		return sql.ErrNoRows
	}
	return markOutage(r.querier().get(ctx, into, query, args))
}

// optional reads one row, or returns nil if there is none.
func optional[T any](ctx context.Context, r Reader, query string, args ...any) (*T, error) {
	var row T
	err := r.get(ctx, &row, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the database: %w", err)
	}
	return &row, nil
}

func (r Reader) list(ctx context.Context, into any, query string, args ...any) error {
	if err := checkText(args); err != nil {
		return err
	}
	return markOutage(r.querier().list(ctx, into, query, args))
}

// markOutage makes a failed read fault.Unavailable if the cause is the database's state, and not the query or the data.
func markOutage(err error) error {
	if isPostgresOutage(err) || isSQLiteOutage(err) {
		return fault.Unavailable.Errorf("%w", err)
	}
	return err
}
