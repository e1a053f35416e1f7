package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
)

// Sink takes a database's content: each table, followed by its rows.
type Sink interface {
	Table(name string, columns []string) error
	// Row may keep the values, each of which is nil, a bool, an int64, a string or a []byte.
	Row(values []any) error
}

// Schema is the version of the database's tables.
func (s *Store) Schema() int64 { return s.schema }

// Dump gives the sink the whole database as it was at one moment. It holds up no write.
func (s *Store) Dump(ctx context.Context, to Sink) error {
	scripts, err := migrationScripts()
	if err != nil {
		return err
	}
	tables, err := layoutAfter(ctx, scripts[:s.schema])
	if err != nil {
		return err
	}
	source, release := s.backend.forLongRead(ctx)
	defer release()
	snapshot, err := source.BeginTxx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return fmt.Errorf("read the database: %w", err)
	}
	defer func() { _ = snapshot.Rollback() }()
	if err := liftTimeouts(ctx, s.backend, snapshot); err != nil {
		return err
	}
	var stored int64
	if err := snapshot.GetContext(ctx, &stored, selectSchema); err != nil {
		return fmt.Errorf("read the database: %w", err)
	}
	if err := checkSchema(stored, s.schema); err != nil {
		return fmt.Errorf("this server cannot back up the database: %w", err)
	}
	for _, t := range tables {
		if err := dumpTable(ctx, snapshot, t, to); err != nil {
			return fmt.Errorf("back up the table %s: %w", t.name, err)
		}
	}
	return nil
}

// liftTimeouts is for a transaction that goes at the pace of a file or a client.
func liftTimeouts(ctx context.Context, b backend, tx *sqlx.Tx) (err error) {
	if b.dialect() == goose.DialectPostgres {
		_, err = tx.ExecContext(ctx, `SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0`)
	}
	return err
}

func dumpTable(ctx context.Context, snapshot *sqlx.Tx, t table, to Sink) error {
	if err := to.Table(t.name, t.columnNames()); err != nil {
		return err
	}
	query := "SELECT " + strings.Join(t.columnNames(), ", ") + " FROM " + t.name
	if t.key != "" {
		// A restore then only appends to its indexes.
		query += " ORDER BY " + t.key
	}
	rows, err := snapshot.QueryxContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		row, err := rows.SliceScan()
		if err == nil {
			err = t.normalise(row)
		}
		if err == nil {
			err = to.Row(row)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}
