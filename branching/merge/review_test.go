package merge_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/upkeep"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const clicks = "sales.clicks"

// reviewable is a merge or an undo on main.
type reviewable func(*lake, spec.Review, spec.CommitOptions) (*spec.Outcome, error)

func merging(request spec.MergeRequest) reviewable {
	return func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
		request.Review, request.CommitOptions = review, options
		return l.Merge(l.Ctx, "main", request)
	}
}

func restoring(from string) reviewable {
	return func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
		return l.RestoreTable(l.Ctx, "main", spec.RestoreTableRequest{
			Table: laketest.ID(orders), From: from, Review: review, CommitOptions: options,
		})
	}
}

func resetting(to string) reviewable {
	return func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
		return l.Reset(l.Ctx, "main", spec.ResetRequest{To: to, Review: review, CommitOptions: options})
	}
}

func reverting(commit string) reviewable {
	return func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
		return l.Revert(l.Ctx, "main", spec.PickRequest{Commit: commit, Review: review, CommitOptions: options})
	}
}

// reviewed makes a dry run, lets something happen, and makes the call with the dry run's expected-tables.
func (l *lake) reviewed(call reviewable, meanwhile func()) attempt {
	l.T.Helper()
	shown, err := call(l, spec.Review{}, spec.CommitOptions{DryRun: true})
	l.OK(err)
	meanwhile()
	return l.try("main", func() (*spec.Outcome, error) {
		return call(l, spec.Review{ExpectedTables: shown.ExpectedTables}, spec.CommitOptions{})
	})
}

func (l *lake) expireOldSnapshots(branch string) {
	l.T.Helper()
	l.Clock.Advance(time.Second)
	expiry, err := upkeep.NewExpirer(l.Lake.Lake).ExpireSnapshots(l.Ctx, branch,
		spec.ExpireRequest{OlderThan: new(spec.Duration(0))})
	l.OK(err)
	require.Equal(l.T, spec.StatusApplied, expiry.Status)
}

// underReview has clicks beside orders. Main's last commit appended 5 to orders, and then dev appended 6.
func underReview(t *testing.T) *lake {
	t.Parallel()
	l := emptyLake(t)
	l.CreateNamespace("main", "sales")
	l.CreateTable("main", clicks, 2)
	l.WriteTo("main", clicks, laketest.Add(1), laketest.Add(2))
	l.CreateTable("main", orders, 2, "month")
	l.Write("main", laketest.AddIn(1, 1, 2), laketest.AddIn(2, 3, 4))
	l.NewTag("old", "main")
	l.Write("main", laketest.AddIn(1, 5))
	l.NewTag("load", "main")
	l.NewBranch("dev", "main", laketest.AddIn(1, 6))
	return l
}

func TestExpectedTablesGuardsOnlyWhatWasReviewed(t *testing.T) {
	for name, c := range map[string]struct {
		call reviewable
		ids  []int64
	}{
		"merge":   {merging(spec.MergeRequest{Source: "dev"}), []int64{1, 2, 3, 4, 5, 6}},
		"restore": {restoring("old"), []int64{1, 2, 3, 4}},
		"revert":  {reverting("load"), []int64{1, 2, 3, 4}},
		"fast-forward": {func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
			return l.FastForward(l.Ctx, "main", spec.FastForwardRequest{From: "dev", Review: review, CommitOptions: options})
		}, []int64{1, 2, 3, 4, 5, 6}},
		"cherry-pick": {func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
			return l.CherryPick(l.Ctx, "main", spec.PickRequest{Commit: "dev", Review: review, CommitOptions: options})
		}, []int64{1, 2, 3, 4, 5, 6}},
	} {
		t.Run(name+" beside a stream and expiry", func(t *testing.T) {
			l := underReview(t)
			l.reviewed(c.call, func() {
				l.WriteTo("main", clicks, laketest.Add(3))
				l.expireOldSnapshots("main")
			}).gives(c.ids...)
			l.RequireRowsOf("main", clicks, 1, 2, 3)
		})
		t.Run(name+" after a change of rows", func(t *testing.T) {
			l := underReview(t)
			refused := l.reviewed(c.call, func() { l.Write("main", sim.Delete(sim.WithIDs(3))) })
			require.Error(t, refused.err)
			require.Equal(t, refused.before, l.HeadRef("main"))
		})
	}
}

func TestAStreamOnAReviewedTableStopsOnlyWhatWouldDropItsRows(t *testing.T) {
	mergeDev := func(options spec.MergeOptions) reviewable {
		return merging(spec.MergeRequest{Source: "dev", MergeOptions: options})
	}
	for name, c := range map[string]struct {
		call reviewable
		ids  []int64
	}{
		"a union":           {mergeDev(byDefault), []int64{1, 2, 3, 4, 5, 6, 7}},
		"taking the target": {mergeDev(taking(byDefault, spec.TakeTarget)), []int64{1, 2, 3, 4, 5, 7}},
		"taking the source": {mergeDev(taking(byDefault, spec.TakeSource)), nil},
		"a restore":         {restoring("old"), nil},
		"a reset":           {resetting("old"), nil},
		"a revert":          {reverting("load"), []int64{1, 2, 3, 4, 7}},
		"a restore of a snapshot": {func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
			return l.RestoreTable(l.Ctx, "main", spec.RestoreTableRequest{
				Table: laketest.ID(orders), SnapshotID: &l.Metadata("old").Current().ID, Review: review, CommitOptions: options,
			})
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			l := underReview(t)
			a := l.reviewed(c.call, func() { l.Write("main", laketest.AddIn(1, 7)) })
			if c.ids != nil {
				a.gives(c.ids...)
				return
			}
			a.fails(fault.HeadMoved)
			require.ErrorContains(t, a.err, "sales.orders has changed on main since the dry run")
		})
	}
}

func TestAReviewedMergeIsRefusedIfTheTargetChangedRowsThatWouldMerge(t *testing.T) {
	l := underReview(t)
	byPartition := merging(spec.MergeRequest{Source: "dev", MergeOptions: partitionOrUnion})
	l.reviewed(byPartition, func() { l.Write("main", laketest.Overwrite(2, 7)) }).fails(fault.HeadMoved)
}

func TestAReviewedResetCoversEveryTableButNotHousekeeping(t *testing.T) {
	l := underReview(t)
	l.reviewed(resetting("old"), func() { l.expireOldSnapshots("main") }).gives(1, 2, 3, 4)
	l.reviewed(resetting("load"), func() { l.WriteTo("main", clicks, laketest.Add(3)) }).fails(fault.HeadMoved)
}

func TestNothingUnreviewedIsPublishedFromTheSource(t *testing.T) {
	for name, write := range map[string]func(*lake){
		"more rows":       func(l *lake) { l.Write("dev", laketest.AddIn(1, 7)) },
		"a property":      func(l *lake) { l.Write("dev", sim.SetProperty("owner", "ann")) },
		"another table":   func(l *lake) { l.WriteTo("dev", clicks, laketest.Add(3)) },
		"a drop":          func(l *lake) { l.DropTable("dev", clicks) },
		"a rename":        func(l *lake) { l.RenameTable("dev", orders, "sales.renamed") },
		"a namespace":     func(l *lake) { l.CreateNamespace("dev", "hr") },
		"half the review": func(l *lake) { l.DropTable("dev", "sales.returns") },
	} {
		t.Run(name, func(t *testing.T) {
			l := underReview(t)
			l.CreateTable("dev", "sales.returns", 2)
			pinned := "dev" + l.HeadRef("dev")
			shown, err := merging(spec.MergeRequest{Source: "dev"})(l, spec.Review{}, spec.CommitOptions{DryRun: true})
			l.OK(err)
			write(l)
			merge := func(source string) attempt {
				return l.try("main", func() (*spec.Outcome, error) {
					review := spec.Review{ExpectedTables: shown.ExpectedTables}
					return l.Merge(l.Ctx, "main", spec.MergeRequest{Source: source, Review: review})
				})
			}
			merge("dev").fails(fault.HeadMoved)
			merge(pinned).gives(1, 2, 3, 4, 5, 6)
		})
	}
}

func TestExpectedTablesMustComeFromADryRun(t *testing.T) {
	l := underReview(t)
	l.try("main", func() (*spec.Outcome, error) {
		return l.Merge(l.Ctx, "main", spec.MergeRequest{Source: "dev", Review: spec.Review{ExpectedTables: orders}})
	}).fails(fault.BadRequest)
}

func TestHousekeepingOnTheSourceStopsNeitherItsReviewNorItsDeletion(t *testing.T) {
	l := underReview(t)
	mergeAndDelete := merging(spec.MergeRequest{Source: "dev" + l.HeadRef("dev"), DeleteSource: true})
	l.reviewed(mergeAndDelete, func() { l.expireOldSnapshots("dev") }).gives(1, 2, 3, 4, 5, 6)
	require.ErrorIs(t, laketest.ErrorOf(l.Branch(l.Ctx, "dev")), fault.NoSuchRef)

	l.NewBranch("dev", "main", laketest.AddIn(1, 7))
	l.reviewed(merging(spec.MergeRequest{Source: "dev"}), func() { l.expireOldSnapshots("dev") }).
		gives(1, 2, 3, 4, 5, 6, 7)
}

func TestDeleteSourceShedsNoCheckThatFailedAfterHousekeeping(t *testing.T) {
	l := underReview(t)
	l.reviewed(merging(spec.MergeRequest{Source: "dev" + l.HeadRef("dev"), DeleteSource: true}), func() {
		l.expireOldSnapshots("dev")
		l.OK(l.TryReportCheck("dev", "audit", spec.CheckFailed))
	}).fails(fault.HeadMoved)
}

func TestAllowingAReviewedFailureAllowsNoOther(t *testing.T) {
	l := underReview(t)
	l.OK(l.TryReportCheck("dev", "spelling", spec.CheckFailed))
	l.reviewed(func(l *lake, review spec.Review, options spec.CommitOptions) (*spec.Outcome, error) {
		options.AllowFailedChecks = true
		return merging(spec.MergeRequest{Source: "dev"})(l, review, options)
	}, func() {
		l.OK(l.TryReportCheck("dev", "spelling", spec.CheckPassed))
		l.OK(l.TryReportCheck("dev", "totals", spec.CheckFailed))
	}).fails(fault.HeadMoved)
}

func TestDeleteSourceLooksAgainAtTheCommit(t *testing.T) {
	for name, lands := range map[string]bool{"housekeeping": true, "a write": false} {
		t.Run(name, func(t *testing.T) {
			l := underReview(t)
			meanwhile := sync.OnceFunc(func() {
				if lands {
					l.expireOldSnapshots("dev")
				} else {
					l.Write("dev", laketest.AddIn(1, 7))
				}
			})
			a := l.try("main", func() (*spec.Outcome, error) {
				return l.MergeWith(l.Ctx, "main", spec.MergeRequest{Source: "dev", DeleteSource: true}, &merge.Hooks{
					Check: func(_, _ *store.Ref, _ *spec.Outcome) error { meanwhile(); return nil },
					InTx:  func(*store.Tx) error { return nil },
				})
			})
			if lands {
				a.gives(1, 2, 3, 4, 5, 6)
			} else {
				a.fails(fault.HeadMoved)
			}
			require.Equal(t, lands, laketest.ErrorOf(l.Branch(l.Ctx, "dev")) != nil)
		})
	}
}
