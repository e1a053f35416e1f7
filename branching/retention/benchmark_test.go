package retention_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// BenchmarkLargeLake times the storage report and GC, each on a server that has just started.
// Every file is on disk, and the data files are empty. GC finds one orphan for each hundred files.
func BenchmarkLargeLake(b *testing.B) {
	for _, files := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			l := largeLake(b, files, 500)
			folder := l.dataFolder()
			l.Clock.Advance(31 * day)
			b.Run("report", func(b *testing.B) {
				measureCold(b, l, func() {}, func() {
					report, err := l.reporter.Storage(l.Ctx, "", spec.Retention{})
					require.NoError(b, err)
					require.Len(b, report.Branches, 501)
				})
			})
			b.Run("gc", func(b *testing.B) {
				measureCold(b, l, func() {
					for i := range files / 100 {
						l.plant(fmt.Sprint(folder, "/orphan-", i))
					}
				}, func() {
					job, err := l.tryGC(spec.GCRequest{Apply: true})
					require.NoError(b, err)
					require.Equal(b, spec.JobSucceeded, job.State, job.Error)
					require.Greater(b, job.KeptFiles, int64(files))
					require.GreaterOrEqual(b, job.Files, int64(files/100))
				})
			})
		})
	}
}

// largeLake has tables of 10,000 data files. Each branch holds them all, and has appended to one.
func largeLake(b *testing.B, files, branches int) *lake {
	const filesPerTable, filesPerCommit = 10_000, 1000
	l, tables := emptyLake(b), files/filesPerTable
	// An engine remembers all that it wrote, so each table gets its own.
	turnTo := func(table int) string {
		l.Engine = sim.NewEngine()
		write := l.Engine.WriteFile
		l.Engine.WriteFile = func(location string, data []byte) error {
			if strings.HasSuffix(location, ".parquet") {
				data = nil
			}
			return write(location, data)
		}
		if table == 0 {
			return orders
		}
		return fmt.Sprint("sales.t", table)
	}
	for table := range tables {
		name := turnTo(table)
		l.CreateTable("main", name, 2, "month")
		for range filesPerTable / filesPerCommit {
			l.WriteTo("main", name, laketest.AddIn(1, make([]int64, filesPerCommit)...).RowsPerFile(1))
		}
	}
	for table := range tables {
		name := turnTo(table)
		for i := table; i < branches; i += tables {
			l.NewBranch(fmt.Sprint("branch-", i), "main")
			l.WriteTo(fmt.Sprint("branch-", i), name, laketest.AddIn(2, 1))
		}
	}
	turnTo(0)
	return l
}

// measureCold also reports the most memory that the process held from the system.
func measureCold(b *testing.B, l *lake, prepare, work func()) {
	var peak float64
	for range b.N {
		b.StopTimer()
		prepare()
		l.restart()
		peak = max(peak, laketest.PeakMemory(func() {
			b.StartTimer()
			work()
			b.StopTimer()
		}))
	}
	b.ReportMetric(peak, "peak-MB")
}
