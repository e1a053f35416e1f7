package merge_test

import (
	"encoding/json"
	"fmt"
	"strings"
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

// requirePublished checks the snapshots that follow before's: each one's operation, and the rows that an append adds.
// Only the last may be in the snapshot log.
func (l *lake) requirePublished(at string, before *iceberg.Table, snapshots ...string) {
	l.T.Helper()
	table := l.Metadata(at)
	require.True(l.T, table.DescendsFrom(before))
	var found []string
	for _, s := range table.Unshared(before).Snapshots {
		words := []string{s.Operation()}
		if s.Operation() == iceberg.OperationAppend {
			var parent *iceberg.Snapshot
			if s.ParentID != nil {
				parent = table.Snapshot(*s.ParentID)
			}
			rows, err := l.Engine.AppendedSince(table.At(s), parent)
			l.OK(err)
			for _, id := range sim.IDs(rows) {
				words = append(words, fmt.Sprint(id))
			}
		}
		found = append(found, strings.Join(words, " "))
	}
	require.Equal(l.T, snapshots, found)
	require.Len(l.T, snapshotLog(l.T, table), len(snapshotLog(l.T, before))+min(1, len(snapshots)))
}

func snapshotLog(t testing.TB, table *iceberg.Table) []any {
	var document struct {
		Log []any `json:"snapshot-log"`
	}
	if table.JSON() != nil {
		require.NoError(t, json.Unmarshal(table.JSON(), &document))
	}
	return document.Log
}

func snapshotIDs(snapshots []*iceberg.Snapshot) []int64 {
	ids := []int64{}
	for _, s := range snapshots {
		ids = append(ids, s.ID)
	}
	return ids
}
