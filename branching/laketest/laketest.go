// Package laketest opens lakes for tests, on a real database and a real warehouse.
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
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/query"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/store/storetest"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
)

// Lake is one server's hold on the lake in a folder. Each has its own caches.
type Lake struct {
	*branching.Lake
	Services
	Folder string
	// Close can be called before the test's end, which calls it anyway.
	Close func()
}

// The aliases give the two services different names as embedded fields.
type (
	merges  = merge.Service
	queries = query.Service
)

// Services lets a test merge and query through its lake.
type Services struct {
	*merges
	*queries
}

// ServicesOf returns the services of a lake.
func ServicesOf(lake *branching.Lake) Services { return Services{merge.New(lake), query.New(lake)} }

// Open opens the lake in folder, creating it if need be. Tables may also lie under the allowed roots.
func Open(t testing.TB, folder string, now func() time.Time, allowed ...string) *Lake {
	t.Helper()
	files, err := warehouse.Open(context.Background(), filepath.Join(folder, "warehouse"), allowed)
	require.NoError(t, err)
	return OpenOn(t, folder, files, now)
}

// OpenOn is Open with any warehouse, which the lake then closes.
func OpenOn(t testing.TB, folder string, files *warehouse.Warehouse, now func() time.Time) *Lake {
	t.Helper()
	l, ctx := &Lake{Folder: folder}, context.Background()
	database, err := store.Open(ctx, storetest.Address(t, folder))
	require.NoError(t, err)
	l.Close = sync.OnceFunc(func() { require.NoError(t, errors.Join(database.Close(), files.Close())) })
	t.Cleanup(l.Close)
	l.Lake, err = branching.Open(ctx, database, tableio.NewFiles(files), now)
	require.NoError(t, err)
	l.Services = ServicesOf(l.Lake)
	return l
}

// Exec runs SQL behind the lake's back, as for a trigger that makes writes fail.
func (l *Lake) Exec(t testing.TB, script string) {
	t.Helper()
	storetest.Exec(t, storetest.Address(t, l.Folder), script)
}

// StoreProperty sets a table's property past the catalog's safeguards, as an earlier release may have.
func StoreProperty(t testing.TB, l *branching.Lake, branch string, table spec.Identifier, name, value string) {
	t.Helper()
	ctx := context.Background()
	key, err := entry.Relations.Key(table)
	require.NoError(t, err)
	target, err := ref.Parse(branch)
	require.NoError(t, err)
	_, err = branching.Write(ctx, l, target, spec.CommitOptions{}, func(d *branching.Draft) (bool, error) {
		old, err := d.Get(ctx, key)
		require.NoError(t, err)
		stored, err := d.Batch.TableOf(ctx, old)
		require.NoError(t, err)
		edit := stored.Edit()
		edit.Properties[name] = value
		stored, err = edit.Finish(old.MetadataLocation, l.Now())
		require.NoError(t, err)
		next, err := d.Batch.PutVersion(ctx, old, stored, entry.NewRevision)
		require.NoError(t, err)
		d.Message = "Set " + name
		return true, d.Put(ctx, key, next)
	})
	require.NoError(t, err)
}

// Together calls do for each i below count, all at once, and returns the results in that order.
func Together[T any](count int, do func(i int) T) []T {
	results, start := make([]T, count), make(chan struct{})
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() {
			<-start
			results[i] = do(i)
		})
	}
	close(start)
	group.Wait()
	return results
}
