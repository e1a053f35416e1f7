package laketest

import (
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
)

// Add appends rows with these ids, in January.
func Add(ids ...int64) sim.Operation { return AddIn(1, ids...) }

// AddIn appends rows with these ids, in a month.
func AddIn(month int32, ids ...int64) sim.Operation { return sim.Append(sim.Rows(month, ids...)...) }

// Overwrite replaces a month with rows that have these ids.
func Overwrite(month int32, ids ...int64) sim.Operation {
	return sim.Overwrite(sim.InMonths(month), sim.Rows(month, ids...)...)
}

// Write makes a commit of each operation on Orders.
func (l *Lake) Write(branch string, ops ...sim.Operation) {
	l.T.Helper()
	l.WriteTo(branch, Orders, ops...)
}

// WriteTo makes a commit of each operation on a table.
func (l *Lake) WriteTo(branch, table string, ops ...sim.Operation) {
	l.T.Helper()
	for _, op := range ops {
		l.OK(l.TryWrite(branch, table, op))
	}
}

// TryWrite plans an operation on the table's current version, and commits it.
func (l *Lake) TryWrite(branch, table string, op sim.Operation) error {
	name := l.Name(branch, ID(table))
	loaded, err := l.Catalog.LoadTable(l.Ctx, name)
	if err != nil {
		return err
	}
	commit, err := l.Engine.Plan(loaded.Metadata, op)
	if err != nil {
		return err
	}
	return l.TrySend(name, commit)
}

// TrySend commits what the engine has planned.
func (l *Lake) TrySend(name catalog.Name, commit sim.Commit) error {
	change := catalog.TableChange{Table: name.Identifier, Requirements: commit.Requirements, Updates: commit.Updates}
	return ErrorOf(l.Catalog.CommitTable(l.Ctx, name.Ref, change))
}

// IDs returns the ids of the rows of Orders, in order.
func (l *Lake) IDs(at string) []int64 {
	l.T.Helper()
	rows, err := l.Engine.Scan(l.Metadata(at))
	l.OK(err)
	return sim.IDs(rows)
}

// Scan returns a table's rows, once its snapshot has passed the engine's checks.
func (l *Lake) Scan(at, table string) []sim.ScannedRow {
	l.T.Helper()
	metadata := l.Load(at, table).Metadata
	l.OK(l.Engine.Check(metadata))
	rows, err := l.Engine.Scan(metadata)
	l.OK(err)
	return rows
}

// RequireRows requires that Orders has the rows with these ids.
func (l *Lake) RequireRows(at string, ids ...int64) {
	l.T.Helper()
	l.RequireRowsOf(at, Orders, ids...)
}

// RequireRowsOf requires that a table has the rows with these ids.
func (l *Lake) RequireRowsOf(at, table string, ids ...int64) {
	l.T.Helper()
	require.Equal(l.T, ids, sim.IDs(l.Scan(at, table)), "the rows of %s at %s", table, at)
}
