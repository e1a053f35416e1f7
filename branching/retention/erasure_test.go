package retention_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func erasing(minFileAge time.Duration) spec.GCRequest {
	return spec.GCRequest{
		Apply: true, Retention: spec.Retention{MinFileAge: duration(minFileAge)},
		Tables: []spec.TableRetention{{Table: tableID(orders), RetainHistory: duration(0)}},
	}
}

// holders returns the kind and the name of each.
func (l *lake) holders(before string) (named []string, pendingDeletes bool) {
	result, err := l.keeper.Holders(l.ctx, tableID(orders), before)
	l.ok(err)
	for _, h := range result.Holders {
		require.Positive(l.t, h.Bytes)
		named = append(named, strings.TrimSpace(h.Kind+" "+h.Name))
	}
	return named, result.PendingDeletes
}

func TestErasureStepsEndWithTheBytesGone(t *testing.T) {
	l := newLake(t)
	l.createTable("main", "sales.other")
	l.writeTo("main", "sales.other", add(1, 1))
	old, personal := l.head("main"), l.dataFiles("main", 1)[0]
	l.writeTo("main", "sales.other", overwrite(1, 2), sim.Expire(1))
	l.tag("v1", "main")
	l.branch("dev", "main")
	l.write("dev", add(1, 9), sim.Compact(sim.InMonths(1)))
	copied := l.dataFiles("dev", 1)[0]

	l.write("main", sim.DeleteByPosition(sim.WithIDs(1)))
	_, pending := l.holders("main")
	require.True(t, pending, "the row is hidden, and still in a live file")
	l.write("main", sim.Compact(sim.InMonths(1)))
	cut := l.head("main")
	l.write("main", add(3, 10))
	named, pending := l.holders(cut)
	require.False(t, pending)
	require.ElementsMatch(t, []string{
		"branch main", "history main", "branch dev", "merge-base dev", "history dev", "tag v1",
	}, named)

	l.ok(failureOf(l.keeper.ExpireSnapshots(l.ctx, "main", spec.ExpireRequest{OlderThan: duration(0)})))
	l.ok(l.DeleteBranch(l.ctx, "dev", ""))
	l.clock.advance(time.Minute)
	l.gc(erasing(0))
	require.NoFileExists(t, copied)
	l.requireRows("v1", 1, 2, 3, 4)
	named, _ = l.holders("main")
	require.Equal(t, []string{"tag v1"}, named[len(named)-1:])

	l.ok(l.DeleteTag(l.ctx, "v1", ""))
	l.clock.advance(time.Minute)
	dry := erasing(0)
	dry.Apply = false
	predicted := l.gc(dry)
	require.FileExists(t, personal)
	require.Equal(t, predicted.Bytes, l.gc(erasing(0)).Bytes)
	require.NoFileExists(t, personal)
	named, _ = l.holders("main")
	require.Empty(t, named)

	l.requireRows("main", 2, 3, 4, 10)
	l.requireOnDisk(l.load(old, "sales.other").Metadata)
	for way, try := range l.waysBack(old) {
		require.ErrorIs(t, try(), fault.Gone, way)
	}
	l.ok(failureOf(l.RestoreTable(l.ctx, "main", spec.RestoreTableRequest{Table: tableID("sales.other"), From: old})))
	l.gc(spec.GCRequest{Apply: true})
	l.requireVerified()
}

func TestErasureOfADroppedTable(t *testing.T) {
	l := newLake(t)
	l.drop("main", orders)
	named, _ := l.holders("main")
	require.Equal(t, []string{"history main"}, named)
	l.clock.advance(time.Minute)
	l.gc(erasing(0))
	require.Empty(t, l.onDisk())
	l.requireVerified()
}

func TestErasedVersionCannotBeRegisteredWhileItsFilesAreYoung(t *testing.T) {
	l := newLake(t)
	erased := l.load("main", orders)
	l.drop("main", orders)
	l.clock.advance(time.Minute)
	require.Zero(t, l.gc(erasing(day)).Files)
	require.ErrorIs(t, failureOf(l.catalog.RegisterTable(l.ctx, l.name("main", tableID(orders)), erased.Location, false)),
		fault.Gone)
}

func TestVersionThatIsTaggedDuringErasureIsSpared(t *testing.T) {
	l, _ := withGarbage(t)
	old := l.head("main^2")
	planning := l.pauseBeforeHorizon(erasing(0), "planErasure")
	l.tag("late", old)
	require.Equal(t, spec.JobSucceeded, l.finish(planning).State)
	l.gc(everything)
	l.requireRows("late", 1, 2, 3, 4)
	l.requireVerified()
}

func TestErasureRefusesWhatItCannotMean(t *testing.T) {
	l, _ := withGarbage(t)
	before, request := l.onDisk(), erasing(0)
	l.clock.advance(31 * day)
	request.Tables[0].Table = tableID("sales.misspelt")
	job, err := l.tryGC(request)
	l.ok(err)
	require.Contains(t, job.Error, "Table does not exist")
	request.Tables[0].RetainHistory = nil
	require.ErrorIs(t, failureOf(l.tryGC(request)), fault.BadRequest)
	require.ErrorIs(t, failureOf(l.keeper.Holders(l.ctx, tableID(orders), "")), fault.BadRequest)
	require.Equal(t, before, l.onDisk())
}
