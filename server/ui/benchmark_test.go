package ui_test

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/spec"
)

var events = laketest.ID("sales.events")

// BenchmarkLargeTable measures memory on a server that has just started. The table has 1,000 partitions, and its files
// have statistics for 10 columns. Since work left main, both have appended, and main has rewritten every manifest.
func BenchmarkLargeTable(b *testing.B) {
	for _, files := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			l := laketest.WithOrders(b)
			l.NewBranch("empty", "main")
			l.OK(laketest.ErrorOf(l.Catalog.CreateTable(laketest.Context(b), l.Name("main", events),
				sim.Definition(2, "month"))))
			commitFiles(l, "main", "append", 0, files)
			l.NewBranch("work", "main")
			commitFiles(l, "main", "replace", 0, files)
			commitFiles(l, "main", "append", files, files+1)
			commitFiles(l, "work", "append", files+1, files+2)

			measure := func(name string, work func()) {
				b.Run(name, func(b *testing.B) {
					var peak float64
					for b.Loop() {
						l.Restart()
						peak = max(peak, laketest.PeakMemory(work))
					}
					b.ReportMetric(peak, "peak-MB")
				})
			}
			for name, from := range map[string]string{"diff": "work", "diff-of-all": "empty"} {
				measure(name, func() {
					diff, err := l.Diff(laketest.Context(b), spec.DiffQuery{From: from, To: "main"}, spec.Page{})
					require.NoError(b, err)
					require.EqualValues(b, map[string]int{"work": 1, "empty": files + 1}[from], diff.Changes[0].Details.Added.Files)
				})
			}
			measure("compare-page", func() {
				const address = "http://127.0.0.1/ui/compare?source=work&wait-for=it"
				handler := server.New(l.Lake, server.Options{Log: slog.New(slog.DiscardHandler)})
				page := &httptest.ResponseRecorder{Code: http.StatusAccepted}
				for page.Code == http.StatusAccepted {
					page = httptest.NewRecorder()
					handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, address, nil))
				}
				require.Contains(b, page.Body.String(), "Merge into main")
			})
			measure("union", func() {
				l.NewBranch("trial", "main")
				outcome, err := l.Merge(laketest.Context(b), "trial", spec.MergeRequest{Source: "work"})
				require.NoError(b, err)
				require.Equal(b, spec.ResolvedByUnion, outcome.Changes[0].Resolution)
				require.Equal(b, fmt.Sprint(files+2),
					l.Load("trial", events.String()).Metadata.Current().Summary()["total-records"])
				l.OK(l.DeleteBranch(laketest.Context(b), "trial", ""))
			})
		})
	}
}

// commitFiles commits a snapshot with new manifests for the files numbered from first up to end. An append keeps the
// manifests that there are. No data file exists.
func commitFiles(l *laketest.Lake, branch, operation string, first, end int) {
	const filesPerManifest = 10_000
	ctx, table, id := l.Ctx, l.Load(branch, events.String()).Metadata, rand.Int64()
	layout, sequence := table.ManifestLayout(0), table.LastSequenceNumber+1
	list, err := l.Files().LiveManifests(ctx, table, table.Current())
	l.OK(err)
	if operation == "replace" {
		list = nil
	}
	for ; first < end; first += filesPerManifest {
		var entries []*manifest.Entry
		for n := first; n < min(end, first+filesPerManifest); n++ {
			e := fileNumber(n, layout.Spec)
			e.Status, e.Sequence, e.SnapshotID = manifest.Added, sequence, id
			if operation == "replace" {
				e.Status, e.Sequence, e.SnapshotID = manifest.Existing, 1, table.Current().ID
			}
			entries = append(entries, e)
		}
		m := &manifest.Manifest{
			Path: fmt.Sprint(table.MetadataFolder(), "/", id, "-", first), SnapshotID: id, Sequence: sequence,
		}
		data, err := manifest.Write(layout, m, entries)
		l.OK(err)
		l.OK(l.Files().Warehouse().Write(ctx, m.Path, data))
		list = append(list, m)
	}
	data, err := manifest.WriteList(manifest.ListHeader{FormatVersion: 2, SnapshotID: id, Sequence: sequence}, list)
	l.OK(err)
	location := fmt.Sprint(table.MetadataFolder(), "/snap-", id)
	l.OK(l.Files().Warehouse().Write(ctx, location, data))

	type object = map[string]any
	var files int64
	for _, m := range list {
		files += *m.AddedFiles + *m.ExistingFiles
	}
	snapshot := object{
		"snapshot-id": id, "sequence-number": sequence, "timestamp-ms": l.Now().UnixMilli(), "manifest-list": location,
		"summary": object{
			"operation": operation, "total-records": fmt.Sprint(files), "total-data-files": fmt.Sprint(files),
			"total-files-size": fmt.Sprint(files << 20), "total-delete-files": "0", "total-position-deletes": "0",
			"total-equality-deletes": "0",
		},
	}
	if parent := table.Current(); parent != nil {
		snapshot["parent-snapshot-id"] = parent.ID
	}
	l.OK(l.TryWrite(branch, events.String(), sim.Updates(
		object{"action": "add-snapshot", "snapshot": snapshot},
		object{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id},
	)))
}

func fileNumber(n int, spec *manifest.Spec) *manifest.Entry {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	e := &manifest.Entry{Format: "PARQUET", FileBytes: 1 << 20, File: manifest.File{
		Path: fmt.Sprintf("s3://lake/warehouse/sales/events-%032x/data/month=%d/%016x%016x.parquet",
			0, n%1000, random.Uint64(), n),
		Partition: spec.Partition(int64(n % 1000)), Rows: 1, Bytes: 1 << 20, HasValueCounts: true,
	}}
	for column := 1; column <= 10; column++ {
		bound := binary.LittleEndian.AppendUint64(nil, random.Uint64N(1<<16))
		e.ColumnSizes.Set(column, 1000)
		e.ValueCounts.Set(column, 1)
		e.NullCounts.Set(column, 0)
		e.LowerBounds.Set(column, bound)
		e.UpperBounds.Set(column, bound)
	}
	return e
}
