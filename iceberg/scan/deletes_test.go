package scan

import (
	"testing"

	icebergo "github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

// rowsWith returns a row for each of these values of the first column. Every other column has its first value.
func (t *typedTable) rowsWith(indexes ...int) (rows []typedRow) {
	for _, index := range indexes {
		rows = append(rows, append(typedRow{index}, make(typedRow, len(t.columns)-1)...))
	}
	return rows
}

func TestEqualityDeletesGoByTheStatisticsOfTheirKeys(t *testing.T) {
	table := newTypedTable(t, nil)
	deleteKeys := func(indexes ...int) icebergo.DataFile {
		rows := table.rowsWith(indexes...)
		rows[0][1] = 3
		return table.newFile(icebergo.EntryContentEqDeletes, rows, true).EqualityFieldIDs([]int{1}).Build()
	}
	low := table.dataFile(table.rowsWith(0, 2), true)
	high := table.dataFile(table.rowsWith(4, null), true)
	unknown := table.dataFile(table.rowsWith(6), false)
	ofLow, ofNull := deleteKeys(2), deleteKeys(null)
	table.commit([]icebergo.DataFile{low, high, unknown}, []icebergo.DataFile{ofLow, ofNull})

	everything := map[string][]string{
		low.FilePath(): {ofLow.FilePath()}, high.FilePath(): {ofNull.FilePath()},
		unknown.FilePath(): {ofLow.FilePath(), ofNull.FilePath()},
	}
	require.Equal(t, everything, table.planned(`{}`))
	// The deletes have another value in this column, which is no key.
	require.Equal(t, everything, table.planned(`{"filter": `+termTest("eq", "long", table.columns[1].values[0])+`}`))
	// A file keeps the deletes of rows that fail the filter.
	delete(everything, high.FilePath())
	require.Equal(t, everything, table.planned(`{"filter": `+termTest("eq", "int", table.columns[0].values[0])+`}`))
}

func TestPositionDeletesGoByTheBoundsOfTheirPaths(t *testing.T) {
	// The partition value is null, which must equal itself.
	table := newTypedTable(t, map[int]string{0: "identity"})
	rows := table.rowsWith(null)
	a, b, c := table.dataFile(rows, true), table.dataFile(rows, true), table.dataFile(rows, true)
	elsewhere := table.dataFile(table.rowsWith(0), true)
	bounded := table.newFile(icebergo.EntryContentPosDeletes, rows, false).
		LowerBoundValues(map[int][]byte{filePathColumn: []byte(a.FilePath())}).
		UpperBoundValues(map[int][]byte{filePathColumn: []byte(b.FilePath())}).Build()
	unbounded := table.newFile(icebergo.EntryContentPosDeletes, rows, false).Build()
	table.commit([]icebergo.DataFile{a, b, c, elsewhere}, []icebergo.DataFile{bounded, unbounded})

	both := []string{bounded.FilePath(), unbounded.FilePath()}
	require.Equal(t, map[string][]string{
		a.FilePath(): both, b.FilePath(): both, c.FilePath(): both[1:], elsewhere.FilePath(): nil,
	}, table.planned(`{}`))
}

func TestTwoVectorsForOneFileAreRefused(t *testing.T) {
	table := newTypedTable(t, nil)
	data := table.dataFile(table.rowsWith(0), false)
	vector := func(offset int64) icebergo.DataFile {
		builder, err := icebergo.NewDataFileBuilder(table.spec, icebergo.EntryContentPosDeletes, "vectors.puffin",
			icebergo.PuffinFile, nil, nil, nil, 1, 100)
		require.NoError(t, err)
		return builder.ReferencedDataFile(data.FilePath()).ContentOffset(offset).ContentSizeInBytes(10).Build()
	}
	table.commit([]icebergo.DataFile{data}, []icebergo.DataFile{vector(4), vector(14)})
	_, err := table.plan(`{}`).Page(t.Context(), table.files, 1)
	require.ErrorIs(t, err, fault.BadRequest)
	require.ErrorContains(t, err, "more than one deletion vector")
}
