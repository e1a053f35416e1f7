package runs

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
)

func (l *lake) announcedFailures() []spec.Event {
	l.T.Helper()
	list, err := l.Events(l.Ctx, 0, spec.Page{})
	l.OK(err)
	return slices.DeleteFunc(list.Events, func(e spec.Event) bool { return e.Type != spec.EventRunFailed })
}

func TestAFailureIsAnnouncedOnceHoweverItIsFound(t *testing.T) {
	job := spec.OpenRunRequest{JobID: "nightly"}
	lapsed := func(then func(*lake, spec.Run)) func(*lake, spec.Run) {
		return func(l *lake, r spec.Run) {
			l.Clock.Advance(2 * time.Hour)
			then(l, r)
		}
	}
	for name, c := range map[string]struct {
		fail func(*lake, spec.Run)
		why  string
	}{
		"by request, twice": {func(l *lake, r spec.Run) { l.OK(l.fail(r)); l.OK(l.fail(r)) }, "out of memory"},
		"by its commit": {func(l *lake, r spec.Run) {
			l.OK(l.TryReportCheck(r.Branch, "audit", spec.CheckFailed))
			require.Error(l.T, l.tryCommit(r))
			require.Error(l.T, l.tryCommit(r))
		}, "audit"},
		"by the sweep":          {lapsed(func(*lake, spec.Run) {}), "lease"},
		"by the job's next run": {lapsed(func(l *lake, _ spec.Run) { l.open(job) }), "lease"},
		"by its resumption":     {lapsed(func(l *lake, r spec.Run) { l.OK(l.resume(r)) }), "lease"},
		"without its branch":    {lapsed(func(l *lake, r spec.Run) { l.OK(l.DeleteBranch(l.Ctx, r.Branch, "")) }), "lease"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			r := l.open(job, laketest.Add(3))
			l.OK(l.heartbeat(r))
			head := l.Head(r.Branch)
			c.fail(l, r)
			l.OK(l.runs.Sweep(l.Ctx))
			l.OK(l.runs.Sweep(l.Ctx))
			events := l.announcedFailures()
			require.Len(t, events, 1)
			require.Equal(t, []string{r.ID, r.Branch, head}, []string{events[0].RunID, events[0].Branch, events[0].Hash})
			require.Contains(t, events[0].Error, c.why)
		})
	}
}

func TestAResumedRunThatFailsAgainIsAnnouncedAgain(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{}, laketest.Add(3))
	for range 2 {
		l.OK(l.fail(r))
		l.OK(l.resume(r))
	}
	l.commit(r)
	require.Len(t, l.announcedFailures(), 2)
}
