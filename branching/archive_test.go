package branching_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const day = 24 * time.Hour

// idleLake has the branch dev, which has just written row 3.
type idleLake struct{ *feedLake }

func newIdleLake(t *testing.T) idleLake {
	l := idleLake{newFeedLake(t)}
	l.NewBranch("dev", "main", laketest.Add(3))
	l.news()
	return l
}

// sweepAfter moves the clock, sweeps, and returns what the sweep announced.
func (l idleLake) sweepAfter(d time.Duration) []string {
	l.T.Helper()
	l.news()
	l.Clock.Advance(d)
	l.OK(l.SweepIdleBranches(l.Ctx))
	return l.news()
}

func (l idleLake) show(name string) spec.Branch {
	l.T.Helper()
	b, err := l.Branch(l.Ctx, name)
	l.OK(err)
	return b
}

func (l *feedLake) update(name string, request spec.UpdateBranchRequest) error {
	return laketest.ErrorOf(l.UpdateBranch(l.Ctx, name, request))
}

func (l *feedLake) setState(name, state string) error {
	return l.update(name, spec.UpdateBranchRequest{State: &state})
}

// requireWholeNotice requires that dev is reminded at the next sweep, and archived exactly 72 hours later.
func (l idleLake) requireWholeNotice(wait time.Duration) {
	l.T.Helper()
	require.Equal(l.T, []string{"archive-reminder dev"}, l.sweepAfter(wait))
	due := l.Now().Add(72 * time.Hour)
	require.Equal(l.T, &due, l.last.ArchiveAt)
	require.Equal(l.T, &due, l.show("dev").ArchiveAt)
	require.Equal(l.T, new(l.Now()), l.show("dev").RemindedAt)
	require.Empty(l.T, l.sweepAfter(72*time.Hour-time.Microsecond))
	require.Equal(l.T, []string{"branch-archived dev"}, l.sweepAfter(time.Microsecond))
	require.Equal(l.T, spec.StateArchived, l.show("dev").State)
}

func TestAnIdleBranchIsRemindedAndThenArchived(t *testing.T) {
	l := newIdleLake(t)
	require.Equal(t, new(l.show("dev").LastWriteAt.Add(7*day)), l.show("dev").ArchiveAt)
	require.Empty(t, l.sweepAfter(4*day-time.Second))
	require.Nil(t, l.show("dev").RemindedAt)
	l.requireWholeNotice(2 * time.Second)

	dev := l.show("dev")
	require.Equal(t, []*time.Time{nil, nil, new(l.Now()), new(l.Now().Add(30 * day))}, []*time.Time{
		dev.ArchiveAt, dev.RemindedAt, dev.ArchivedAt, dev.ReleaseAt,
	})
	require.Empty(t, l.sweepAfter(100*day))
}

func TestWeeksWithoutASweepDoNotShortenTheNotice(t *testing.T) {
	l := newIdleLake(t)
	l.Clock.Advance(40 * day)
	require.Equal(t, new(l.Now().Add(72*time.Hour)), l.show("dev").ArchiveAt)
	l.requireWholeNotice(0)
}

func TestAWriteCancelsTheReminder(t *testing.T) {
	for name, write := range map[string]func(l idleLake){
		"an append": func(l idleLake) { l.Write("dev", laketest.Add(4)) },
		"a fast-forward": func(l idleLake) {
			l.Write("main", laketest.Add(4))
			l.OK(laketest.ErrorOf(l.FastForward(l.Ctx, "dev", spec.FastForwardRequest{})))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newIdleLake(t)
			require.Equal(t, []string{"archive-reminder dev"}, l.sweepAfter(5*day))
			l.Clock.Advance(10 * day)
			write(l)
			require.Nil(t, l.show("dev").RemindedAt)
			require.Empty(t, l.sweepAfter(4*day-time.Second))
			l.requireWholeNotice(2 * time.Second)
		})
	}
}

func TestAnExemptBranchStaysAndGetsANewNoticeAfterwards(t *testing.T) {
	for name, exempt := range map[string]func(l idleLake) (end func()){
		"keep": func(l idleLake) func() {
			l.OK(l.update("dev", spec.UpdateBranchRequest{Keep: new(true)}))
			return func() { l.OK(l.update("dev", spec.UpdateBranchRequest{Keep: new(false)})) }
		},
		"rules": func(l idleLake) func() {
			l.MustSetRules("dev", spec.Rules{})
			l.Refused(l.setState("dev", spec.StateArchived), fault.RuleViolation, "archive")
			return func() { l.OK(l.DeleteRules(l.Ctx, "dev")) }
		},
		"an open run": func(l idleLake) func() {
			all := runs.New(l.Lake.Lake)
			run, err := all.Open(l.Ctx, spec.OpenRunRequest{Target: "dev", LeaseSeconds: new(int64(300 * 86400))})
			l.OK(err)
			require.Nil(l.T, l.show(run.Ref.Branch).ArchiveAt)
			l.Refused(l.setState("dev", spec.StateArchived), fault.RunState, "open run")
			l.Refused(l.setState(run.Ref.Branch, spec.StateArchived), fault.RunState, "open run")
			return func() {
				l.OK(laketest.ErrorOf(all.Fail(l.Ctx, run.Ref.ID, spec.FailRunRequest{})))
				l.OK(l.DeleteBranch(l.Ctx, run.Ref.Branch, ""))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newIdleLake(t)
			l.OK(laketest.ErrorOf(l.CreateTag(laketest.Context(t), spec.CreateTagRequest{Name: "v1"})))
			require.Equal(t, []string{"archive-reminder dev"}, l.sweepAfter(5*day))
			end := exempt(l)
			require.Empty(t, l.sweepAfter(50*day))
			require.Empty(t, l.sweepAfter(50*day))
			require.Nil(t, l.show("dev").ArchiveAt)
			require.Nil(t, l.show("main").ArchiveAt)
			end()
			l.requireWholeNotice(0)
		})
	}
}

func TestAnArchivedBranchIsReadOnlyAndHiddenUntilItIsRestored(t *testing.T) {
	l, ctx := newIdleLake(t), laketest.Context(t)
	l.Write("main", laketest.Add(9))
	l.requireWholeNotice(5 * day)
	listed := func(state string) (names []string) {
		list, err := l.Branches(ctx, spec.RefFilter{State: state}, spec.Page{})
		l.OK(err)
		for _, b := range list.Branches {
			names = append(names, b.Name)
		}
		return names
	}
	require.Equal(t, [][]string{{"main"}, {"dev"}, {"dev", "main"}}, [][]string{
		listed(""), listed(spec.StateArchived), listed(spec.StateAll),
	})
	require.Equal(t, []int64{1, 2, 3}, l.IDs("dev"))
	for _, err := range []error{
		l.TryWrite("dev", laketest.Orders, laketest.Add(4)),
		l.TryCreateTable("dev", "sales.other"),
		l.Catalog.Drop(ctx, spec.KindTable, l.Name("dev", laketest.OrdersID)),
		laketest.ErrorOf(l.Merge(ctx, "dev", spec.MergeRequest{Source: "main"})),
		laketest.ErrorOf(l.FastForward(ctx, "dev", spec.FastForwardRequest{})),
		laketest.ErrorOf(l.Reset(ctx, "dev", spec.ResetRequest{To: "main"})),
		laketest.ErrorOf(runs.New(l.Lake.Lake).Open(ctx, spec.OpenRunRequest{Target: "dev"})),
		laketest.ErrorOf(l.SetRules(ctx, "dev", spec.Rules{})),
		l.update("dev", spec.UpdateBranchRequest{Keep: new(true)}),
	} {
		l.Refused(err, fault.Forbidden, "branch restore")
	}
	l.OK(l.setState("dev", spec.StateArchived))
	require.Empty(t, l.news())

	l.Clock.Advance(10 * day)
	l.OK(l.setState("dev", spec.StateActive))
	require.Equal(t, []string{"branch-restored dev"}, l.news())
	require.Equal(t, []string{"dev", "main"}, listed(""))
	require.Nil(t, l.show("dev").ReleaseAt)
	require.Empty(t, l.sweepAfter(4*day-time.Second), "a restore starts the idle time again")
	l.requireWholeNotice(time.Second)

	l.OK(l.update("dev", spec.UpdateBranchRequest{State: new(spec.StateActive), Keep: new(true)}))
	l.Write("dev", laketest.Add(4))
	require.Empty(t, l.sweepAfter(100*day))
}

func TestArchivingByRequestRefusesMainAndUnknownStates(t *testing.T) {
	l := newIdleLake(t)
	l.Refused(l.setState("main", spec.StateArchived), fault.BadRequest, "archived")
	l.Refused(l.setState("dev", spec.StateAll), fault.BadRequest, "active or archived")
	l.Refused(l.setState("nowhere", spec.StateArchived), fault.NoSuchRef, "nowhere")
	require.Empty(t, l.news())
}
