package retention_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func (l *lake) sweepIdle() {
	l.T.Helper()
	l.OK(l.SweepIdleBranches(l.Ctx))
}

func (l *lake) countEvents(eventType string) (count int) {
	l.T.Helper()
	for page := (spec.Page{}); ; {
		list, err := l.Events(l.Ctx, 0, page)
		l.OK(err)
		for _, e := range list.Events {
			if e.Type == eventType {
				count++
			}
		}
		page.Token = list.NextPageToken
		if page.Token == "" {
			return count
		}
	}
}

func (l *lake) putInState(branch, state string) error {
	_, err := l.UpdateBranch(l.Ctx, branch, spec.UpdateBranchRequest{State: &state})
	return err
}

// abandonBranches opens branches in waves, in each of which main compacts a month and every fourth branch rewrites one.
// It returns the commit that each forked at.
func (l *lake) abandonBranches(waves, perWave int) (forks map[string]string) {
	const rowsPerMonth = 3000
	l.CreateTable("main", orders, 2, "month")
	for month := range int32(waves) {
		rows := make([]sim.Row, rowsPerMonth)
		for i := range rows {
			rows[i] = sim.Row{ID: int64(month)*rowsPerMonth + int64(i), Month: month}
		}
		l.Write("main", sim.Append(rows...).RowsPerFile(rowsPerMonth/3))
	}
	forks = map[string]string{}
	for wave := range waves {
		name := func(i int) string { return fmt.Sprintf("wave%d/%d", wave, i) }
		// The first branch is left as the only one to hold a state of main.
		l.Write("main", laketest.Overwrite(99, -1))
		l.NewBranch(name(0), "main")
		forks[name(0)] = l.HeadRef("main")
		l.Write("main", laketest.Overwrite(99, -2))
		l.expireAllButCurrent("main")

		fork := l.HeadRef("main")
		for i := 1; i < perWave; i++ {
			forks[name(i)] = fork
		}
		for _, err := range laketest.Together(perWave, func(i int) (err error) {
			if i == 0 {
				err = l.TryWrite("main", orders, sim.Compact(sim.InMonths(int32(wave))))
			} else {
				ctx := branching.WithCaller(l.Ctx, branching.Caller{Principal: fmt.Sprint("analyst", i%7)})
				_, err = l.CreateBranch(ctx, spec.CreateBranchRequest{Name: name(i), From: fork})
			}
			if month := int32(i / 4 % waves); i%4 == 0 && err == nil {
				err = l.TryWrite(name(i), orders, sim.Update(func(r sim.Row) bool { return r.Month == month }, 1))
			}
			return err
		}) {
			l.OK(err)
		}
	}
	return forks
}

func TestAbandonedBranchesShowTheirCostAndGiveItBack(t *testing.T) {
	t.Parallel()
	const branches = 420
	l := emptyLake(t)
	forks := l.abandonBranches(4, branches/4)
	rows, err := l.Engine.Scan(l.Metadata("main"))
	l.OK(err)

	kept := map[string]keptByRef{"main": {head: l.referencedAt("main", orders)}}
	referenced := l.referencedAt("main", orders)
	for name, fork := range forks {
		kept[name] = keptByRef{l.referencedAt(name, orders), l.referencedAt(fork, orders)}
		maps.Copy(referenced, kept[name].head.with(kept[name].fork))
	}
	sizes, report := l.onDisk(), l.storageOf("")
	want := countHoldings(kept, sizes)
	require.Len(t, want, branches+1)
	require.Equal(t, want, reportedHoldings(report))
	require.Positive(t, min(want["wave1/0"].PinnedBytes, want["wave1/0"].WrittenBytes, want["wave1/4"].WrittenBytes))
	require.Equal(t, []int64{l.bytesOnDisk(), referenced.bytes(sizes), want["main"].ReferencedBytes}, []int64{
		report.TotalBytes, report.ReferencedBytes, report.MainBytes,
	})
	require.Greater(t, report.TotalBytes, 3*report.MainBytes)
	t.Logf("with %d branches: %d bytes in %d files, of which main references %d",
		branches, report.TotalBytes, len(sizes), report.MainBytes)

	l.Clock.Advance(4 * day)
	l.sweepIdle()
	require.Equal(t, []int{branches, 0}, []int{
		l.countEvents(spec.EventArchiveReminder), l.countEvents(spec.EventBranchArchived),
	})
	l.Clock.Advance(3 * day)
	l.sweepIdle()
	require.Equal(t, []int{branches, branches}, []int{
		l.countEvents(spec.EventArchiveReminder), l.countEvents(spec.EventBranchArchived),
	})

	l.Clock.Advance(29 * day)
	l.gc(spec.GCRequest{Apply: true})
	require.Equal(t, referenced.bytes(sizes), l.bytesOnDisk(), "within the grace period, just what no ref needs is freed")
	t.Logf("on the last day of grace: %d bytes", l.bytesOnDisk())

	l.Clock.Advance(day)
	l.OK(l.expirer.ExpireEverywhere(l.Ctx))
	l.Clock.Advance(31 * day)
	reclaimable := l.storageOf("").ReclaimableBytes
	job := l.gc(spec.GCRequest{Apply: true})
	require.Equal(t, reclaimable, job.Bytes)

	require.Len(t, l.Metadata("main").Snapshots, 1)
	needed := l.referencedAt("main", orders).bytes(l.onDisk())
	require.InEpsilon(t, needed, l.bytesOnDisk(), 0.05)
	require.Equal(t, l.bytesOnDisk(), l.storageOf("").TotalBytes)
	t.Logf("after expiry and GC: %d bytes in %d files, and main needs %d", l.bytesOnDisk(), len(l.onDisk()), needed)
	l.requireRowsOnDisk("main", sim.IDs(rows)...)
	l.requireVerified()
}

func TestAnArchivedBranchKeepsItsFilesForItsGracePeriod(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	for i, name := range []string{"early", "late", "lost"} {
		l.NewBranch(name, "main")
		l.Write(name, laketest.Overwrite(1, int64(10+i)))
		l.OK(l.putInState(name, spec.StateArchived))
	}
	own := l.referencedAt("lost", orders).without(l.referencedAt("main", orders)).bytes(l.onDisk())
	noHistory := spec.GCRequest{Apply: true, Retention: spec.Retention{RetainHistory: duration(0)}}

	l.Clock.Advance(29 * day)
	l.gc(noHistory)
	require.Equal(t, own, l.storageOf("lost").Branches[0].ExclusiveBytes)
	l.OK(l.putInState("early", spec.StateActive))

	l.Clock.Advance(day)
	lost := l.storageOf("lost").Branches[0]
	require.Equal(t, spec.RefStorage{Name: "lost", Owner: lost.Owner, State: spec.StateArchived, Released: true}, lost)
	l.OK(l.putInState("late", spec.StateActive))
	require.Equal(t, own, l.gc(noHistory).Bytes)

	l.requireRowsOnDisk("early", 3, 4, 10)
	l.requireRowsOnDisk("late", 3, 4, 11)
	require.ErrorIs(t, l.putInState("lost", spec.StateActive), fault.Gone)
	_, err := l.Catalog.LoadTable(l.Ctx, l.Name("lost", laketest.ID(orders)))
	require.ErrorIs(t, err, fault.Gone)
	l.OK(l.expirer.ExpireEverywhere(l.Ctx))
	l.requireVerified()
	l.OK(l.DeleteBranch(l.Ctx, "lost", ""))
}
