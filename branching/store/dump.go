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

// Dump sends a consistent snapshot of the whole database to the sink. It blocks no write.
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

// liftTimeouts disables the timeouts of a transaction that waits for a file or a client.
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
		if err != nil {
			return err
		}
		if err := t.normalise(row); err != nil {
			return err
		}
		if err := to.Row(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// table describes an SQL table in a backup.
type table struct {
	name    string
	columns []column
	// key lists the columns of the primary key, if it has one.
	key string
}

type column struct {
	Name string `db:"name"`
	Type string `db:"type"`
}

// layoutAfter returns the tables that the scripts create, in order, except for the tables that only running servers
// need. It runs the scripts on an in-memory database. So a backup includes a new table automatically, and never
// includes another program's table.
func layoutAfter(ctx context.Context, scripts []string) ([]table, error) {
	db, err := sqlx.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(1)
	for _, script := range scripts {
		if _, err := db.ExecContext(ctx, script); err != nil {
			return nil, err
		}
	}
	var names []string
	err = db.SelectContext(ctx, &names,
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('writers', 'leases') ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	tables := make([]table, len(names))
	for i, name := range names {
		var columns []column
		err := db.SelectContext(ctx, &columns, `SELECT name, type FROM pragma_table_info(?) ORDER BY cid`, name)
		if err != nil {
			return nil, err
		}
		var key []string
		err = db.SelectContext(ctx, &key, `SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk`, name)
		if err != nil {
			return nil, err
		}
		tables[i] = table{name: name, columns: columns, key: strings.Join(key, ", ")}
	}
	return tables, nil
}

func (t table) columnNames() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.Name
	}
	return names
}

// normalise gives each value of a row the one Go type that its column has in a backup.
func (t table) normalise(row []any) error {
	if len(row) != len(t.columns) {
		return fmt.Errorf("a row of %s has %d values for %d columns", t.name, len(row), len(t.columns))
	}
	for i, c := range t.columns {
		value, fits := c.normalise(row[i])
		if !fits {
			return fmt.Errorf("%s.%s is %s, and cannot hold a value of the type %T", t.name, c.Name, c.Type, row[i])
		}
		row[i] = value
	}
	return nil
}

// normalise makes up for SQLite, which has no booleans and does not convert a value to its column's type.
func (c column) normalise(value any) (_ any, fits bool) {
	switch v := value.(type) {
	case nil:
		return nil, true
	case bool:
		return value, c.Type == "BOOLEAN"
	case int64:
		if c.Type == "BOOLEAN" {
			return v != 0, true
		}
		return value, c.Type == "BIGINT" || c.Type == "INTEGER"
	case string:
		if c.Type == "BYTEA" {
			return append([]byte{}, v...), true
		}
		return value, c.Type == "TEXT"
	case []byte:
		if c.Type == "TEXT" {
			return string(v), true
		}
		if v == nil {
			// Both drivers would store a nil slice as NULL.
			value = []byte{}
		}
		return value, c.Type == "BYTEA"
	}
	return nil, false
}
