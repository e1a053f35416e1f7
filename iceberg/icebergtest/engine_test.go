package icebergtest

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
)

type testTable struct {
	*testing.T
	*iceberg.Table
	engine *Engine
}

func newTestTable(t *testing.T, formatVersion int, partitionBy ...string) *testTable {
	definition := Definition(formatVersion, partitionBy...)
	definition.Location = "file://" + t.TempDir()
	table, err := iceberg.NewTable(definition, uuid.NewString(), time.Now())
	require.NoError(t, err)
	return &testTable{t, table, NewEngine()}
}

// do applies the operation, and expects these ids to be live after it.
func (t *testTable) do(op Operation, ids ...int64) []ScannedRow {
	t.Helper()
	var err error
	t.Table, err = t.engine.Apply(t.Table, op)
	require.NoError(t, err)
	require.NoError(t, t.engine.Check(t.Table))
	rows, err := t.engine.Scan(t.Table)
	require.NoError(t, err)
	require.Equal(t, ids, IDs(rows))

	// Another engine has only the files to go by.
	stranger := NewEngine()
	require.NoError(t, stranger.Check(t.Table))
	read, err := stranger.Scan(t.Table)
	require.NoError(t, err)
	require.Equal(t, rows, read)
	return rows
}

func TestCopyOnWrite(t *testing.T) {
	for version := 1; version <= 3; version++ {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			table := newTestTable(t, version, "month")
			table.do(Append(Rows(1, 1, 2)...), 1, 2)
			first := table.Current()
			table.do(Append(Rows(2, 3, 4)...).MergingManifests(), 1, 2, 3, 4)
			table.do(Delete(WithIDs(1)), 2, 3, 4)
			table.do(Overwrite(InMonths(2), Rows(2, 5)...), 2, 5)
			table.do(PartitionBy("month", "bucket[2](id)"), 2, 5)
			table.do(Append(Rows(1, 6)...), 2, 5, 6)
			table.do(Compact(All), 2, 5, 6)
			require.EqualValues(t, 9, table.do(Update(WithIDs(5), 9), 2, 5, 6)[1].Value)

			appended, err := table.engine.AppendedSince(table.Table, first)
			require.NoError(t, err)
			require.Equal(t, []int64{3, 4, 6}, IDs(appended))
			table.do(Expire(2), 2, 5, 6)
			require.Len(t, table.Snapshots, 2)
			table.do(ReplaceTable(Rows(1, 7)...), 7)
			_, err = table.engine.AppendedSince(table.Table, first)
			require.ErrorContains(t, err, "not a parent ancestor")
		})
	}
}

func TestMergeOnRead(t *testing.T) {
	for version := 2; version <= 3; version++ {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			table := newTestTable(t, version)
			table.do(PartitionBy("month"))
			table.do(Append(Rows(1, 1, 2, 3, 4, 5, 6)...).RowsPerFile(3), 1, 2, 3, 4, 5, 6)
			table.do(DeleteByPosition(WithIDs(1, 4)), 2, 3, 5, 6)
			table.do(DeleteByPosition(WithIDs(2)), 3, 5, 6)
			table.do(DeleteByEquality(Rows(2, 3)...), 3, 5, 6)
			table.do(Upsert(Rows(1, 3)...), 3, 5, 6)
			started := table.Table
			table.do(DeleteEverywhere(5), 3, 6)
			table.do(Compact(All).PlannedAt(started), 3, 6)
			require.Equal(t, "1", table.Current().Summary()["total-delete-files"])
			table.do(Compact(All), 3, 6)
			require.Equal(t, "0", table.Current().Summary()["total-delete-files"])
		})
	}
}

func TestRowsKeepTheirIDsThroughRewrites(t *testing.T) {
	table := newTestTable(t, 1, "month")
	table.do(Append(Rows(1, 1, 2)...), 1, 2)
	require.EqualValues(t, -1, table.do(Upgrade(3), 1, 2)[0].RowID)
	before := table.do(Append(Rows(1, 3)...), 1, 2, 3)
	for _, op := range []Operation{
		RewriteManifests(), Compact(All), Update(WithIDs(1), 7), UpdateByPosition(WithIDs(2), 8),
	} {
		after := table.do(op, 1, 2, 3)
		for i := range after {
			require.Equal(t, before[i].RowID, after[i].RowID)
		}
		require.Equal(t, before[2].Sequence, after[2].Sequence)
	}
}

func TestAddedColumnsAreReadByFieldID(t *testing.T) {
	table := newTestTable(t, 2)
	table.do(AddColumn(ExtraColumns[1], "int", false))
	table.do(Append(Row{ID: 1, Region: "north", Extra: [2]int64{1: 7}}, Row{ID: 2}), 1, 2)
	rows := table.do(AlterColumn(ExtraColumns[1], "name", ExtraColumns[0]), 1, 2)
	require.Equal(t, Row{ID: 1, Region: "north", Extra: [2]int64{0: 7}}, rows[0].Row)
}

func TestCheckFindsAFileThatIsNotAsListed(t *testing.T) {
	for message, row := range map[string]Row{
		"its bounds are": {ID: 2, Month: 1}, "is listed with": {ID: 1, Month: 1, Region: "longer"},
	} {
		table := newTestTable(t, 2, "month")
		location := table.do(Append(Rows(1, 1)...), 1)[0].File()
		other := must(encodeParquet(columnsOf(table.Schema(), newRows([]Row{row}))))
		require.NoError(t, table.engine.WriteFile(location, other))
		require.ErrorContains(t, NewEngine().Check(table.Table), message)
	}
}

func TestCheckFindsAWrongTotal(t *testing.T) {
	table := newTestTable(t, 2)
	wrong, err := table.engine.Apply(table.Table,
		Append(Rows(1, 1)...).WithSummary(map[string]string{"total-records": "2"}))
	require.NoError(t, err)
	require.ErrorContains(t, table.engine.Check(wrong), "total-records")
}

func TestScanRefusesTwoVectorsForOneFile(t *testing.T) {
	table := newTestTable(t, 3)
	table.do(Append(Rows(1, 1, 2)...), 1, 2)
	started := table.Table
	table.do(DeleteByPosition(WithIDs(1)), 2)
	wrong, err := table.engine.Apply(table.Table, DeleteByPosition(WithIDs(2)).PlannedAt(started))
	require.NoError(t, err)
	_, err = table.engine.Scan(wrong)
	require.ErrorContains(t, err, "two deletion vectors")
}
