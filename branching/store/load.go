package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3/database"
)

// A loader flushes its rows once it has this many, or this many bytes.
const loadRows, loadBytes = 1024, 4 << 20

// Load fills an empty database with the output of Dump at that schema and time, migrates it, and puts GC on hold. It
// does so in one transaction, so the database is still empty if it fails.
func Load(ctx context.Context, address string, schema int64, dumpedAt time.Time, replay func(Sink) error) (err error) {
	scripts, err := migrationScripts()
	if err != nil {
		return err
	}
	if err := checkSchema(schema, int64(len(scripts))); err != nil {
		return fmt.Errorf("the backup cannot be restored: %s", err.Error())
	}
	if schema < 1 {
		return fmt.Errorf("the backup cannot be restored: no Icefork has the schema %d", schema)
	}
	db, backend, err := connect(address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	err = backend.withMigrationLock(ctx, func() error {
		if db.GetContext(ctx, new(int64), selectSchema) == nil {
			return errors.New("it holds a lake already, as any does on which a server has started; name a new, empty one")
		}
		tx, err := db.BeginTxx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		l := &loader{ctx: ctx, backend: backend, tx: tx}
		if err := l.load(scripts, int(schema), dumpedAt, replay); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		return tx.Commit()
	})
	if err != nil {
		return fmt.Errorf("restore into the database %s: %w", backend, err)
	}
	return nil
}

// loader is the Sink that inserts rows. Its table and column names come from the migrations, so nothing in a backup
// becomes SQL.
type loader struct {
	ctx     context.Context //nolint:containedctx // a loader lives for one transaction
	backend backend
	tx      *sqlx.Tx

	// missing are the tables still to come.
	missing []table
	current table
	rows    [][]any
	bytes   int
}

func (l *loader) load(scripts []string, schema int, dumpedAt time.Time, replay func(Sink) error) (err error) {
	if l.missing, err = layoutAfter(l.ctx, scripts[:schema]); err != nil {
		return err
	}
	if err := liftTimeouts(l.ctx, l.backend, l.tx); err != nil {
		return err
	}
	if err := l.recordVersions(len(scripts)); err != nil {
		return err
	}
	if err := l.migrate(scripts[:schema]); err != nil {
		return err
	}
	var emptying script
	for _, t := range slices.Backward(l.missing) {
		// A migration may have inserted a row.
		emptying.add("DELETE FROM " + t.name)
	}
	if err := l.run(emptying); err != nil {
		return err
	}
	if err := replay(l); err != nil {
		return err
	}
	if len(l.missing) > 0 {
		return fmt.Errorf("the backup lacks the table %s", l.missing[0].name)
	}
	if err := l.flush(); err != nil {
		return err
	}
	if err := l.migrate(scripts[schema:]); err != nil {
		return err
	}
	return l.run(script{
		{`DELETE FROM gc_hold`, nil}, {`INSERT INTO gc_hold (backup_at) VALUES (?)`, []any{dumpedAt.UnixMicro()}},
	})
}

// recordVersions does goose's bookkeeping, since goose would commit each migration by itself.
func (l *loader) recordVersions(latest int) error {
	versions, err := database.NewStore(l.backend.dialect(), "schema_versions")
	if err != nil {
		return err
	}
	if err := versions.CreateVersionTable(l.ctx, l.tx); err != nil {
		return err
	}
	for version := range latest + 1 {
		if err := versions.Insert(l.ctx, l.tx, database.InsertRequest{Version: int64(version)}); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) migrate(scripts []string) error {
	for _, script := range scripts {
		if _, err := l.tx.ExecContext(l.ctx, l.backend.translate(script)); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) run(statements script) error {
	for _, s := range statements {
		if _, err := l.tx.ExecContext(l.ctx, l.tx.Rebind(s.query), s.args...); err != nil {
			return err
		}
	}
	return nil
}

// Table implements Sink.
func (l *loader) Table(name string, columns []string) error {
	if err := l.flush(); err != nil {
		return err
	}
	i := slices.IndexFunc(l.missing, func(t table) bool {
		return t.name == name && slices.Equal(t.columnNames(), columns)
	})
	if i < 0 {
		return fmt.Errorf("the backup's table %.100q does not belong to its schema", name)
	}
	l.current = l.missing[i]
	l.missing = slices.Delete(l.missing, i, i+1)
	return nil
}

// Row implements Sink.
func (l *loader) Row(values []any) error {
	if err := l.current.normalise(values); err != nil {
		return err
	}
	for _, value := range values {
		switch v := value.(type) {
		case string:
			l.bytes += len(v)
		case []byte:
			l.bytes += len(v)
		}
	}
	l.rows = append(l.rows, values)
	if len(l.rows) < loadRows && l.bytes < loadBytes {
		return nil
	}
	return l.flush()
}

func (l *loader) flush() error {
	var inserts script
	insertRows(&inserts, l.current.name+" ("+strings.Join(l.current.columnNames(), ", ")+")", l.rows,
		func(row []any) []any { return row })
	l.rows, l.bytes = nil, 0
	if err := l.run(inserts); err != nil {
		return fmt.Errorf("fill the table %s: %w", l.current.name, err)
	}
	return nil
}
