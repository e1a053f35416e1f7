package merge_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// orders is the table that helpers mean unless they are given another.
const orders = "sales.orders"

// lake is a lake with an engine. Its helpers fail the test on any error that they do not return.
type lake struct {
	*branching.Lake
	laketest.Services
	t       reporter
	ctx     context.Context
	store   *store.Store
	catalog *catalog.Catalog
	engine  *sim.Engine
}

type reporter interface {
	require.TestingT
	Helper()
}

func openLake(t reporter, folder string) (l *lake, closeLake func()) {
	ctx := context.Background()
	s, err := store.Open(ctx, filepath.Join(folder, "lake.db"))
	require.NoError(t, err)
	w, err := warehouse.Open(ctx, filepath.Join(folder, "warehouse"), nil)
	require.NoError(t, err)
	l = &lake{t: t, ctx: ctx, store: s, engine: sim.NewEngine()}
	l.start(w)
	return l, func() { require.NoError(t, errors.Join(s.Close(), w.Close())) }
}

// start serves the lake with no file in its cache.
func (l *lake) start(w *warehouse.Warehouse) {
	var err error
	l.Lake, err = branching.Open(l.ctx, l.store, tableio.NewFiles(w), time.Now)
	require.NoError(l.t, err)
	l.Services = laketest.ServicesOf(l.Lake)
	l.catalog = catalog.New(l.Lake, catalog.Options{})
}

func emptyLake(t testing.TB) *lake {
	l, closeLake := openLake(t, t.TempDir())
	t.Cleanup(closeLake)
	return l
}

// forked returns a lake in which the branch dev has just left main. There orders is
// partitioned by month, with rows 1 and 2 in January and 3 and 4 in February, a file for each month.
func forked(t testing.TB, formatVersion int, before ...sim.Operation) *lake {
	l := emptyLake(t)
	l.createNamespace("main", "sales")
	l.createTable("main", orders, formatVersion, "month")
	l.write("main", add(1, 1, 2), add(2, 3, 4))
	l.write("main", before...)
	l.branch("dev", "main")
	return l
}

func add(month int32, ids ...int64) sim.Operation { return sim.Append(sim.Rows(month, ids...)...) }

func overwrite(month int32, ids ...int64) sim.Operation {
	return sim.Overwrite(sim.InMonths(month), sim.Rows(month, ids...)...)
}

func tableID(dotted string) spec.Identifier {
	levels := strings.Split(dotted, ".")
	return spec.Identifier{Namespace: levels[:len(levels)-1], Name: levels[len(levels)-1]}
}

func namespaceID(dotted string) spec.Identifier {
	return spec.Identifier{Namespace: strings.Split(dotted, ".")}
}

func (l *lake) name(at string, id spec.Identifier) catalog.Name {
	r, err := ref.Parse(at)
	require.NoError(l.t, err)
	return catalog.Name{Ref: r, Identifier: id}
}

func (l *lake) ok(err error) {
	l.t.Helper()
	require.NoError(l.t, err)
}

func (l *lake) branch(name, from string) {
	l.t.Helper()
	_, err := l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: name, From: from})
	l.ok(err)
}

func (l *lake) commit(at string) spec.Commit {
	l.t.Helper()
	commit, err := l.Commit(l.ctx, at)
	l.ok(err)
	return commit
}

// head returns a ref to the commit that at is now.
func (l *lake) head(at string) string { return "@" + l.commit(at).Hash }

func (l *lake) createNamespace(branch, name string, keysAndValues ...string) {
	l.t.Helper()
	l.ok(l.catalog.CreateNamespace(l.ctx, l.name(branch, namespaceID(name)), pairs(keysAndValues...)))
}

func pairs(keysAndValues ...string) map[string]string {
	m := map[string]string{}
	for i := 0; i < len(keysAndValues); i += 2 {
		m[keysAndValues[i]] = keysAndValues[i+1]
	}
	return m
}

func (l *lake) createTable(branch, name string, formatVersion int, partitionBy ...string) {
	l.t.Helper()
	_, err := l.catalog.CreateTable(l.ctx, l.name(branch, tableID(name)), sim.Definition(formatVersion, partitionBy...))
	l.ok(err)
}

func (l *lake) drop(branch, table string) {
	l.t.Helper()
	l.ok(l.catalog.Drop(l.ctx, spec.KindTable, l.name(branch, tableID(table))))
}

func (l *lake) rename(branch, from, to string) {
	l.t.Helper()
	l.ok(l.catalog.Rename(l.ctx, spec.KindTable, l.name(branch, tableID(from)), tableID(to)))
}

func (l *lake) exists(at, table string) bool {
	err := l.catalog.Exists(l.ctx, spec.KindTable, l.name(at, tableID(table)))
	if !errors.Is(err, fault.NoSuchTable) {
		l.ok(err)
	}
	return err == nil
}

func (l *lake) load(at, table string) catalog.Table {
	l.t.Helper()
	loaded, err := l.catalog.LoadTable(l.ctx, l.name(at, tableID(table)))
	l.ok(err)
	return loaded
}

func (l *lake) table(at string) *iceberg.Table { return l.load(at, orders).Metadata }

// write makes a commit of each operation.
func (l *lake) write(branch string, ops ...sim.Operation) {
	l.t.Helper()
	l.writeTo(branch, orders, ops...)
}

func (l *lake) writeTo(branch, table string, ops ...sim.Operation) {
	l.t.Helper()
	for _, op := range ops {
		l.ok(l.tryWrite(ref.Name(branch), table, op))
	}
}

// tryWrite may be called from any goroutine.
func (l *lake) tryWrite(branch ref.Name, table string, op sim.Operation) error {
	name := catalog.Name{Ref: ref.Ref{Name: branch}, Identifier: tableID(table)}
	loaded, err := l.catalog.LoadTable(l.ctx, name)
	if err != nil {
		return err
	}
	commit, err := l.engine.Plan(loaded.Metadata, op)
	if err == nil {
		_, err = l.catalog.CommitTable(l.ctx, name.Ref, catalog.TableChange{
			Table: name.Identifier, Requirements: commit.Requirements, Updates: commit.Updates,
		})
	}
	return err
}

// scan returns a table's rows, once its snapshot has passed the engine's checks.
func (l *lake) scan(at, table string) []sim.ScannedRow {
	l.t.Helper()
	metadata := l.load(at, table).Metadata
	l.ok(l.engine.Check(metadata))
	rows, err := l.engine.Scan(metadata)
	l.ok(err)
	return rows
}

func (l *lake) requireRows(at string, ids ...int64) {
	l.t.Helper()
	l.requireRowsOf(at, orders, ids...)
}

func (l *lake) requireRowsOf(at, table string, ids ...int64) {
	l.t.Helper()
	require.Equal(l.t, ids, sim.IDs(l.scan(at, table)), "the rows of %s at %s", table, at)
}

// appendedSince returns the ids that an incremental reader gets, which has read orders as far as older.
func (l *lake) appendedSince(at string, older *iceberg.Table) []int64 {
	l.t.Helper()
	rows, err := l.engine.AppendedSince(l.table(at), older.Current())
	l.ok(err)
	return sim.IDs(rows)
}

// requireHistoryKept checks that each ancestor of older's current snapshot is one of orders' at the ref.
func (l *lake) requireHistoryKept(at string, older *iceberg.Table) {
	l.t.Helper()
	require.Subset(l.t, snapshotIDs(sim.History(l.table(at))), snapshotIDs(sim.History(older)), "the ancestors at %s", at)
}

func snapshotIDs(snapshots []*iceberg.Snapshot) []int64 {
	ids := []int64{}
	for _, s := range snapshots {
		ids = append(ids, s.ID)
	}
	return ids
}
