package merge_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func appendFiles(firstID int64, count int) sim.Operation {
	rows := make([]sim.Row, count)
	for i := range rows {
		rows[i] = sim.Row{ID: firstID + int64(i), Month: int32(1 + i%12)}
	}
	return sim.Append(rows...).RowsPerFile(1)
}

// BenchmarkUnion merges 10 new files into a table that gained 10 of its own. The
// table has a manifest for each 1,000 files, no file is cached, and no data file exists.
func BenchmarkUnion(b *testing.B) {
	const filesPerManifest = 1000
	for _, files := range []int{1_000, 100_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			l := emptyLake(b)
			l.Engine.SkipDataFiles = true
			l.CreateNamespace("main", "sales")
			l.CreateTable("main", orders, 2, "month")
			for first := 0; first < files; first += filesPerManifest {
				l.Write("main", appendFiles(int64(first), filesPerManifest))
			}
			l.NewBranch("dev", "main")
			l.Write("main", appendFiles(int64(files), 10))
			l.Write("dev", appendFiles(int64(files+10), 10))
			// The engine's memory would otherwise be the collector's work.
			l.Engine = nil

			for b.Loop() {
				b.StopTimer()
				l.ForgetFiles()
				l.NewBranch("trial", "main")
				b.StartTimer()
				outcome, err := l.Merge(l.Ctx, "trial", spec.MergeRequest{Source: "dev"})
				b.StopTimer()
				require.NoError(b, err)
				require.Equal(b, spec.ResolvedByUnion, outcome.Changes[0].Resolution)
				require.Equal(b, fmt.Sprint(files+20), l.Metadata("trial").Current().Summary()["total-data-files"])
				l.OK(l.DeleteBranch(l.Ctx, "trial", ""))
				b.StartTimer()
			}
		})
	}
}
