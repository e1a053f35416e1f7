package branching_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/query"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
)

// misreported gives an operation a summary whose figures are all the same wrong one.
func misreported(op sim.Operation, figure string) sim.Operation {
	summary := map[string]string{}
	for _, key := range []string{"total-records", "total-files-size", "added-records", "total-data-files"} {
		summary[key] = figure
	}
	return op.WithSummary(summary)
}

func listed(l *laketest.Lake, at string) []spec.Entry {
	list, err := l.Entries(l.Ctx, at, "", spec.Page{})
	l.OK(err)
	return list.Entries
}

func bytesOfOrders(l *laketest.Lake, at string) (bytes int64) {
	for e, err := range l.Files().LiveFiles(l.Ctx, l.Metadata(at), manifest.Paths) {
		l.OK(err)
		bytes += e.Bytes
	}
	return bytes
}

func TestFiguresComeFromTheFilesWhateverTheSummarySays(t *testing.T) {
	for _, figure := range []string{"0", "7777", ""} {
		l := laketest.WithOrders(t)
		l.NewBranch("dev", "main",
			misreported(laketest.Add(3, 4, 5), figure), misreported(sim.UpdateByPosition(sim.WithIDs(1, 3), 9), figure),
			misreported(sim.DeleteByPosition(sim.WithIDs(2)), figure))
		orders, bytes := listed(l, "dev")[0], bytesOfOrders(l, "dev")
		require.Equal(t, []any{int64(4), false, bytes}, []any{orders.Rows, orders.RowsAtMost, orders.Bytes})

		diff, err := query.New(l.Lake).Diff(l.Ctx, spec.DiffQuery{From: "main", To: "dev"}, spec.Page{})
		l.OK(err)
		details := diff.Changes[0].Details
		require.Equal(t, []int64{4, 2}, []int64{details.Added.Rows, details.Removed.Rows})

		cost, err := l.EstimateBranch(l.Ctx, spec.CreateBranchRequest{
			From: "dev", WritePlan: []spec.PlannedWrite{{Table: laketest.OrdersID, Operation: "compact"}},
		})
		l.OK(err)
		require.Equal(t, spec.BranchCost{PinnedBytes: bytes, ProjectedDeltaBytes: bytes}, cost)
	}
}

func TestAListingIgnoresTheFiguresThatAnEntryStores(t *testing.T) {
	l := laketest.WithOrders(t)
	l.Write("main", laketest.Add(3).WithSummary(map[string]string{"total-records": "99"}))
	require.EqualValues(t, 3, listed(l, "main")[0].Rows)
}

func TestEqualityDeletesLeaveAMarkedBound(t *testing.T) {
	l := laketest.WithOrders(t)
	l.Write("main", sim.DeleteEverywhere(1))
	orders := listed(l, "main")[0]
	require.Equal(t, []any{int64(2), true}, []any{orders.Rows, orders.RowsAtMost})
}

func TestAMergesSummaryIsRightAfterAWrongOne(t *testing.T) {
	// With many manifests a summary is believed, if the manifest list confirms it.
	for _, appends := range []int64{1, 20} {
		l := laketest.WithOrders(t)
		l.NewBranch("dev", "main", laketest.Add(3))
		for id := range appends {
			l.Write("main", misreported(laketest.Add(10+id), "7777"))
		}
		l.MustMerge("dev", "main")
		summary := l.Metadata("main").Current().Summary()
		require.Equal(t, strconv.FormatInt(3+appends, 10), summary["total-records"])
		require.Equal(t, strconv.FormatInt(bytesOfOrders(l, "main"), 10), summary["total-files-size"])
	}
}

func TestADiscardedRowIsNotOneThatWasDeleted(t *testing.T) {
	for _, then := range [][]sim.Operation{nil, {sim.Compact(sim.All)}} {
		l := laketest.WithOrders(t)
		l.NewBranch("dev", "main", laketest.Overwrite(1, 9))
		l.Write("main", laketest.Add(3, 4, 5), sim.DeleteByPosition(sim.WithIDs(4)))
		l.Write("main", then...)
		request := spec.MergeRequest{Source: "dev"}
		request.Resolutions = []spec.Resolution{{Identifier: laketest.OrdersID, Take: spec.TakeSource}}
		outcome, err := l.Merge(l.Ctx, "main", request)
		l.OK(err)
		require.Contains(t, fmt.Sprint(outcome.Warnings), "drops 2 rows in 1 file")
	}
}

func TestAListingReadsThreeFilesForASmallTableAndNoneAgain(t *testing.T) {
	const tables = 70
	l := laketest.New(t)
	l.CreateNamespace("main", "sales")
	for i := range tables {
		l.CreateTable("main", fmt.Sprint("sales.t", i), 2)
		l.WriteTo("main", fmt.Sprint("sales.t", i), laketest.Add(1))
	}
	l.ForgetFiles()
	for _, reads := range []int64{3 * tables, 0} {
		before := l.Files().Warehouse().Stats().Reads
		require.Len(t, listed(l, "main"), tables)
		require.Equal(t, reads, l.Files().Warehouse().Stats().Reads-before)
	}
}

func TestADamagedTableIsListedAsUncounted(t *testing.T) {
	l := laketest.WithOrders(t)
	l.CreateTable("main", "sales.refunds", 2)
	l.WriteTo("main", "sales.refunds", laketest.Add(1))
	l.OK(os.Remove(strings.TrimPrefix(l.Metadata("main").Current().ManifestList, "file://")))
	l.ForgetFiles()
	entries := listed(l, "main")
	require.Contains(t, entries[0].Uncounted, ".avro")
	require.Equal(t, []any{int64(1), ""}, []any{entries[1].Rows, entries[1].Uncounted})
}

func TestASlowListingEndsItsPagesEarlyAndLosesNoTable(t *testing.T) {
	l := laketest.WithOrders(t)
	for _, name := range []string{"sales.a", "sales.b", "sales.z"} {
		l.CreateTable("main", name, 2)
	}
	l.Clock.OnRead = func() { l.Clock.Advance(3 * time.Second) }
	first, err := l.Entries(l.Ctx, "main", "", spec.Page{})
	l.OK(err)
	second, err := l.Entries(l.Ctx, "main", "", spec.Page{Token: first.NextPageToken})
	l.OK(err)
	l.Clock.OnRead = nil
	require.Len(t, first.Entries, 2)
	require.Equal(t, listed(l, "main"), append(first.Entries, second.Entries...))
	require.Empty(t, second.NextPageToken)
}
