package merge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

type ops = []sim.Operation

var compact = sim.Compact(sim.All)

// TestStrategies merges two sides' work in both directions, by every strategy.
func TestStrategies(t *testing.T) {
	t.Parallel()
	add, overwrite := laketest.AddIn, laketest.Overwrite
	// Which strategies merge: table and fail, the default, partition and fail, partition and union.
	var (
		never       = [4]bool{}
		anyButFirst = [4]bool{false, true, true, true}
		byUnion     = [4]bool{false, true, false, true}
		byPartition = [4]bool{false, false, true, true}
		onlyLast    = [4]bool{false, false, false, true}
	)
	asAppend := func(op sim.Operation) sim.Operation { return op.Mislabelled(iceberg.OperationAppend) }
	asReplace := func(op sim.Operation) sim.Operation { return op.Mislabelled(iceberg.OperationReplace) }
	for _, c := range []struct {
		name       string
		one, other ops
		merges     [4]bool
		rows       []int64
		// clashing is what the last strategy names, if it refuses.
		clashing []string
	}{
		{"appends to two partitions", ops{add(1, 5)}, ops{add(2, 6)}, anyButFirst, []int64{1, 2, 3, 4, 5, 6}, nil},
		{"appends to one partition", ops{add(1, 5)}, ops{add(1, 6)}, byUnion, []int64{1, 2, 3, 4, 5, 6}, nil},
		{"an append and a compaction", ops{add(1, 5)}, ops{compact}, anyButFirst, []int64{1, 2, 3, 4, 5}, nil},
		{"two compactions", ops{compact}, ops{compact}, anyButFirst, []int64{1, 2, 3, 4}, nil},
		{
			"appends compacted on both sides", ops{add(1, 5), compact}, ops{add(1, 6), compact}, byUnion,
			[]int64{1, 2, 3, 4, 5, 6}, nil,
		},
		{
			"appends compacted and expired on one side", ops{add(1, 5), compact, sim.Expire(1)}, ops{add(1, 6)}, byUnion,
			[]int64{1, 2, 3, 4, 5, 6}, nil,
		},
		{
			"appends compacted and expired on both sides", ops{add(1, 5), compact, sim.Expire(1)},
			ops{add(1, 6), compact, sim.Expire(1)}, byUnion, []int64{1, 2, 3, 4, 5, 6}, nil,
		},
		{
			"appends and a property", ops{add(1, 5), sim.SetProperty("k", "v")}, ops{add(1, 6), sim.RewriteManifests()}, byUnion,
			[]int64{1, 2, 3, 4, 5, 6}, nil,
		},

		{"an overwrite and an append elsewhere", ops{overwrite(1, 5)}, ops{add(2, 6)}, byPartition, []int64{3, 4, 5, 6}, nil},
		{
			"an overwrite and a compaction of it", ops{overwrite(1, 5)}, ops{add(2, 6), compact}, byPartition,
			[]int64{3, 4, 5, 6}, nil,
		},
		{
			"deletes in two partitions", ops{sim.DeleteByPosition(sim.WithIDs(1))}, ops{sim.DeleteByEquality(sim.Rows(2, 3)...)},
			byPartition, []int64{2, 4}, nil,
		},
		{
			"a delete from a file that was compacted", ops{sim.DeleteByPosition(sim.WithIDs(1))}, ops{compact}, anyButFirst,
			[]int64{2, 3, 4}, nil,
		},
		{
			"overwrites apart and appends together", ops{overwrite(1, 5), add(3, 7)}, ops{overwrite(2, 6), add(3, 8)}, onlyLast,
			[]int64{5, 6, 7, 8}, nil,
		},

		{
			"an overwrite and an append to it", ops{overwrite(1, 5)}, ops{add(1, 6), add(2, 7)}, never, nil, []string{"month=1"},
		},
		{"two overwrites of an empty partition", ops{overwrite(3, 5)}, ops{overwrite(3, 6)}, never, nil, []string{"month=3"}},
		{
			"an overwrite of an empty partition and an append to it", ops{overwrite(3, 5)}, ops{add(3, 6)}, never, nil,
			[]string{"month=3"},
		},
		{
			"two deletes from one file", ops{sim.DeleteByPosition(sim.WithIDs(1))}, ops{sim.DeleteByPosition(sim.WithIDs(2))},
			never, nil, []string{"month=1"},
		},
		{
			"an equality delete and an append to it", ops{sim.DeleteByEquality(sim.Rows(1, 1, 6)...)}, ops{add(1, 6)}, never,
			nil, []string{"month=1"},
		},
		{
			"an overwrite that expired", ops{overwrite(3, 5), add(4, 7), add(4, 8), sim.Expire(1)}, ops{add(3, 6)}, never, nil,
			[]string{"month=3"},
		},
		{"a replaced table", ops{sim.ReplaceTable(sim.Rows(1, 5)...)}, ops{add(3, 6)}, never, nil, nil},

		{"an overwrite labelled append", ops{asAppend(overwrite(1, 5, 7))}, ops{add(1, 6)}, never, nil, []string{"month=1"}},
		{
			"a delete file labelled append", ops{asAppend(sim.DeleteByPosition(sim.WithIDs(1)))}, ops{add(1, 6)}, never, nil,
			[]string{"month=1"},
		},
		{
			"a delete labelled replace", ops{asReplace(sim.Delete(sim.WithIDs(1)))}, ops{add(1, 6)}, never, nil,
			[]string{"month=1"},
		},
		{"new rows labelled replace", ops{asReplace(overwrite(1, 5, 7, 8))}, ops{add(1, 6)}, never, nil, []string{"month=1"}},
		{
			"a delete file labelled replace", ops{asReplace(sim.DeleteByPosition(sim.WithIDs(1)))}, ops{add(1, 6)}, never, nil,
			[]string{"month=1"},
		},
		{
			"a mislabelled overwrite hidden by compaction", ops{asAppend(overwrite(1, 5, 7)), compact}, ops{add(1, 6)}, never,
			nil, []string{"month=1"},
		},
		{
			"a mislabelled overwrite that expired", ops{asAppend(overwrite(1, 5, 7)), add(3, 8), add(3, 9), sim.Expire(1)},
			ops{add(1, 6)}, never, nil, []string{"month=1"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			inVersions(t, 2, func(t *testing.T, version int) {
				l := forked(t, version)
				l.Write("main", c.one...)
				l.Write("dev", c.other...)
				for i, strategy := range strategies {
					for _, way := range [][2]string{{"main", "dev"}, {"dev", "main"}} {
						t.Log(way, strategy)
						l.NewBranch("trial", way[1])
						switch a := l.merge(way[0], "trial", strategy); {
						case c.merges[i]:
							a.gives(c.rows...)
							l.requireHistoryKept("trial", l.Metadata(way[1]))
						case strategy.Granularity == spec.GranularityPartition && c.clashing != nil:
							require.Equal(t, c.clashing, a.clashes().Partitions)
						default:
							a.clashes()
						}
						l.OK(l.DeleteBranch(l.Ctx, "trial", ""))
					}
				}
			})
		})
	}
}

func TestARewoundSideTouchedEveryPartition(t *testing.T) {
	for name, rewind := range map[string]func(l *lake){
		"rollback": func(l *lake) { l.Write("dev", sim.SetCurrent(*l.Metadata("dev").Current().ParentID)) },
		"restore":  func(l *lake) { l.restoreFrom("dev", "dev^1").succeeds() },
		"reset":    func(l *lake) { l.reset("dev", "dev^1").succeeds() },
		"revert":   func(l *lake) { l.revert("dev", "dev").succeeds() },
		"cherry-pick": func(l *lake) {
			l.NewBranch("fix", "dev")
			l.Write("fix", laketest.AddIn(4, 9))
			l.cherryPick("dev", "fix").succeeds()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := forked(t, 2)
			rewind(l)
			l.Write("dev", laketest.AddIn(2, 5))
			l.Write("main", laketest.AddIn(3, 6))
			for _, strategy := range strategies {
				l.merge("dev", "main", strategy).clashes()
				l.merge("main", "dev", strategy).clashes()
			}
		})
	}
}

func TestAResolutionEndsTheProofOfAppendOnly(t *testing.T) {
	for _, side := range []string{spec.TakeSource, spec.TakeTarget} {
		l := forked(t, 2)
		l.Write("main", laketest.AddIn(1, 5))
		l.Write("dev", laketest.AddIn(1, 6))
		l.NewBranch("other", "dev")
		l.Write("other", laketest.AddIn(1, 7))
		l.merge("dev", "main", taking(tableOrFail, side)).succeeds()
		l.merge("other", "main", byDefault).clashes()
	}
}

func TestAMergedOverwriteEndsTheProofOfAppendOnly(t *testing.T) {
	l := forked(t, 2)
	l.NewBranch("other", "main")
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", laketest.Overwrite(3, 6))
	l.Write("other", laketest.AddIn(3, 7))
	l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5, 6)
	l.merge("other", "main", byDefault).clashes()
	l.merge("other", "main", partitionOrUnion).clashes()
}

func TestAMergedAppendIsStillAnAppendBesideAMergedOverwrite(t *testing.T) {
	l := forked(t, 2)
	l.NewBranch("other", "main")
	l.Write("main", laketest.AddIn(2, 5))
	l.Write("dev", laketest.Overwrite(1, 6), laketest.AddIn(3, 7))
	l.Write("other", laketest.AddIn(3, 8))
	l.merge("dev", "main", partitionOrFail).gives(3, 4, 5, 6, 7)
	l.merge("other", "main", partitionOrUnion).gives(3, 4, 5, 6, 7, 8)
}

func TestPartitionsOfDifferentSpecsAreSharedUnlessProvablyApart(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", laketest.Overwrite(1, 5))
		l.Write("dev", sim.PartitionBy("month", "region"), laketest.AddIn(2, 6))
		l.merge(source, target, partitionOrFail).gives(3, 4, 5, 6)

		for _, fields := range [][]string{{"month", "region"}, {"region"}, {}} {
			l = forked(t, 2)
			l.Write("main", laketest.Overwrite(1, 5))
			l.Write("dev", sim.PartitionBy(fields...), laketest.AddIn(1, 6))
			l.merge(source, target, partitionOrUnion).clashes()
		}
	})
}

func TestAnUnpartitionedEqualityDeleteTouchesEveryPartition(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2, sim.PartitionBy(), sim.PartitionBy("month"))
		l.Write("main", sim.DeleteEverywhere(1, 6))
		l.Write("dev", laketest.AddIn(9, 6))
		l.merge(source, target, partitionOrUnion).clashes()
	})
}

func TestACompactionIntoAnotherSpecGivesWayToAnOverwrite(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", sim.PartitionBy("region"), compact)
		l.Write("dev", laketest.Overwrite(1, 5))
		l.merge(source, target, partitionOrFail).gives(3, 4, 5)
	})
}
