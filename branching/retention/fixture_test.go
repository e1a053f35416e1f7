package retention_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/retention"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

const (
	// orders is the table that helpers mean unless they are given another.
	orders = "sales.orders"
	day    = 24 * time.Hour
)

// clock runs with the real one, and can be moved.
// Files get their times from the real one, so moving it on ages them all.
type clock struct{ ahead atomic.Int64 }

func (c *clock) now() time.Time          { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *clock) advance(d time.Duration) { c.ahead.Add(int64(d)) }

// lake is a lake with its keeper and an engine. Its helpers fail the test on any error that they do not return.
type lake struct {
	*laketest.Lake
	t       testing.TB
	ctx     context.Context
	clock   *clock
	keeper  *retention.Keeper
	catalog *catalog.Catalog
	engine  *sim.Engine
}

// emptyLake has the namespace sales and nothing else.
func emptyLake(t testing.TB) *lake {
	l := &lake{t: t, ctx: context.Background(), clock: &clock{}, engine: sim.NewEngine()}
	l.engine.Now = l.clock.now
	l.serve(t.TempDir())
	l.ok(l.catalog.CreateNamespace(l.ctx, l.name("main", spec.Identifier{Namespace: []string{"sales"}}), nil))
	return l
}

// newLake has orders on main, partitioned by month, with rows 1 and 2 in January and 3 and 4 in February.
func newLake(t testing.TB) *lake {
	l := emptyLake(t)
	l.createTable("main", orders)
	l.write("main", add(1, 1, 2), add(2, 3, 4))
	return l
}

func (l *lake) serve(folder string, allowed ...string) {
	l.use(laketest.Open(l.t, folder, l.clock.now, allowed...))
}

func (l *lake) use(opened *laketest.Lake) {
	l.Lake = opened
	l.keeper, l.catalog = retention.New(l.Lake.Lake), catalog.New(l.Lake.Lake, catalog.Options{})
	l.keeper.RetryAtOnce()
	l.t.Cleanup(l.keeper.Close)
}

// restart serves the lake again, with nothing in its caches.
func (l *lake) restart() {
	l.keeper.Close()
	l.Close()
	l.serve(l.Folder)
}

func (l *lake) ok(err error) {
	l.t.Helper()
	require.NoError(l.t, err)
}

func add(month int32, ids ...int64) sim.Operation { return sim.Append(sim.Rows(month, ids...)...) }

func overwrite(month int32, ids ...int64) sim.Operation {
	return sim.Overwrite(sim.InMonths(month), sim.Rows(month, ids...)...)
}

func tableID(dotted string) spec.Identifier {
	levels := strings.Split(dotted, ".")
	return spec.Identifier{Namespace: levels[:len(levels)-1], Name: levels[len(levels)-1]}
}

func duration(d time.Duration) *spec.Duration { return new(spec.Duration(d)) }

func (l *lake) name(at string, id spec.Identifier) catalog.Name {
	r, err := ref.Parse(at)
	if err != nil {
		panic(err)
	}
	return catalog.Name{Ref: r, Identifier: id}
}

func (l *lake) branch(name, from string) {
	l.t.Helper()
	_, err := l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: name, From: from})
	l.ok(err)
}

func (l *lake) tag(name, from string) {
	l.t.Helper()
	_, err := l.CreateTag(l.ctx, spec.CreateTagRequest{Name: name, From: from})
	l.ok(err)
}

func (l *lake) merge(source, target string) {
	l.t.Helper()
	_, err := l.Merge(l.ctx, target, spec.MergeRequest{Source: source})
	l.ok(err)
}

// head returns a ref to the commit that at is now.
func (l *lake) head(at string) string {
	l.t.Helper()
	commit, err := l.Commit(l.ctx, at)
	l.ok(err)
	return "@" + commit.Hash
}

func (l *lake) createTable(branch, table string) {
	l.t.Helper()
	_, err := l.catalog.CreateTable(l.ctx, l.name(branch, tableID(table)), sim.Definition(2, "month"))
	l.ok(err)
}

func (l *lake) drop(branch, table string) {
	l.t.Helper()
	l.ok(l.catalog.Drop(l.ctx, spec.KindTable, l.name(branch, tableID(table))))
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
		l.ok(l.tryWrite(branch, table, op))
	}
}

// tryWrite may be called from any goroutine.
func (l *lake) tryWrite(branch, table string, op sim.Operation) error {
	name := l.name(branch, tableID(table))
	loaded, err := l.catalog.LoadTable(l.ctx, name)
	if err != nil {
		return err
	}
	commit, err := l.engine.Plan(loaded.Metadata, op)
	if err != nil {
		return err
	}
	return l.send(name, commit)
}

func (l *lake) send(name catalog.Name, commit sim.Commit) error {
	_, err := l.catalog.CommitTable(l.ctx, name.Ref, catalog.TableChange{
		Table: name.Identifier, Requirements: commit.Requirements, Updates: commit.Updates,
	})
	return err
}

// requireRows also checks that every snapshot of orders has its files on disk, which the engine's own scan would not
// notice.
func (l *lake) requireRows(at string, ids ...int64) {
	l.t.Helper()
	table := l.table(at)
	l.requireOnDisk(table)
	rows, err := l.engine.Scan(table)
	l.ok(err)
	require.Equal(l.t, ids, sim.IDs(rows), "the rows at %s", at)
}

func (l *lake) requireOnDisk(table *iceberg.Table) {
	l.t.Helper()
	const removed = 2
	for _, s := range table.Snapshots {
		require.FileExists(l.t, pathOf(s.ManifestList))
		entries, err := l.engine.Entries(s)
		l.ok(err)
		for _, e := range entries {
			if require.FileExists(l.t, pathOf(e.Manifest)); e.Status != removed {
				require.FileExists(l.t, pathOf(e.Path))
			}
		}
	}
}

func pathOf(location string) string {
	return strings.TrimPrefix(strings.TrimPrefix(location, "file:"), "//")
}

// onDisk returns the size of each file in the warehouse but its owner's mark, by path.
func (l *lake) onDisk() map[string]int64 {
	l.t.Helper()
	sizes := map[string]int64{}
	l.ok(filepath.WalkDir(filepath.Join(l.Folder, "warehouse"), func(path string, e fs.DirEntry, err error) error {
		if err != nil || !e.Type().IsRegular() || strings.HasPrefix(e.Name(), ".icefork-owner") {
			return err
		}
		info, err := os.Stat(path)
		if err == nil {
			sizes[path] = info.Size()
		}
		return err
	}))
	return sizes
}

func (l *lake) bytesOnDisk() (total int64) {
	for _, size := range l.onDisk() {
		total += size
	}
	return total
}

// tryGC returns a collection once it has ended, well or not. It may be called from any goroutine.
func (l *lake) tryGC(request spec.GCRequest) (spec.GCJob, error) {
	job, err := l.keeper.StartGC(l.ctx, request)
	for err == nil && job.State == spec.JobRunning {
		time.Sleep(2 * time.Millisecond)
		job, err = l.keeper.GC(l.ctx, job.ID)
	}
	return job, err
}

func (l *lake) gc(request spec.GCRequest) spec.GCJob {
	l.t.Helper()
	job, err := l.tryGC(request)
	l.ok(err)
	require.Equal(l.t, spec.JobSucceeded, job.State, job.Error)
	return job
}

// collectLater moves the clock past the default retention, and collects.
func (l *lake) collectLater() spec.GCJob {
	l.t.Helper()
	l.clock.advance(retention.DefaultRetainHistory + day)
	return l.gc(spec.GCRequest{Apply: true})
}

func (l *lake) requireVerified() {
	l.t.Helper()
	result, err := l.keeper.Verify(l.ctx)
	l.ok(err)
	require.Empty(l.t, result.Problems)
}
