package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"github.com/icefork/icefork/spec/fault"
)

// backend is what SQLite and PostgreSQL do differently. All else is one set of queries, with ? for each argument.
type backend interface {
	// String names the database, without its password.
	fmt.Stringer
	querier
	// begin waits until no server is writing, and keeps all others from it until the transaction ends.
	begin(ctx context.Context) (transaction, opening, error)
	// probeWrite runs emptyWrite without waiting for a write that is under way.
	probeWrite(ctx context.Context) error
	// forLongRead returns where to read from at the pace of a client, without harm to writes.
	forLongRead(ctx context.Context) (_ *sqlx.DB, release func())
	// era changes when the database is another process than before, which may know less: see failover.go.
	era() int64

	dialect() goose.Dialect
	// translate adapts a migration.
	translate(script string) string
	// alone runs migrations while no other server does.
	alone(ctx context.Context, migrate func() error) error
}

type querier interface {
	get(ctx context.Context, into any, query string, args []any) error
	list(ctx context.Context, into any, query string, args []any) error
}

type transaction interface {
	querier
	exec(ctx context.Context, s statement) error
	// commit runs the last statements, and ends the transaction whatever happens.
	// Nothing was stored if it fails, unless the error is errUnconfirmed.
	commit(ctx context.Context, last []statement) error
	// landed finds out whether a commit that failed with errUnconfirmed was stored.
	landed(ctx context.Context) (bool, error)
	// rollback does nothing once the transaction has ended.
	rollback(ctx context.Context)
}

var (
	// errDisconnected marks a failure that is not the statement's fault, and that a later try may not meet.
	errDisconnected = errors.New("the database cannot be reached")
	errUnconfirmed  = errors.New("the database did not confirm the write")
)

type statement struct {
	query string
	args  []any
}

// opening is what every transaction needs to know, read as it begins.
type opening struct {
	Horizon
	NextID    int64 `db:"next_id"`
	LastEvent int64 `db:"last_event"`
	Schema    int64 `db:"version"`
}

const selectOpening = `SELECT at, set_at, (SELECT next_id FROM id_counter) AS next_id,
	(SELECT COALESCE(MAX(id), 0) FROM events) AS last_event, (` + selectSchema + `) AS version FROM horizon`

// checkText refuses what PostgreSQL cannot store as text, so that a lake can always move there.
func checkText(args []any) error {
	for _, arg := range args {
		if text, ok := arg.(string); ok && !isText(text) {
			return fault.BadRequest.Errorf("%.100q is not UTF-8, or holds a NUL", text)
		}
	}
	return nil
}

func isText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }
