package tableio

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/warehouse"
)

func TestTheNewestVersionsStayCachedHoweverMuchIsWritten(t *testing.T) {
	w, err := warehouse.Open(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	files := NewFiles(w)
	definition := sim.Definition(2)
	definition.Location, definition.Properties = w.Root()+"/t", map[string]string{"padding": strings.Repeat("x", 1<<20)}
	table, err := iceberg.NewTable(definition, uuid.NewString(), time.Now())
	require.NoError(t, err)
	write := func(previous string) string {
		batch := files.NewBatch()
		location, err := batch.PutTable(table, previous)
		require.NoError(t, err)
		require.NoError(t, batch.Flush(t.Context()))
		return location
	}
	readsOf := func(location string) int64 {
		before := w.Stats().Reads
		read, err := files.Table(t.Context(), location)
		require.NoError(t, err)
		require.Equal(t, table.JSON(), read.JSON())
		return w.Stats().Reads - before
	}

	first := write("")
	second := write(first)
	busy := write(second)
	require.Equal(t, []int64{1, 0, 0}, []int64{readsOf(first), readsOf(second), readsOf(busy)})
	for range writtenCacheBytes / weightOf(table) {
		write("")
		require.Zero(t, readsOf(busy))
	}
	require.LessOrEqual(t, files.written.weight, writtenCacheBytes)
	require.EqualValues(t, 1, readsOf(second))
	files.Forget(busy)
	require.EqualValues(t, 1, readsOf(busy))
}
