package retention_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func failureOf[T any](_ T, err error) error { return err }

// waysBack returns each way of taking up the state of orders at a commit.
func (l *lake) waysBack(old string) map[string]func() error {
	return map[string]func() error{
		"load": func() error { return failureOf(l.catalog.LoadTable(l.ctx, l.name(old, tableID(orders)))) },
		"branch": func() error {
			return failureOf(l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: "back", From: old}))
		},
		"tag":   func() error { return failureOf(l.CreateTag(l.ctx, spec.CreateTagRequest{Name: "back", From: old})) },
		"reset": func() error { return failureOf(l.Reset(l.ctx, "main", spec.ResetRequest{To: old})) },
		"restore": func() error {
			return failureOf(l.RestoreTable(l.ctx, "main", spec.RestoreTableRequest{Table: tableID(orders), From: old}))
		},
	}
}

func TestCollectedCommitIsGone(t *testing.T) {
	l := newLake(t)
	l.branch("dev", "main")
	l.write("dev", add(3, 9))
	old := l.head("dev")
	l.ok(l.DeleteBranch(l.ctx, "dev", ""))
	l.collectLater()
	head := l.head("main")

	for _, caches := range []string{"warm", "cold"} {
		ways := l.waysBack(old)
		ways["merge"] = func() error { return failureOf(l.Merge(l.ctx, "main", spec.MergeRequest{Source: old})) }
		ways["fast-forward"] = func() error {
			return failureOf(l.FastForward(l.ctx, "main", spec.FastForwardRequest{From: old}))
		}
		ways["cherry-pick"] = func() error { return failureOf(l.CherryPick(l.ctx, "main", spec.PickRequest{Commit: old})) }
		ways["revert"] = func() error { return failureOf(l.Revert(l.ctx, "main", spec.PickRequest{Commit: "main"})) }
		ways["diff"] = func() error { return failureOf(l.Diff(l.ctx, spec.DiffQuery{From: old, To: "main"}, spec.Page{})) }
		ways["list"] = func() error { return failureOf(l.Entries(l.ctx, old, "", spec.Page{})) }
		ways["load by steps"] = func() error {
			return failureOf(l.catalog.LoadTable(l.ctx, l.name("main^1", tableID(orders))))
		}
		for way, try := range ways {
			err := try()
			require.ErrorIs(t, err, fault.Gone, "%s, with %s caches", way, caches)
			require.ErrorContains(t, err, "garbage-collected: history is kept from")
		}
		l.restart()
	}
	require.Equal(t, head, l.head("main"))

	l.gc(spec.GCRequest{Apply: true, Retention: spec.Retention{RetainHistory: duration(1000 * day)}})
	require.ErrorIs(t, l.waysBack(old)["tag"](), fault.Gone, "a longer retention brings nothing back")
}

func TestTreeNodesGoAndTheLogStays(t *testing.T) {
	l := newLake(t)
	log := func() spec.CommitList {
		list, err := l.Log(l.ctx, spec.LogFilter{Ref: "main"}, spec.Page{})
		l.ok(err)
		return list
	}
	nodes := func() []int64 {
		ids, err := l.Store().NodeIDs(l.ctx, 0, 100)
		l.ok(err)
		return ids
	}
	before, stored := log(), len(nodes())
	require.EqualValues(t, stored-1, l.collectLater().TreeNodes)
	require.Len(t, nodes(), 1)
	l.restart()
	require.Equal(t, before, log())
	l.write("main", add(3, 9))
	l.requireRows("main", 1, 2, 3, 4, 9)
	l.requireVerified()
}

func TestBranchFromBeforeTheHorizonStillMerges(t *testing.T) {
	for name, c := range map[string]struct {
		dev, main []sim.Operation
		options   spec.MergeOptions
		want      []int64
	}{
		"appends": {
			dev: []sim.Operation{add(1, 5), add(3, 6)}, main: []sim.Operation{add(1, 7), add(1, 8)},
			want: []int64{1, 2, 3, 4, 5, 6, 7, 8},
		},
		"main compacted and expired": {
			dev: []sim.Operation{add(1, 5)}, main: []sim.Operation{add(1, 7), sim.Compact(sim.All), sim.Expire(1)},
			want: []int64{1, 2, 3, 4, 5, 7},
		},
		"both expired": {
			dev:  []sim.Operation{add(1, 5), add(3, 6), sim.Expire(1)},
			main: []sim.Operation{add(1, 7), add(1, 8), sim.Expire(1)}, want: []int64{1, 2, 3, 4, 5, 6, 7, 8},
		},
		"other partitions": {
			dev: []sim.Operation{overwrite(1, 5), add(3, 6)}, main: []sim.Operation{overwrite(2, 7), add(2, 8)},
			options: spec.MergeOptions{Granularity: "partition"}, want: []int64{5, 6, 7, 8},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.branch("dev", "main")
			l.write("dev", c.dev...)
			l.write("main", c.main...)
			l.collectLater()
			l.restart()
			l.ok(failureOf(l.Merge(l.ctx, "main", spec.MergeRequest{Source: "dev", MergeOptions: c.options})))
			l.collectLater()
			l.requireRows("main", c.want...)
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
			l.branch("dev", "main")
			l.write("dev", add(1, 5), sim.Compact(sim.All), add(3, 6), sim.Expire(1))
			l.write("main", add(1, 7))
			if l.collectLater(); caches == "cold" {
				l.restart()
			}
			l.merge("dev", "main")
			l.requireRows("main", 1, 2, 3, 4, 5, 6, 7)
			l.requireVerified()
		})
	}
}

func TestWriteAfterTheClockSteppedBackIsKept(t *testing.T) {
	l := newLake(t)
	l.clock.advance(day)
	l.gc(everything)
	l.clock.advance(-day)
	l.write("main", add(3, 9), add(3, 10))
	l.tag("v1", "main^1")
	l.collectLater()
	l.restart()
	l.requireRows("main", 1, 2, 3, 4, 9, 10)
	l.requireRows("v1", 1, 2, 3, 4, 9)
}

func TestActiveBranchIsKeptWhateverTheHorizonSays(t *testing.T) {
	l := newLake(t)
	l.collectLater()
	l.Exec(t, `DELETE FROM kept_commits`)
	l.collectLater()
	l.requireRows("main", 1, 2, 3, 4)
}

func TestVersionThatLostFilesCannotBeRegistered(t *testing.T) {
	l := newLake(t)
	old := l.load("main", orders)
	l.write("main", overwrite(1, 5), sim.Expire(1))
	l.clock.advance(time.Hour)
	l.ok(os.Chtimes(pathOf(old.Location), l.clock.now(), l.clock.now().Add(time.Hour)))
	l.gc(everything)
	require.ErrorIs(t,
		failureOf(l.catalog.RegisterTable(l.ctx, l.name("main", tableID("sales.back")), old.Location, false)), fault.Gone)
}
