package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

const (
	// A transaction sends a heartbeat this often. Other servers terminate a lock holder that is silent for 8 seconds.
	heartbeatInterval = 2 * time.Second
	commitTimeout     = 30 * time.Second

	lockNotAvailable = "55P03"
	// The lock is named for one of the lake's tables, so lakes in different schemas do not share it.
	lakeLock = lockClass + `, 'id_counter'::regclass::oid::int`
	takeLock = `SELECT set_config('lock_timeout', '2s', true), pg_advisory_xact_lock(` + lakeLock + `),
		CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`
	// PostgreSQL's own timeouts do not end a session that falls silent between the statements of a pipeline.
	evictSilentHolder = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND (classid::int, objid::int) = (` + lakeLock +
		`) AND datname = current_database()
			AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '8 seconds'`
	recordBatch = `INSERT INTO writers (id, batch, at) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET batch = excluded.batch, at = excluded.at`
)

// postgresTransaction holds the lake's write lock. It begins in one round trip, and stores and commits in another.
//
// Invariants:
//   - A commit records the transaction's number in this server's row of the writers table.
//   - The lock is free only after the transaction has ended. So for the next holder of the lock, that row is the
//     final answer to whether the transaction committed.
type postgresTransaction struct {
	database *postgres
	number   int64

	// mu keeps the heartbeat off a connection that is in use. conn is nil once the transaction has ended.
	mu        sync.Mutex
	conn      *sqlx.Conn
	heartbeat *time.Timer
}

func (p *postgres) begin(ctx context.Context) (transaction, txState, error) { return p.lock(ctx) }

func (p *postgres) lock(ctx context.Context) (_ *postgresTransaction, state txState, err error) {
	tx := &postgresTransaction{database: p}
	err = callWithTimeout(ctx, rowTimeout, func(ctx context.Context) (err error) {
		if tx.conn, err = p.db.Connx(ctx); err != nil {
			return err
		}
		var start pgx.Batch
		start.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		start.Queue(takeLock)
		start.Queue(selectTxState).QueryRow(func(row pgx.Row) error {
			return row.Scan(&state.At, &state.SetAt, &state.NextID, &state.LastEvent, &state.Schema)
		})
		return tx.send(ctx, &start)
	})
	if err != nil {
		tx.rollback(ctx)
		if reported, ok := errors.AsType[*pgconn.PgError](err); ok && reported.Code == lockNotAvailable {
			// If this fails, the holder keeps the lock until PostgreSQL finds its connection dead.
			_ = p.list(ctx, new([]bool), evictSilentHolder, nil)
			return nil, state, errBusy
		}
		return nil, state, err
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.heartbeat = time.AfterFunc(heartbeatInterval, func() { tx.beat(ctx) })
	return tx, state, nil
}

func (tx *postgresTransaction) send(ctx context.Context, statements *pgx.Batch) error {
	return tx.conn.Raw(func(raw any) error {
		conn, _ := raw.(*stdlib.Conn)
		return conn.Conn().SendBatch(ctx, statements).Close()
	})
}

// beat keeps the lock for a write that works for long between statements, as GC does.
func (tx *postgresTransaction) beat(ctx context.Context) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.conn != nil && callWithTimeout(ctx, commitTimeout, tx.conn.PingContext) == nil {
		tx.heartbeat.Reset(heartbeatInterval)
	}
}

func (tx *postgresTransaction) use(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return callWithTimeout(ctx, timeout, call)
}

func (tx *postgresTransaction) get(ctx context.Context, into any, query string, args []any) error {
	return tx.use(ctx, rowTimeout, func(ctx context.Context) error {
		return tx.conn.GetContext(ctx, into, tx.database.rebind(query), args...)
	})
}

func (tx *postgresTransaction) list(ctx context.Context, into any, query string, args []any) error {
	return tx.use(ctx, listTimeout, func(ctx context.Context) error {
		return tx.conn.SelectContext(ctx, into, tx.database.rebind(query), args...)
	})
}

func (tx *postgresTransaction) exec(ctx context.Context, s statement) error {
	return tx.use(ctx, commitTimeout, func(ctx context.Context) error {
		_, err := tx.conn.ExecContext(ctx, tx.database.rebind(s.query), s.args...)
		return err
	})
}

func (tx *postgresTransaction) commit(ctx context.Context, last []statement) error {
	p, now := tx.database, time.Now()
	var end pgx.Batch
	for _, s := range last {
		end.Queue(p.rebind(s.query), s.args...)
	}
	if p.batches == 0 {
		end.Queue(`DELETE FROM writers WHERE at < $1`, now.Add(-24*time.Hour).UnixMicro())
	}
	p.batches++
	tx.number = p.batches
	end.Queue(recordBatch, p.writer, tx.number, now.UnixMicro())
	end.Queue(`COMMIT`)

	// A small write that has no answer by this timeout will get none. A large write may take longer.
	timeout := 2*rowTimeout + time.Duration(len(last))*10*time.Millisecond
	err := tx.finish(ctx, timeout, &end)
	if err == nil {
		return nil
	}
	// Only an error from the database itself proves that nothing was stored.
	if _, refused := errors.AsType[*pgconn.PgError](err); refused && !errors.Is(err, errDisconnected) {
		return err
	}
	return fmt.Errorf("%w: %w", errUnconfirmed, err)
}

// wasCommitted updates the row that it looks for, rather than reading it. A commit that was cut off while it waited for
// a synchronous standby exists on the primary alone, until a later commit has been confirmed.
func (tx *postgresTransaction) wasCommitted(ctx context.Context) (committed bool, err error) {
	later, _, err := tx.database.lock(ctx)
	if err != nil {
		return false, err
	}
	var look pgx.Batch
	look.Queue(`UPDATE writers SET at = at WHERE id = $1 AND batch = $2`, tx.database.writer, tx.number).
		Exec(func(done pgconn.CommandTag) error {
			committed = done.RowsAffected() > 0
			return nil
		})
	look.Queue(`COMMIT`)
	err = later.finish(ctx, rowTimeout, &look)
	return committed, err
}

// finish sends statements that end in COMMIT, and returns the connection to the pool.
func (tx *postgresTransaction) finish(ctx context.Context, timeout time.Duration, statements *pgx.Batch) error {
	err := tx.use(ctx, timeout, func(ctx context.Context) error { return tx.send(ctx, statements) })
	if err != nil {
		tx.rollback(ctx)
		return err
	}
	tx.release()
	return nil
}

// rollback can ignore a failure, since the pool drops a connection that is still in a transaction.
func (tx *postgresTransaction) rollback(ctx context.Context) {
	if tx.conn == nil {
		return
	}
	_ = tx.use(ctx, time.Second, func(ctx context.Context) error {
		_, err := tx.conn.ExecContext(ctx, `ROLLBACK`)
		return err
	})
	tx.release()
}

func (tx *postgresTransaction) release() {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.heartbeat != nil {
		tx.heartbeat.Stop()
	}
	_ = tx.conn.Close()
	tx.conn = nil
}
