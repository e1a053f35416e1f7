// Package sales is a lake for tests that has one table, a simulated engine, and a clock that the test moves.
package sales

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/ref"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Orders is the table that helpers mean unless they are given another.
var Orders = Table("orders")

// Table names a table in the namespace sales.
func Table(name string) spec.Identifier {
	return spec.Identifier{Namespace: spec.Namespace{"sales"}, Name: name}
}

// Add appends rows with these ids.
func Add(ids ...int64) sim.Operation { return sim.Append(sim.Rows(1, ids...)...) }

// Lake has helpers that fail the test on any error that they do not return.
type Lake struct {
	*laketest.Lake
	T       testing.TB
	Catalog *catalog.Catalog
	Engine  *sim.Engine
	// OnClock is called whenever the lake reads the time, if it is set.
	OnClock func()

	start   time.Time
	elapsed atomic.Int64
}

// New returns a lake whose main has sales.orders, with the rows 1 and 2.
func New(t testing.TB) *Lake {
	t.Helper()
	l := &Lake{T: t, Engine: sim.NewEngine(), start: time.Date(2025, time.May, 19, 6, 0, 0, 0, time.UTC)}
	l.Engine.Now = l.time
	l.open(t.TempDir())
	l.OK(l.Catalog.CreateNamespace(t.Context(), l.Name("main", Table("")), nil))
	l.OK(l.Create("main", Orders))
	l.Write("main", Add(1, 2))
	return l
}

func (l *Lake) open(folder string) {
	l.Lake = laketest.Open(l.T, folder, func() time.Time {
		if l.OnClock != nil {
			l.OnClock()
		}
		return l.time()
	})
	l.Catalog = catalog.New(l.Lake.Lake, catalog.Options{})
}

// Restart opens the lake again, with empty caches.
func (l *Lake) Restart() {
	l.Close()
	l.open(l.Folder)
}

func (l *Lake) time() time.Time { return l.start.Add(time.Duration(l.elapsed.Load())) }

// Pass moves the clock, which otherwise stands still.
func (l *Lake) Pass(d time.Duration) { l.elapsed.Add(int64(d)) }

// OK requires that there is no error.
func (l *Lake) OK(err error) {
	l.T.Helper()
	require.NoError(l.T, err)
}

// Refused requires an error of that kind, which says text.
func (l *Lake) Refused(err error, kind fault.Kind, text string) {
	l.T.Helper()
	require.ErrorIs(l.T, err, kind)
	require.ErrorContains(l.T, err, text)
}

// ErrorOf drops a call's result.
func ErrorOf[T any](_ T, err error) error { return err }

// Name is an identifier at a ref.
func (l *Lake) Name(at string, id spec.Identifier) catalog.Name {
	r, err := ref.Parse(at)
	l.OK(err)
	return catalog.Name{Ref: r, Identifier: id}
}

// Create makes an empty table of the engine's rows.
func (l *Lake) Create(branch string, table spec.Identifier) error {
	return ErrorOf(l.Catalog.CreateTable(l.T.Context(), l.Name(branch, table), sim.Definition(2)))
}

// Load returns a table as a ref has it.
func (l *Lake) Load(at string, table spec.Identifier) catalog.Table {
	l.T.Helper()
	loaded, err := l.Catalog.LoadTable(l.T.Context(), l.Name(at, table))
	l.OK(err)
	return loaded
}

// Try commits an operation. It may be called from any goroutine.
func (l *Lake) Try(branch string, table spec.Identifier, op sim.Operation) error {
	ctx, name := context.Background(), catalog.Name{Ref: ref.Ref{Name: ref.Name(branch)}, Identifier: table}
	loaded, err := l.Catalog.LoadTable(ctx, name)
	if err != nil {
		return err
	}
	commit, err := l.Engine.Plan(loaded.Metadata, op)
	if err != nil {
		return err
	}
	return ErrorOf(l.Catalog.CommitTable(ctx, name.Ref, catalog.TableChange{
		Table: table, Requirements: commit.Requirements, Updates: commit.Updates,
	}))
}

// Write makes a commit of each operation on Orders.
func (l *Lake) Write(branch string, ops ...sim.Operation) {
	l.T.Helper()
	for _, op := range ops {
		l.OK(l.Try(branch, Orders, op))
	}
}

// IDs returns the ids of the rows of Orders, in order.
func (l *Lake) IDs(at string) []int64 {
	l.T.Helper()
	rows, err := l.Engine.Scan(l.Load(at, Orders).Metadata)
	l.OK(err)
	return sim.IDs(rows)
}

// Head returns the hash that a ref leads to.
func (l *Lake) Head(at string) string {
	l.T.Helper()
	commit, err := l.Commit(l.T.Context(), at)
	l.OK(err)
	return commit.Hash
}

// NewBranch opens a branch, and makes a commit there of each operation.
func (l *Lake) NewBranch(name, from string, ops ...sim.Operation) {
	l.T.Helper()
	l.OK(ErrorOf(l.CreateBranch(l.T.Context(), spec.CreateBranchRequest{Name: name, From: from})))
	l.Write(name, ops...)
}

// Rename gives a branch another name.
func (l *Lake) Rename(from, to string) error {
	return ErrorOf(l.UpdateBranch(l.T.Context(), from, spec.UpdateBranchRequest{Name: &to}))
}

// Guard sets a branch's rules.
func (l *Lake) Guard(branch string, rules spec.Rules) {
	l.T.Helper()
	l.OK(ErrorOf(l.SetRules(l.T.Context(), branch, rules)))
}

// Check reports a check on the commit that a ref leads to.
func (l *Lake) Check(at, name, status string) error {
	return ErrorOf(l.ReportCheck(l.T.Context(), at, spec.CheckRequest{Name: name, Status: status}))
}
