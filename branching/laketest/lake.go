package laketest

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/query"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/store/storetest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// Lake is one server's view of the lake in a folder. Each has its own caches.
type Lake struct {
	*branching.Lake
	*merges
	*queries
	Catalog *catalog.Catalog
	Engine  *sim.Engine
	Clock   *Clock

	T testing.TB
	// Ctx is the context of the helpers' calls. It starts with the server's rights.
	Ctx    context.Context
	Folder string
	// Close can be called before the test's end, which calls it anyway.
	Close func()
}

// The aliases give the two services different names as embedded fields.
type (
	merges  = merge.Service
	queries = query.Service
)

// Context returns the test's context, with the server's rights.
func Context(t testing.TB) context.Context { return access.AsServer(t.Context()) }

// New returns an empty lake, whose clock runs.
func New(t testing.TB) *Lake {
	t.Helper()
	return Open(t, t.TempDir(), time.Now)
}

// WithOrders returns a lake whose main has Orders, unpartitioned, with the rows 1 and 2. Its clock stands still.
func WithOrders(t testing.TB) *Lake {
	t.Helper()
	l := Open(t, t.TempDir(), func() time.Time { return time.Date(2025, time.May, 19, 6, 0, 0, 0, time.UTC) })
	l.CreateNamespace("main", "sales")
	l.CreateTable("main", Orders, 2)
	l.Write("main", Add(1, 2))
	return l
}

// Open opens the lake in folder, creating it if need be. Tables may also lie under the allowed roots.
func Open(t testing.TB, folder string, now func() time.Time, allowed ...string) *Lake {
	t.Helper()
	return OpenOn(t, folder, openWarehouse(t, folder, allowed), now)
}

// OpenOn is Open with any warehouse, which the lake then closes.
func OpenOn(t testing.TB, folder string, files *warehouse.Warehouse, now func() time.Time) *Lake {
	t.Helper()
	l := &Lake{T: t, Ctx: access.AsServer(context.Background()), Clock: &Clock{base: now}, Engine: sim.NewEngine()}
	l.Engine.Now = l.Clock.Now
	l.open(folder, files)
	return l
}

func openWarehouse(t testing.TB, folder string, allowed []string) *warehouse.Warehouse {
	t.Helper()
	files, err := warehouse.Open(context.Background(), filepath.Join(folder, "warehouse"), allowed)
	require.NoError(t, err)
	return files
}

func (l *Lake) open(folder string, files *warehouse.Warehouse) {
	t := l.T
	t.Helper()
	database, err := store.Open(l.Ctx, storetest.Address(t, folder))
	require.NoError(t, err)
	l.Folder = folder
	l.Close = sync.OnceFunc(func() { require.NoError(t, errors.Join(database.Close(), files.Close())) })
	t.Cleanup(l.Close)
	l.serve(database, tableio.NewFiles(files))
}

func (l *Lake) serve(database *store.Store, files *tableio.Files) {
	l.T.Helper()
	lake, err := branching.Open(l.Ctx, database, files, l.Clock.readByLake)
	l.OK(err)
	l.Lake, l.merges, l.queries = lake, merge.New(lake), query.New(lake)
	l.Catalog = catalog.New(lake, catalog.Options{})
}

// Restart opens the lake again, with empty caches. Tables may then also lie under the allowed roots.
func (l *Lake) Restart(allowed ...string) {
	l.T.Helper()
	l.Close()
	l.open(l.Folder, openWarehouse(l.T, l.Folder, allowed))
}

// UseFiles replaces the lake's access to metadata files, and so its cache of them. The database stays open.
func (l *Lake) UseFiles(files *tableio.Files) { l.serve(l.Store(), files) }

// ForgetFiles empties the cache of metadata files and manifests.
func (l *Lake) ForgetFiles() { l.UseFiles(tableio.NewFiles(l.Files().Warehouse())) }

// Replica returns a second server of the lake. It shares the clock and the engine, and no cache.
func (l *Lake) Replica() *Lake { return l.ServerOn(l.Folder, openWarehouse(l.T, l.Folder, nil)) }

// ServerOn is Replica on the database of any folder, and on any warehouse.
func (l *Lake) ServerOn(folder string, files *warehouse.Warehouse) *Lake {
	other := *l
	other.open(folder, files)
	return &other
}

// As returns the same server, whose helpers write as the caller.
func (l *Lake) As(caller branching.Caller) *Lake {
	other := *l
	other.Ctx = branching.WithCaller(l.Ctx, caller)
	return &other
}

// Exec runs SQL behind the lake's back, as for a trigger that makes writes fail.
func (l *Lake) Exec(t testing.TB, script string) {
	t.Helper()
	storetest.Exec(t, storetest.Address(t, l.Folder), script)
}
