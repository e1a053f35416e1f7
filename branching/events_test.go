package branching_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// feedLake follows its feed.
type feedLake struct {
	*laketest.Lake
	last spec.Event
}

func newFeedLake(t *testing.T) *feedLake {
	t.Parallel()
	l := &feedLake{Lake: laketest.WithOrders(t)}
	l.news()
	return l
}

// unread returns the events since the last call, read in small pages.
func (l *feedLake) unread() (events []spec.Event) {
	l.T.Helper()
	for after, page := l.last.ID, (spec.Page{Size: 3}); ; {
		list, err := l.Events(l.Ctx, after, page)
		l.OK(err)
		for _, e := range list.Events {
			require.Equal(l.T, l.last.ID+1, e.ID)
			events, l.last = append(events, e), e
		}
		page.Token = list.NextPageToken
		if page.Token == "" {
			return events
		}
	}
}

// news is unread, as the type and the ref of each.
func (l *feedLake) news() (lines []string) {
	l.T.Helper()
	for _, e := range l.unread() {
		lines = append(lines, e.Type+" "+e.Branch+e.Tag)
	}
	return lines
}

func TestEveryChangeToARefIsInTheFeed(t *testing.T) {
	l := newFeedLake(t)
	ctx := branching.WithCaller(laketest.Context(t), branching.Caller{Principal: "ann"})
	forked := l.Head("main")
	l.Clock.Advance(day)
	l.OK(laketest.ErrorOf(l.CreateBranch(ctx, spec.CreateBranchRequest{Name: "dev"})))
	l.Write("dev", laketest.Add(3))
	written := l.Head("dev")
	l.OK(l.TryRenameBranch("dev", "etl"))
	l.OK(l.setState("etl", spec.StateArchived))
	l.OK(l.setState("etl", spec.StateActive))
	l.OK(laketest.ErrorOf(l.CreateTag(ctx, spec.CreateTagRequest{Name: "v1", From: "etl"})))
	l.OK(l.DeleteTag(ctx, "v1", ""))
	l.OK(laketest.ErrorOf(l.Merge(ctx, "main", spec.MergeRequest{Source: "etl", DeleteSource: true})))

	want := []spec.Event{
		{Type: "branch-created", Branch: "dev", Hash: forked, Owner: "ann"},
		{Type: "commit", Branch: "dev", Hash: written, Owner: "ann"},
		{Type: "branch-renamed", Branch: "etl", Hash: written, Owner: "ann", RenamedFrom: "dev"},
		{Type: "branch-archived", Branch: "etl", Hash: written, Owner: "ann"},
		{Type: "branch-restored", Branch: "etl", Hash: written, Owner: "ann"},
		{Type: "tag-created", Tag: "v1", Hash: written, Owner: "ann"},
		{Type: "tag-deleted", Tag: "v1", Hash: written, Owner: "ann"},
		{Type: "commit", Branch: "main", Hash: l.Head("main"), Owner: "icefork"},
		{Type: "branch-deleted", Branch: "etl", Hash: written, Owner: "ann"},
	}
	for i := range want {
		want[i].ID, want[i].Time = l.last.ID+int64(i)+1, l.Now()
	}
	require.Equal(t, want, l.unread())
}

func TestWhatChangesNothingIsNotInTheFeed(t *testing.T) {
	l, ctx := newFeedLake(t), laketest.Context(t)
	keyed := branching.WithCaller(ctx, branching.Caller{IdempotencyKey: "k", RequestHash: []byte("k")})
	l.OK(laketest.ErrorOf(l.CreateBranch(keyed, spec.CreateBranchRequest{Name: "dev"})))
	l.Write("dev", laketest.Add(3))
	require.Equal(t, []string{"branch-created dev", "commit dev"}, l.news())

	l.OK(laketest.ErrorOf(l.CreateBranch(keyed, spec.CreateBranchRequest{Name: "dev"})))
	l.OK(laketest.ErrorOf(l.CreateBranch(ctx, spec.CreateBranchRequest{Name: "dev", IfNotExists: true})))
	l.OK(laketest.ErrorOf(l.Merge(ctx, "main", spec.MergeRequest{
		Source: "dev", CommitOptions: spec.CommitOptions{DryRun: true},
	})))
	l.OK(laketest.ErrorOf(l.Merge(ctx, "dev", spec.MergeRequest{Source: "main"})))
	// The rename is announced before the state is refused.
	l.Refused(l.update("dev", spec.UpdateBranchRequest{Name: new("etl"), State: new("asleep")}), fault.BadRequest,
		"asleep")
	require.Empty(t, l.news())
}

func TestAChangeAndItsEventAreStoredTogetherOrNotAtAll(t *testing.T) {
	for _, failing := range []string{"INSERT ON events", "UPDATE ON refs"} {
		t.Run(failing, func(t *testing.T) {
			l := newIdleLake(t)
			head := l.Head("dev")
			l.Clock.Advance(5 * day)
			l.Exec(t, "CREATE TRIGGER broken BEFORE "+failing+" BEGIN SELECT RAISE(ABORT, 'disk full'); END")
			require.ErrorContains(t, l.TryWrite("dev", laketest.Orders, laketest.Add(4)), "disk full")
			require.ErrorContains(t, l.setState("dev", spec.StateArchived), "disk full")
			require.ErrorContains(t, l.SweepIdleBranches(laketest.Context(t)), "disk full")
			l.Exec(t, "DROP TRIGGER broken")
			require.Empty(t, l.news())
			require.Equal(t, head, l.Head("dev"))
			l.requireWholeNotice(day)
		})
	}
}

func TestConcurrentCommitsAreInTheFeedInTheOrderOfTheLog(t *testing.T) {
	l := newFeedLake(t)
	const writers = 24
	for _, err := range laketest.Together(writers, func(i int) error {
		return l.TryCreateTable("main", "sales."+fmt.Sprint("t", i))
	}) {
		l.OK(err)
	}
	events := l.unread()
	require.Len(t, events, writers)
	for i, e := range events[:writers-1] {
		require.Equal(t, l.Head(fmt.Sprint("main^", writers-1-i)), e.Hash)
	}
	require.Equal(t, l.Head("main"), l.last.Hash)
}

func TestADeletedBranchIsMadeAgainFromItsEvent(t *testing.T) {
	l := newIdleLake(t)
	l.OK(l.DeleteBranch(laketest.Context(t), "dev", ""))
	require.Equal(t, []string{"branch-deleted dev"}, l.news())
	l.NewBranch(l.last.Branch, "@"+l.last.Hash)
	require.Equal(t, []int64{1, 2, 3}, l.IDs("dev"))
}

func TestAReaderStartsAtTheEndAndOnlyMovesOn(t *testing.T) {
	l, ctx := newFeedLake(t), laketest.Context(t)
	position := func(reader string) int64 {
		id, err := l.FeedPosition(ctx, reader)
		l.OK(err)
		return id
	}
	start := l.last.ID
	require.Positive(t, start)
	require.Equal(t, start, position("first"))
	l.NewBranch("dev", "main", laketest.Add(3))
	require.Equal(t, []int64{start, start + 2}, []int64{position("first"), position("second")})
	l.OK(l.AdvanceFeed(ctx, "first", start+1))
	l.OK(l.AdvanceFeed(ctx, "first", start))
	require.Equal(t, []int64{start + 1, start + 2}, []int64{position("first"), position("second")})

	list, err := l.Events(ctx, start+100, spec.Page{})
	l.OK(err)
	require.Equal(t, spec.EventList{Events: []spec.Event{}}, list)
	require.ErrorIs(t, laketest.ErrorOf(l.Events(ctx, 0, spec.Page{Token: "not a token"})), fault.BadRequest)
}

func TestAChangeOfRulesIsInTheFeed(t *testing.T) {
	l := newFeedLake(t)
	ann := l.As(branching.Caller{Principal: "ann"})
	first, second := spec.Rules{MergeOnly: true}, spec.Rules{RequiredChecks: []string{"audit"}}
	ann.MustSetRules("main", first)
	ann.MustSetRules("main", first)
	ann.MustSetRules("main", second)
	l.OK(l.DeleteRules(ann.Ctx, "main"))
	l.OK(l.DeleteRules(ann.Ctx, "main"))

	var steps [][2]*spec.Rules
	for _, e := range l.unread() {
		require.Equal(t, []string{spec.EventRulesChanged, "main", "ann"}, []string{e.Type, e.Branch, e.ChangedBy})
		steps = append(steps, [2]*spec.Rules{e.Before, e.After})
	}
	require.Equal(t, [][2]*spec.Rules{{nil, &first}, {&first, &second}, {&second, nil}}, steps)
}
