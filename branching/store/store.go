package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/jmoiron/sqlx"
	"github.com/maypok86/otter/v2"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/icefork/icefork/branching/tree"
)

const (
	nodeCacheBytes   = 48 << 20
	commitCacheBytes = 16 << 20
	maxConnections   = 8
)

// Store is an open database.
type Store struct {
	db         *sqlx.DB
	statements sync.Map // query text to *sqlx.Stmt
	nodes      *otter.Cache[int64, *tree.Node]
	commits    *otter.Cache[int64, *Commit]
	queue
}

// Open opens the SQLite file at path, creating and migrating it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := openSQLite(path)
	if err != nil {
		return nil, fmt.Errorf("open the database %s: %w", path, err)
	}
	if err := migrate(ctx, db.DB); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database %s: %w", path, err), db.Close())
	}
	s := &Store{
		db: db,
		nodes: otter.Must(&otter.Options[int64, *tree.Node]{
			MaximumWeight: nodeCacheBytes,
			Weigher:       func(_ int64, n *tree.Node) uint32 { return uint32(n.Size()) },
		}),
		commits: otter.Must(&otter.Options[int64, *Commit]{
			MaximumWeight: commitCacheBytes,
			Weigher:       func(_ int64, c *Commit) uint32 { return uint32(c.size()) },
		}),
		queue: queue{jobs: make(chan *job), loneJobs: make(chan *job), closing: make(chan struct{}), closed: make(chan struct{})},
	}
	go s.serveQueue()
	return s, nil
}

func openSQLite(path string) (*sqlx.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// FULL syncs the log at every commit, and fullfsync makes that reach the disk on macOS too.
	// An immediate transaction takes the write lock first, so what it reads stays true.
	options := url.Values{
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)"},
		"_txlock": {"immediate"},
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	db, err := sqlx.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	return db, nil
}

// Close finishes the writes under way and closes the database.
func (s *Store) Close() error {
	s.stopQueue()
	s.nodes.StopAllGoroutines()
	s.commits.StopAllGoroutines()
	return s.db.Close()
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var next int64
	return s.get(ctx, nil, &next, `SELECT next_id FROM id_counter`)
}

// Node implements tree.Reader.
func (s *Store) Node(ctx context.Context, p tree.Pointer) (*tree.Node, error) {
	if n, ok := s.nodes.GetIfPresent(p.ID); ok {
		return n, nil
	}
	n, err := s.StoredNode(ctx, p)
	if err == nil {
		s.nodes.Set(p.ID, n)
	}
	return n, err
}

// statement returns query prepared, for use in tx unless that is nil.
func (s *Store) statement(ctx context.Context, tx *sqlx.Tx, query string) (*sqlx.Stmt, error) {
	cached, ok := s.statements.Load(query)
	if !ok {
		prepared, err := s.db.PreparexContext(ctx, s.db.Rebind(query))
		if err != nil {
			return nil, err
		}
		if cached, ok = s.statements.LoadOrStore(query, prepared); ok {
			_ = prepared.Close()
		}
	}
	statement, _ := cached.(*sqlx.Stmt)
	if tx != nil {
		statement = tx.StmtxContext(ctx, statement)
	}
	return statement, nil
}

// get reads one row. The query is too short to be worth the goroutine that watching ctx would cost.
func (s *Store) get(ctx context.Context, tx *sqlx.Tx, into any, query string, args ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	statement, err := s.statement(ctx, tx, query)
	if err != nil {
		return err
	}
	return statement.GetContext(ctx, into, args...)
}

// optional reads one row, or returns nil if there is none.
func optional[T any](ctx context.Context, s *Store, tx *sqlx.Tx, query string, args ...any) (*T, error) {
	var row T
	err := s.get(ctx, tx, &row, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the database: %w", err)
	}
	return &row, nil
}

func (s *Store) list(ctx context.Context, tx *sqlx.Tx, into any, query string, args ...any) error {
	if tx != nil {
		// Interrupting a query would roll back the transaction that other writes share.
		ctx = context.WithoutCancel(ctx)
	}
	statement, err := s.statement(ctx, tx, query)
	if err != nil {
		return err
	}
	return statement.SelectContext(ctx, into, args...)
}
