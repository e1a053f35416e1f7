package iceberg

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// benchmarkHistories runs a benchmark on tables whose snapshots are the size of Spark's.
func benchmarkHistories(b *testing.B, run func(*testing.B, *Table)) {
	summary := map[string]string{
		"operation": "append", "spark.app.id": "application_1700000000000_0001", "engine-name": "spark",
	}
	for _, count := range []string{"added-data-files", "added-records", "added-files-size", "changed-partition-count",
		"total-records",
		"total-files-size", "total-data-files", "total-delete-files", "total-position-deletes", "total-equality-deletes"} {
		summary[count] = "123456"
	}
	for _, snapshots := range []int64{10, 10_000} {
		b.Run(fmt.Sprint(snapshots, "-snapshots"), func(b *testing.B) {
			edit := parsedTable(b, sampleTableJSON).Edit()
			edit.DropHistory()
			for n := int64(4); n < 4+snapshots; n++ {
				id := 1<<62 + n
				s := &Snapshot{ID: id, ParentID: new(id - 1), SequenceNumber: n, TimestampMS: 1799999003000,
					FirstRowID: new(n * 10), AddedRows: new(int64(10)),
					ManifestList: fmt.Sprintf("s3://lake/sales/orders/metadata/snap-%d-1-%s.avro", id, sampleUUID)}
				require.NoError(b, edit.AddSnapshot(s.WithSummary(summary)))
				require.NoError(b, edit.setRef("main", SnapshotRef{SnapshotID: id, Type: "branch"}))
				edit.logCurrentSnapshot(s.TimestampMS)
			}
			table, err := edit.Finish("", sampleNow())
			require.NoError(b, err)
			b.SetBytes(int64(len(table.JSON())))
			b.ReportAllocs()
			run(b, parsedTable(b, string(table.JSON())))
		})
	}
}

// BenchmarkTableBytesCopy is the floor under BenchmarkTableAppend.
func BenchmarkTableBytesCopy(b *testing.B) {
	benchmarkHistories(b, func(b *testing.B, table *Table) {
		for b.Loop() {
			_ = bytes.Clone(table.JSON())
		}
	})
}

// BenchmarkTableAppend goes from the JSON of the updates to the JSON of the new table.
func BenchmarkTableAppend(b *testing.B) {
	benchmarkHistories(b, func(b *testing.B, table *Table) {
		updates := "[" + appendUpdates(table.LastSequenceNumber+1, sampleNowMS) + "]"
		for b.Loop() {
			_, err := commitUpdates(table.Edit(), updates, sampleNow())
			require.NoError(b, err)
		}
	})
}

func BenchmarkTableExpireHalf(b *testing.B) {
	benchmarkHistories(b, func(b *testing.B, table *Table) {
		var updates []TableUpdate
		for _, s := range table.Snapshots[:len(table.Snapshots)/2] {
			updates = append(updates,
				decodedAs[TableUpdate](b, fmt.Sprintf(`{"action":"remove-snapshots","snapshot-ids":[%d]}`, s.ID)))
		}
		for b.Loop() {
			edit := table.Edit()
			require.NoError(b, edit.Apply(updates))
			_, err := edit.Finish("previous", sampleNow())
			require.NoError(b, err)
		}
	})
}

func BenchmarkParseTable(b *testing.B) {
	benchmarkHistories(b, func(b *testing.B, table *Table) {
		for b.Loop() {
			_, err := ParseTable(table.JSON())
			require.NoError(b, err)
		}
	})
}
