package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
)

const orders = laketest.Orders

// lake adds the helpers that try merges, and look at what they wrote.
type lake struct{ *laketest.Lake }

func emptyLake(t testing.TB) *lake { return &lake{laketest.New(t)} }

// forked returns a lake in which the branch dev has just left main. There orders is
// partitioned by month, with rows 1 and 2 in January and 3 and 4 in February, a file for each month.
func forked(t testing.TB, formatVersion int, before ...sim.Operation) *lake {
	l := emptyLake(t)
	l.CreateNamespace("main", "sales")
	l.CreateTable("main", orders, formatVersion, "month")
	l.Write("main", laketest.AddIn(1, 1, 2), laketest.AddIn(2, 3, 4))
	l.Write("main", before...)
	l.NewBranch("dev", "main")
	return l
}

// appendedSince returns the ids that an incremental reader gets, which has read orders as far as older.
func (l *lake) appendedSince(at string, older *iceberg.Table) []int64 {
	l.T.Helper()
	rows, err := l.Engine.AppendedSince(l.Metadata(at), older.Current())
	l.OK(err)
	return sim.IDs(rows)
}

// requireHistoryKept checks that each ancestor of older's current snapshot is one of orders' at the ref.
func (l *lake) requireHistoryKept(at string, older *iceberg.Table) {
	l.T.Helper()
	require.Subset(l.T, snapshotIDs(sim.History(l.Metadata(at))), snapshotIDs(sim.History(older)), "the ancestors at %s",
		at)
}

func snapshotIDs(snapshots []*iceberg.Snapshot) []int64 {
	ids := []int64{}
	for _, s := range snapshots {
		ids = append(ids, s.ID)
	}
	return ids
}
