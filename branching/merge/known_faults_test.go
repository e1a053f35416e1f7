package merge_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
)

func TestBranchesOfAnEmptyLakeMerge(t *testing.T) {
	l := emptyLake(t)
	l.NewBranch("etl/log", "main")
	for branch, table := range laketest.Pairs("main", "sales.a", "etl/log", "sales.b") {
		l.CreateNamespace(branch, "sales")
		l.CreateTable(branch, table, 2)
	}
	l.merge("etl/log", "main", byDefault).succeeds()
	require.True(t, l.HasTable("main", "sales.a"))
	require.True(t, l.HasTable("main", "sales.b"))
}

func TestMergingAgainAndThenBackDoublesNothing(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := forked(t, version)
		l.Write("main", laketest.AddIn(1, 5))
		l.Write("dev", laketest.AddIn(1, 6))
		l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6)
		l.Write("main", compact)
		l.Write("dev", laketest.AddIn(1, 7), compact)
		l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6, 7)
		l.Write("dev", laketest.AddIn(1, 8))
		l.merge("main", "dev", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8)
		require.Empty(t, l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8).Warnings)
	})
}

// The writers stop only once the merge is through, so one that starved would hang the test.
func TestAMergeFinishesWhileWritersCommitToOtherTables(t *testing.T) {
	const writers = 8
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", laketest.AddIn(1, 6))
	var group errgroup.Group
	var stop atomic.Bool
	var written [writers][]int64
	started := make(chan struct{}, writers)
	for i := range writers {
		l.CreateTable("main", fmt.Sprint("sales.t", i), 2)
	}
	for i := range writers {
		group.Go(func() (err error) {
			for id := int64(1); err == nil && (id == 1 || !stop.Load()); id++ {
				err, written[i] = l.TryWrite("main", fmt.Sprint("sales.t", i), laketest.AddIn(1, id)), append(written[i], id)
				if id == 1 {
					started <- struct{}{}
				}
			}
			return err
		})
	}
	for range writers {
		<-started
	}
	_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{Source: "dev"})
	stop.Store(true)
	require.NoError(t, group.Wait())
	require.NoError(t, err)
	l.RequireRows("main", 1, 2, 3, 4, 5, 6)
	for i, ids := range written {
		l.RequireRowsOf("main", fmt.Sprint("sales.t", i), ids...)
	}
}

func TestFiftyBranchesMergeTheirAppendsAtOnce(t *testing.T) {
	t.Parallel()
	l := forked(t, 3)
	before, ids := l.Metadata("main"), []int64{1, 2, 3, 4}
	for id := int64(5); id < 55; id++ {
		l.NewBranch(fmt.Sprint("b", id), "main")
		l.Write(fmt.Sprint("b", id), laketest.AddIn(1, id))
		ids = append(ids, id)
	}
	var group errgroup.Group
	for _, id := range ids[4:] {
		// Each is merged twice, as by a client that gave up waiting.
		for range 2 {
			group.Go(func() error {
				_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{Source: fmt.Sprint("b", id)})
				return err
			})
		}
	}
	require.NoError(t, group.Wait())
	l.RequireRows("main", ids...)
	require.Equal(t, ids[4:], l.appendedSince("main", before))
	require.Equal(t, l.HeadRef("dev"), l.HeadRef("main^50"))
}
