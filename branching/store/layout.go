package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"
)

// table is one that a backup holds.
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

// migrationScripts returns the migration to each version, from 1.
func migrationScripts() (scripts []string, err error) {
	files, err := migrationFiles.ReadDir("migrations")
	for _, file := range files {
		script, unread := migrationFiles.ReadFile("migrations/" + file.Name())
		scripts, err = append(scripts, string(script)), errors.Join(err, unread)
	}
	return scripts, err
}

// layoutAfter returns the tables that the scripts make, in that order, but for those that only running servers need.
// It runs them on a database in memory, so a new table is backed up without anyone thinking of it, and another
// program's is not.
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
	tables := make([]table, len(names))
	for i, name := range names {
		var key []string
		err = errors.Join(err,
			db.SelectContext(ctx, &tables[i].columns, `SELECT name, type FROM pragma_table_info(?) ORDER BY cid`, name),
			db.SelectContext(ctx, &key, `SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk`, name))
		tables[i].name, tables[i].key = name, strings.Join(key, ", ")
	}
	return tables, err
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

// normalise allows for SQLite, which has no booleans, and keeps a value as whatever it was given.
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
			// Both drivers would store that as NULL.
			value = []byte{}
		}
		return value, c.Type == "BYTEA"
	}
	return nil, false
}
