package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const sqliteConnections = 8

type sqlite struct {
	db         *sqlx.DB
	path       string
	statements sync.Map // query text to *sqlx.Stmt
}

func connectSQLite(path string) (*sqlx.DB, backend, error) {
	absolute, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(absolute), 0o777)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	// FULL syncs the log at every commit, and fullfsync makes that reach the disk on macOS too.
	// An immediate transaction takes the write lock first, so what it reads stays true.
	options := url.Values{
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)"},
		"_txlock": {"immediate"},
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: options.Encode()}
	db, err := sqlx.Open("sqlite", address.String())
	if err != nil {
		return nil, nil, err
	}
	db.SetMaxOpenConns(sqliteConnections)
	db.SetMaxIdleConns(sqliteConnections)
	return db, &sqlite{db: db, path: path}, nil
}

func (s *sqlite) String() string { return s.path }

func (*sqlite) era() int64 { return 0 }

func (*sqlite) dialect() goose.Dialect { return goose.DialectSQLite3 }

// translate uses the one type name under which SQLite stores rows by their key.
func (*sqlite) translate(script string) string {
	return strings.ReplaceAll(script, "BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY")
}

func (*sqlite) alone(_ context.Context, migrate func() error) error { return migrate() }

func (s *sqlite) prepare(ctx context.Context, query string) (*sqlx.Stmt, error) {
	cached, ok := s.statements.Load(query)
	if !ok {
		prepared, err := s.db.PreparexContext(ctx, query)
		if err != nil {
			return nil, err
		}
		if cached, ok = s.statements.LoadOrStore(query, prepared); ok {
			_ = prepared.Close()
		}
	}
	statement, _ := cached.(*sqlx.Stmt)
	return statement, nil
}

// get is too short to be worth the goroutine that watching ctx would cost.
func (s *sqlite) get(ctx context.Context, into any, query string, args []any) error {
	ctx = context.WithoutCancel(ctx)
	prepared, err := s.prepare(ctx, query)
	if err != nil {
		return err
	}
	return prepared.GetContext(ctx, into, args...)
}

func (s *sqlite) list(ctx context.Context, into any, query string, args []any) error {
	prepared, err := s.prepare(ctx, query)
	if err != nil {
		return err
	}
	return prepared.SelectContext(ctx, into, args...)
}

func (s *sqlite) begin(ctx context.Context) (_ transaction, o opening, err error) {
	sql, err := s.db.BeginTxx(ctx, nil)
	if err != nil {
		return nil, o, err
	}
	tx := &sqliteTransaction{s, sql}
	if err := tx.get(ctx, &o, selectOpening, nil); err != nil {
		tx.rollback(ctx)
		return nil, o, err
	}
	return tx, o, nil
}

type sqliteTransaction struct {
	database *sqlite
	sql      *sqlx.Tx
}

func (tx *sqliteTransaction) with(ctx context.Context, query string, use func(*sqlx.Stmt) error) error {
	prepared, err := tx.database.prepare(ctx, query)
	if err != nil {
		return err
	}
	return use(tx.sql.StmtxContext(ctx, prepared))
}

func (tx *sqliteTransaction) get(ctx context.Context, into any, query string, args []any) error {
	return tx.with(ctx, query, func(s *sqlx.Stmt) error { return s.GetContext(ctx, into, args...) })
}

func (tx *sqliteTransaction) list(ctx context.Context, into any, query string, args []any) error {
	return tx.with(ctx, query, func(s *sqlx.Stmt) error { return s.SelectContext(ctx, into, args...) })
}

func (tx *sqliteTransaction) exec(ctx context.Context, s statement) error {
	return tx.with(ctx, s.query, func(prepared *sqlx.Stmt) error {
		_, err := prepared.ExecContext(ctx, s.args...)
		return err
	})
}

func (tx *sqliteTransaction) commit(ctx context.Context, last []statement) error {
	for _, s := range last {
		if err := tx.exec(ctx, s); err != nil {
			tx.rollback(ctx)
			return err
		}
	}
	err := tx.sql.Commit()
	// On a full disk the log's last record, which is what commits, was not written.
	if cause, ok := errors.AsType[*driver.Error](err); err == nil || ok && cause.Code() == codes.SQLITE_FULL {
		return err
	}
	return fmt.Errorf("%w: %w", errUnconfirmed, err)
}

// landed cannot tell: after a failed sync, what the file shows now and after a crash may differ.
func (*sqliteTransaction) landed(context.Context) (bool, error) { return false, errors.ErrUnsupported }

func (tx *sqliteTransaction) rollback(context.Context) { _ = tx.sql.Rollback() }
