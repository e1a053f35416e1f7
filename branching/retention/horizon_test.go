package retention_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func failureOf[T any](_ T, err error) error { return err }

// waysBack returns each way of taking up the state of orders at a commit.
func (l *lake) waysBack(old string) map[string]func() error {
	return map[string]func() error{
		"load": func() error { return failureOf(l.Catalog.LoadTable(l.Ctx, l.Name(old, laketest.ID(orders)))) },
		"branch": func() error {
			return failureOf(l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "back", From: old}))
		},
		"tag":   func() error { return failureOf(l.CreateTag(l.Ctx, spec.CreateTagRequest{Name: "back", From: old})) },
		"reset": func() error { return failureOf(l.Reset(l.Ctx, "main", spec.ResetRequest{To: old})) },
		"restore": func() error {
			return failureOf(l.RestoreTable(l.Ctx, "main", spec.RestoreTableRequest{Table: laketest.ID(orders), From: old}))
		},
	}
}

func TestCollectedCommitIsGone(t *testing.T) {
	l := newLake(t)
	l.NewBranch("dev", "main")
	l.Write("dev", laketest.AddIn(3, 9))
	old := l.HeadRef("dev")
	l.OK(l.DeleteBranch(l.Ctx, "dev", ""))
	l.collectLater()
	head := l.HeadRef("main")

	for _, caches := range []string{"warm", "cold"} {
		ways := l.waysBack(old)
		ways["merge"] = func() error { return failureOf(l.Merge(l.Ctx, "main", spec.MergeRequest{Source: old})) }
		ways["fast-forward"] = func() error {
			return failureOf(l.FastForward(l.Ctx, "main", spec.FastForwardRequest{From: old}))
		}
		ways["cherry-pick"] = func() error { return failureOf(l.CherryPick(l.Ctx, "main", spec.PickRequest{Commit: old})) }
		ways["revert"] = func() error { return failureOf(l.Revert(l.Ctx, "main", spec.PickRequest{Commit: "main"})) }
		ways["diff"] = func() error { return failureOf(l.Diff(l.Ctx, spec.DiffQuery{From: old, To: "main"}, spec.Page{})) }
		ways["list"] = func() error { return failureOf(l.Entries(l.Ctx, old, "", spec.Page{})) }
		ways["load by steps"] = func() error {
			return failureOf(l.Catalog.LoadTable(l.Ctx, l.Name("main^1", laketest.ID(orders))))
		}
		for way, try := range ways {
			err := try()
			require.ErrorIs(t, err, fault.Gone, "%s, with %s caches", way, caches)
			require.ErrorContains(t, err, "garbage-collected: history is kept from")
		}
		l.restart()
	}
	require.Equal(t, head, l.HeadRef("main"))

	l.gc(spec.GCRequest{Apply: true, Retention: spec.Retention{RetainHistory: duration(1000 * day)}})
	require.ErrorIs(t, l.waysBack(old)["tag"](), fault.Gone, "a longer retention brings nothing back")
}

func TestTreeNodesGoAndTheLogStays(t *testing.T) {
	l := newLake(t)
	log := func() spec.CommitList {
		list, err := l.Log(l.Ctx, spec.LogFilter{Ref: "main"}, spec.Page{})
		l.OK(err)
		return list
	}
	nodes := func() []int64 {
		ids, err := l.Store().NodeIDs(l.Ctx, 0, 100)
		l.OK(err)
		return ids
	}
	before, stored := log(), len(nodes())
	require.EqualValues(t, stored-1, l.collectLater().TreeNodes)
	require.Len(t, nodes(), 1)
	l.restart()
	require.Equal(t, before, log())
	l.Write("main", laketest.AddIn(3, 9))
	l.requireRowsOnDisk("main", 1, 2, 3, 4, 9)
	l.requireVerified()
}

func TestBranchFromBeforeTheHorizonStillMerges(t *testing.T) {
	for name, c := range map[string]struct {
		dev, main []sim.Operation
		options   spec.MergeOptions
		want      []int64
	}{
		"appends": {
			dev:  []sim.Operation{laketest.AddIn(1, 5), laketest.AddIn(3, 6)},
			main: []sim.Operation{laketest.AddIn(1, 7), laketest.AddIn(1, 8)},
			want: []int64{1, 2, 3, 4, 5, 6, 7, 8},
		},
		"main compacted and expired": {
			dev: []sim.Operation{laketest.AddIn(1, 5)}, main: []sim.Operation{
				laketest.AddIn(1, 7), sim.Compact(sim.All), sim.Expire(1),
			},
			want: []int64{1, 2, 3, 4, 5, 7},
		},
		"both expired": {
			dev:  []sim.Operation{laketest.AddIn(1, 5), laketest.AddIn(3, 6), sim.Expire(1)},
			main: []sim.Operation{laketest.AddIn(1, 7), laketest.AddIn(1, 8), sim.Expire(1)},
			want: []int64{1, 2, 3, 4, 5, 6, 7, 8},
		},
		"other partitions": {
			dev:     []sim.Operation{laketest.Overwrite(1, 5), laketest.AddIn(3, 6)},
			main:    []sim.Operation{laketest.Overwrite(2, 7), laketest.AddIn(2, 8)},
			options: spec.MergeOptions{Granularity: "partition"}, want: []int64{5, 6, 7, 8},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.NewBranch("dev", "main")
			l.Write("dev", c.dev...)
			l.Write("main", c.main...)
			l.collectLater()
			l.restart()
			l.OK(failureOf(l.Merge(l.Ctx, "main", spec.MergeRequest{Source: "dev", MergeOptions: c.options})))
			l.collectLater()
			l.requireRowsOnDisk("main", c.want...)
			l.requireVerified()
		})
	}
}

// With its snapshots expired, only collected commits tell what the source did.
func TestMergeDoesNotTraceThroughCollectedCommits(t *testing.T) {
	for _, caches := range []string{"warm", "cold"} {
		t.Run(caches, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.NewBranch("dev", "main")
			l.Write("dev", laketest.AddIn(1, 5), sim.Compact(sim.All), laketest.AddIn(3, 6), sim.Expire(1))
			l.Write("main", laketest.AddIn(1, 7))
			l.collectLater()
			if caches == "cold" {
				l.restart()
			}
			l.MustMerge("dev", "main")
			l.requireRowsOnDisk("main", 1, 2, 3, 4, 5, 6, 7)
			l.requireVerified()
		})
	}
}

func TestWriteAfterTheClockSteppedBackIsKept(t *testing.T) {
	l := newLake(t)
	l.Clock.Advance(day)
	l.gc(everything)
	l.Clock.Advance(-day)
	l.Write("main", laketest.AddIn(3, 9), laketest.AddIn(3, 10))
	l.NewTag("v1", "main^1")
	l.collectLater()
	l.restart()
	l.requireRowsOnDisk("main", 1, 2, 3, 4, 9, 10)
	l.requireRowsOnDisk("v1", 1, 2, 3, 4, 9)
}

func TestActiveBranchIsKeptWhateverTheHorizonSays(t *testing.T) {
	l := newLake(t)
	l.collectLater()
	l.Exec(t, `DELETE FROM kept_commits`)
	l.collectLater()
	l.requireRowsOnDisk("main", 1, 2, 3, 4)
}

func TestVersionThatLostFilesCannotBeRegistered(t *testing.T) {
	l := newLake(t)
	old := l.Load("main", orders)
	l.Write("main", laketest.Overwrite(1, 5), sim.Expire(1))
	l.Clock.Advance(time.Hour)
	l.OK(os.Chtimes(pathOf(old.Location), l.Clock.Now(), l.Clock.Now().Add(time.Hour)))
	l.gc(everything)
	require.ErrorIs(t,
		failureOf(l.Catalog.RegisterTable(l.Ctx, l.Name("main", laketest.ID("sales.back")), old.Location, false)), fault.Gone)
}
