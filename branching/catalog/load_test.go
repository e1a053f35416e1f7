package catalog_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/store/storetest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
)

func TestLoadOfACachedTableAsksObjectStorageNothing(t *testing.T) {
	ctx, main := laketest.Context(t), ref.Ref{Name: ref.Main}
	inMemory := func(context.Context, string, string) (*blob.Bucket, error) { return memblob.OpenBucket(nil), nil }
	files, err := warehouse.OpenWith(ctx, inMemory, "s3://lake/warehouse", nil)
	require.NoError(t, err)
	database, err := store.Open(ctx, storetest.Address(t, t.TempDir()))
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, database.Close())
		require.NoError(t, files.Close())
	})
	lake, err := branching.Open(ctx, database, tableio.NewFiles(files), time.Now)
	require.NoError(t, err)
	tables, name := catalog.New(lake, catalog.Options{}), catalog.Name{Ref: main, Identifier: laketest.OrdersID}
	require.NoError(t, tables.CreateNamespace(ctx, catalog.Name{
		Ref: main, Identifier: laketest.NamespaceID("sales"),
	}, nil))
	created, err := tables.CreateTable(ctx, name, sim.Definition(2))
	require.NoError(t, err)

	before := files.Stats()
	loaded, err := tables.LoadTable(ctx, name)
	require.NoError(t, err)
	require.Equal(t, created.Location, loaded.Location)
	require.Equal(t, before, files.Stats())
}
