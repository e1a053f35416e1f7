package iceberg

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/warehouse"
)

func TestTheNewestVersionsStayCachedHoweverMuchIsWritten(t *testing.T) {
	w, err := warehouse.Open(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	files := NewFiles(w)
	table := afterUpdates(t, parsedTable(t, sampleTableJSON), fmt.Sprintf(`{"action":"set-properties","updates":{%q:%q,"padding":%q}}`,
		MetadataPathProperty, w.Root()+"/t", strings.Repeat("x", 1<<20)))
	write := func(previous string) string {
		stage := files.Stage()
		location, err := stage.PutTable(table, previous)
		require.NoError(t, err)
		require.NoError(t, stage.Flush(t.Context()))
		return location
	}
	readsOf := func(location string) int64 {
		before := w.Stats().Reads
		read, err := files.Table(t.Context(), location)
		require.NoError(t, err)
		require.True(t, read.sameContent(table))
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
