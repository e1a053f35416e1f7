package runs

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// commitDespite commits a run of row 3 into dev, which has gained row 4, and lets something
// happen once the merge has read both. The union's snapshot is the commit's second use of the clock.
func commitDespite(t *testing.T, happen func(*lake, spec.Run)) (*lake, spec.Run, error) {
	l := newLake(t)
	l.NewBranch("dev", "main")
	r := l.open(spec.OpenRunRequest{Target: "dev"}, laketest.Add(3))
	l.Write("dev", laketest.Add(4))
	readings := 0
	l.Clock.OnRead = func() {
		readings++
		if readings == 2 {
			l.Clock.OnRead = nil
			happen(l, r)
		}
	}
	err := l.tryCommit(r)
	require.Nil(t, l.Clock.OnRead)
	return l, r, err
}

func TestWhatHappensDuringACommit(t *testing.T) {
	unmerged, merged := []int64{1, 2, 4}, []int64{1, 2, 3, 4}
	renameTarget := func(l *lake, _ spec.Run) { l.OK(l.TryRenameBranch("dev", "staging")) }
	deleteTarget := func(l *lake, _ spec.Run) { l.OK(l.DeleteBranch(l.Ctx, "dev", "")) }
	thenReuseName := func(first func(*lake, spec.Run)) func(*lake, spec.Run) {
		return func(l *lake, r spec.Run) {
			first(l, r)
			l.NewBranch("dev", "main")
		}
	}
	for name, c := range map[string]struct {
		happen      func(*lake, spec.Run)
		kind        fault.Kind
		says, state string
		rows        map[string][]int64
	}{
		"it is failed": {
			func(l *lake, r spec.Run) { l.OK(l.fail(r)) },
			fault.RunState, "out of memory", spec.RunFailed, map[string][]int64{"dev": unmerged},
		},
		"its lease runs out": {
			func(l *lake, _ spec.Run) { l.Clock.Advance(time.Hour) },
			fault.RunState, "the lease ran out", spec.RunFailed, map[string][]int64{"dev": unmerged},
		},
		"a check fails": {
			func(l *lake, r spec.Run) { l.OK(l.TryReportCheck(r.Branch, "late", spec.CheckFailed)) },
			fault.RuleViolation, `"late" failed`, spec.RunFailed, map[string][]int64{"dev": unmerged},
		},
		"the target gets a rule": {
			func(l *lake, _ spec.Run) { l.MustSetRules("dev", spec.Rules{RequiredChecks: []string{"audit"}}) },
			fault.RuleViolation, "audit", spec.RunFailed, map[string][]int64{"dev": unmerged},
		},
		"its branch is written": {
			func(l *lake, r spec.Run) { l.Write(r.Branch, laketest.Add(5)) },
			fault.HeadMoved, "was written to during the merge", spec.RunOpen, map[string][]int64{"dev": unmerged},
		},
		"the target is deleted": {deleteTarget, fault.NoSuchRef, "its target, dev, has been deleted", spec.RunFailed, nil},
		"the target is deleted and its name reused": {
			thenReuseName(deleteTarget), fault.NoSuchRef, "its target, dev, has been deleted", spec.RunFailed,
			map[string][]int64{"dev": {1, 2}},
		},
		"another call commits it": {
			happen: func(l *lake, r spec.Run) { l.commit(r) }, state: spec.RunCommitted, rows: map[string][]int64{"dev": merged},
		},
		"the target is written": {
			happen: func(l *lake, _ spec.Run) { l.Write("dev", laketest.Add(5)) }, state: spec.RunCommitted,
			rows: map[string][]int64{"dev": {1, 2, 3, 4, 5}},
		},
		"the target is renamed": {
			happen: renameTarget, state: spec.RunCommitted, rows: map[string][]int64{"staging": merged},
		},
		"the target is renamed and its name reused": {
			happen: thenReuseName(renameTarget), state: spec.RunCommitted,
			rows: map[string][]int64{"staging": merged, "dev": {1, 2}},
		},
		"the target's name goes to a branch that conflicts": {
			happen: func(l *lake, r spec.Run) {
				renameTarget(l, r)
				l.NewBranch("dev", "main", sim.Overwrite(sim.All, sim.Row{ID: 9}))
			},
			state: spec.RunCommitted, rows: map[string][]int64{"staging": merged, "dev": {9}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, r, err := commitDespite(t, c.happen)
			if c.state == spec.RunCommitted {
				l.OK(err)
			} else {
				l.Refused(err, c.kind, c.says)
			}
			l.requireState(r, c.state)
			for branch, ids := range c.rows {
				l.RequireRows(branch, ids...)
			}
		})
	}
}

func TestAMergeThatOutlastsTheLeaseCommits(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{LeaseSeconds: new(int64(1))}, laketest.Add(3))
	l.Write("main", laketest.Add(4))
	var readings atomic.Int64
	l.Clock.OnRead = func() {
		if readings.Add(1) != 2 {
			return
		}
		for range 2 {
			l.Clock.Advance(700 * time.Millisecond)
			renewedUntil := l.Clock.Now().Add(time.Second).Truncate(time.Microsecond)
			require.Eventually(t, func() bool { return !l.show(r).ExpiresAt.Before(renewedUntil) }, time.Minute,
				10*time.Millisecond)
		}
	}
	l.commit(r)
	l.RequireRows("main", 1, 2, 3, 4)
}

func TestOfACommitAndItsRivalExactlyOneWins(t *testing.T) {
	for name, rival := range map[string]func(*lake, spec.Run) error{
		"fail":  (*lake).fail,
		"check": func(l *lake, r spec.Run) error { return l.TryReportCheck(r.Branch, "late", spec.CheckFailed) },
	} {
		t.Run(name, func(t *testing.T) {
			l, want := newLake(t), []int64{1, 2}
			for id := int64(3); id < 15; id++ {
				r := l.open(spec.OpenRunRequest{}, laketest.Add(id))
				errs := laketest.Together(2, func(i int) error {
					if i == 0 {
						return l.tryCommit(r)
					}
					// Some rivals come sooner, and some later.
					for range id % 3 {
						_ = l.heartbeat(r)
					}
					return rival(l, r)
				})
				require.NotEqual(t, errs[0] == nil, errs[1] == nil, "%v", errs)
				if errs[0] == nil {
					want = append(want, id)
					l.requireState(r, spec.RunCommitted)
				} else {
					l.requireState(r, spec.RunFailed)
				}
			}
			l.RequireRows("main", want...)
		})
	}
}

func TestConcurrentRepeatsOfACommitMakeOne(t *testing.T) {
	l := newLake(t)
	for round, key := range []func(int) string{
		func(int) string { return "" }, func(int) string { return "one" }, func(i int) string { return fmt.Sprint(i) },
	} {
		before, r := l.Head("main"), l.open(spec.OpenRunRequest{}, laketest.Add(int64(3+round)))
		hashes := laketest.Together(8, func(i int) string {
			committed, err := l.runs.Commit(l.withKey(key(i)).Ctx, r.ID, spec.CommitRunRequest{})
			return fmt.Sprint(committed.State, committed.Hash, err)
		})
		for _, hash := range hashes {
			require.Equal(t, fmt.Sprint(spec.RunCommitted, l.Head("main"), nil), hash)
		}
		require.Equal(t, before, l.Head("main^1"))
	}
	l.RequireRows("main", 1, 2, 3, 4, 5)
}

func TestFiftyRunsAppendToOneTableAtOnce(t *testing.T) {
	const count = 50
	l, want := newLake(t), []int64{1, 2}
	l.MustSetRules("main", spec.Rules{
		MergeOnly: true, Contracts: []spec.Contract{{Table: laketest.OrdersID, AppendOnly: true, MinRows: 1}},
	})
	before := l.Head("main")
	opened := make([]spec.Run, count)
	for i := range opened {
		opened[i], want = l.open(spec.OpenRunRequest{}), append(want, int64(3+i))
	}
	l.OK(errors.Join(laketest.Together(count, func(i int) error {
		return errors.Join(l.TryWrite(opened[i].Branch, laketest.Orders, laketest.Add(int64(3+i))), l.tryCommit(opened[i]))
	})...))
	l.RequireRows("main", want...)
	require.Equal(t, before, l.Head(fmt.Sprint("main^", count)))
	for _, r := range opened {
		l.requireState(r, spec.RunCommitted)
	}
}
