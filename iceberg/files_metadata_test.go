package iceberg

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/warehouse"
)

func TestOnlyTheLastTwoVersionsOfALargeTableStayCached(t *testing.T) {
	for padding, wantReads := range map[int]int64{0: 0, 1 << 20: 3} {
		w, err := warehouse.Open(t.Context(), t.TempDir(), nil)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, w.Close()) })
		files := NewFiles(w)
		table := afterUpdates(t, parsedTable(t, sampleTableJSON), fmt.Sprintf(`{"action":"set-properties","updates":{%q:%q,"padding":%q}}`,
			MetadataPathProperty, w.Root()+"/t", strings.Repeat("x", padding)))
		locations := []string{""}
		for range 5 {
			stage := files.Stage()
			location, err := stage.PutTable(table, locations[0])
			require.NoError(t, err)
			require.NoError(t, stage.Flush(t.Context()))
			locations = append([]string{location}, locations...)
		}

		for i, location := range locations[:5] {
			read, err := files.Table(t.Context(), location)
			require.NoError(t, err)
			require.True(t, read.sameContent(table))
			if i < 2 {
				require.Zero(t, w.Stats().Reads)
			}
		}
		require.Equal(t, wantReads, w.Stats().Reads)
	}
}
