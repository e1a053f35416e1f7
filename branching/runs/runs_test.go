package runs

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const day = 24 * time.Hour

func TestAFailedRunKeepsItsWorkAndCanBeResumed(t *testing.T) {
	l := newLake(t)
	before, opened := l.Head("main"), l.Now()
	r := l.open(spec.OpenRunRequest{Command: []string{"python", "load.py"}}, laketest.Add(3))
	require.Equal(t, spec.Run{
		ID: r.ID, Branch: "run/" + r.ID, Target: "main", State: spec.RunOpen, Hash: before, User: "anonymous", Strict: true,
		Command: []string{"python", "load.py"}, LeaseSeconds: 3600, OpenedAt: opened, ExpiresAt: new(opened.Add(time.Hour)),
		ForkHash: before,
	}, r)

	l.Clock.Advance(time.Minute)
	failed, err := l.runs.Fail(l.Ctx, r.ID, spec.FailRunRequest{Error: "killed", ExitStatus: new(137)})
	l.OK(err)
	want := r
	want.EndHash = l.Head(r.Branch)
	want.State, want.Hash, want.Error, want.ExitStatus = spec.RunFailed, l.Head(r.Branch), "killed", new(137)
	want.ExpiresAt, want.EndedAt = nil, new(l.Now())
	require.Equal(t, want, failed)
	require.Equal(t, before, l.Head("main"))
	l.RequireRows(r.Branch, 1, 2, 3)

	l.Clock.Advance(30 * day)
	l.OK(l.fail(r))
	require.Equal(t, want, l.show(r), "a second failure changes nothing")

	resumed, err := l.runs.Resume(l.Ctx, strings.ToUpper(r.ID), spec.RenewRunRequest{Command: []string{"again"}})
	l.OK(err)
	want = r
	want.Hash, want.Command, want.ExpiresAt = l.Head(r.Branch), []string{"again"}, new(l.Now().Add(time.Hour))
	require.Equal(t, want, resumed)
	l.Write(r.Branch, laketest.Add(4))
	l.commit(r)
	l.RequireRows("main", 1, 2, 3, 4)
}

func TestEveryCallInEveryState(t *testing.T) {
	const open, committed, failed, refused = spec.RunOpen, spec.RunCommitted, spec.RunFailed, ""
	l := newLake(t)
	calls := []func(spec.Run) error{l.tryCommit, l.fail, l.heartbeat, l.resume}
	for _, c := range []struct {
		state, says string
		reach       func(spec.Run) error
		after       [4]string
	}{
		{open, "", l.heartbeat, [4]string{committed, failed, open, open}},
		{committed, "it is committed", l.tryCommit, [4]string{committed, refused, refused, refused}},
		{failed, "out of memory", l.fail, [4]string{refused, failed, refused, open}},
		{failed, "the lease ran out", func(spec.Run) error {
			l.Clock.Advance(time.Hour)
			return nil
		}, [4]string{refused, failed, refused, open}},
	} {
		for i, call := range calls {
			r := l.open(spec.OpenRunRequest{})
			l.OK(c.reach(r))
			if err := call(r); c.after[i] == refused {
				l.Refused(err, fault.RunState, c.says)
				l.requireState(r, c.state)
			} else {
				l.OK(err)
				l.requireState(r, c.after[i])
			}
		}
	}
	for _, id := range []string{"0123456789abcdef", "", "a\x00", "\xff", strings.Repeat("a", 300)} {
		for _, call := range calls {
			l.Refused(call(spec.Run{ID: id}), fault.NoSuchRun, "no run has the id")
		}
	}
}

func TestARefusedOpeningLeavesNoBranch(t *testing.T) {
	l := newLake(t)
	l.OK(laketest.ErrorOf(l.CreateTag(l.Ctx, spec.CreateTagRequest{Name: "v1"})))
	for _, c := range []struct {
		request spec.OpenRunRequest
		kind    fault.Kind
		says    string
	}{
		{spec.OpenRunRequest{Target: "missing"}, fault.NoSuchRef, "no branch is named"},
		{spec.OpenRunRequest{Target: "v1"}, fault.NoSuchRef, "that is a tag"},
		{spec.OpenRunRequest{Target: "main^1"}, fault.BadRequest, "main^1"},
		{spec.OpenRunRequest{JobID: "a\nb"}, fault.BadRequest, "job-id"},
		{spec.OpenRunRequest{ProjectID: strings.Repeat("p", 256)}, fault.BadRequest, "project-id"},
		{spec.OpenRunRequest{LeaseSeconds: new(int64(0))}, fault.BadRequest, "lease-seconds is from 1 to 31622400"},
		{spec.OpenRunRequest{LeaseSeconds: new(int64(1 << 62))}, fault.BadRequest, "lease-seconds"},
		{spec.OpenRunRequest{Command: []string{strings.Repeat("c", maxCommandBytes+1)}}, fault.BadRequest, "command"},
	} {
		l.Refused(laketest.ErrorOf(l.runs.Open(l.Ctx, c.request)), c.kind, c.says)
	}
	list, err := l.Branches(l.Ctx, spec.RefFilter{}, spec.Page{})
	l.OK(err)
	require.Len(t, list.Branches, 1)
}

func TestALongErrorKeepsItsStartAndItsEnd(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{})
	failed, err := l.runs.Fail(l.Ctx, r.ID, spec.FailRunRequest{
		Error: "start" + strings.Repeat("€", maxErrorBytes) + "end",
	})
	l.OK(err)
	require.Regexp(t, "^start€+\n…\n€+end$", failed.Error)
	require.True(t, utf8.ValidString(failed.Error))
	require.InDelta(t, maxErrorBytes, len(failed.Error), 10)
}

func TestAJobHasOneOpenRun(t *testing.T) {
	l := newLake(t)
	job := spec.OpenRunRequest{JobID: "nightly", ProjectID: "sales"}
	ids, made := map[string]bool{}, 0
	type opening struct {
		id      string
		existed bool
		err     error
	}
	for _, o := range laketest.Together(20, func(int) opening {
		created, err := l.runs.Open(l.Ctx, job)
		return opening{created.Ref.ID, created.Existed, err}
	}) {
		l.OK(o.err)
		ids[o.id] = true
		if !o.existed {
			made++
		}
	}
	require.Len(t, ids, 1)
	require.Equal(t, 1, made)

	l.Clock.Advance(time.Minute)
	first := l.open(job)
	require.Contains(t, ids, first.ID)
	require.Equal(t, l.Now().Add(time.Hour), *first.ExpiresAt)

	l.NewBranch("dev", "main")
	for _, other := range []spec.OpenRunRequest{
		{JobID: "nightly"}, {JobID: "nightly", ProjectID: "sales", Target: "dev"}, {}, {},
	} {
		id := l.open(other).ID
		require.NotContains(t, ids, id)
		ids[id] = true
	}

	l.Clock.Advance(time.Hour)
	second := l.open(job)
	require.NotEqual(t, first.ID, second.ID, "a lapsed run frees its job")
	l.Refused(l.resume(first), fault.RunState, "its job has another open run, "+second.ID)
	l.Clock.Advance(time.Hour)
	l.OK(l.resume(first))
	l.requireState(second, spec.RunFailed)
	require.Equal(t, first.ID, l.open(job).ID)
	l.commit(first)
	require.NotEqual(t, first.ID, l.open(job).ID)
}

func TestALeaseLapsesAlikeWithAndWithoutASweep(t *testing.T) {
	for name, sweeps := range map[string]bool{"swept": true, "unswept": false} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			r := l.open(spec.OpenRunRequest{JobID: "weekly", LeaseSeconds: new(int64(3 * day / time.Second))}, laketest.Add(3))
			pass := func(d time.Duration) {
				l.Clock.Advance(d)
				if sweeps {
					l.OK(l.runs.Sweep(l.Ctx))
				}
			}
			pass(2 * day)
			l.OK(l.heartbeat(r))
			deadline := l.Now().Add(3 * day)
			pass(3*day - time.Microsecond)
			l.requireState(r, spec.RunOpen)
			pass(time.Microsecond)
			l.requireState(r, spec.RunFailed)
			pass(day)

			lapsed := l.show(r)
			require.Equal(t, deadline, *lapsed.EndedAt)
			require.Contains(t, lapsed.Error, "the lease ran out")
			row, err := l.Store().Run(l.Ctx, r.ID)
			l.OK(err)
			require.Equal(t, sweeps, row.State == spec.RunFailed)
			l.Refused(l.tryCommit(r), fault.RunState, "the lease ran out")
			l.RequireRows("main", 1, 2)

			l.OK(l.resume(r))
			require.Equal(t, l.Now().Add(3*day), *l.show(r).ExpiresAt)
			l.commit(r)
			pass(30 * day)
			l.requireState(r, spec.RunCommitted)
			l.RequireRows("main", 1, 2, 3)
		})
	}
}

func TestTheBranchOfAnOpenRunStays(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{}, laketest.Add(3))
	merge := func(dryRun bool) error {
		return laketest.ErrorOf(l.Merge(l.Ctx, "main", spec.MergeRequest{
			Source: r.Branch, DeleteSource: true, CommitOptions: spec.CommitOptions{DryRun: dryRun},
		}))
	}
	for _, err := range []error{
		l.DeleteBranch(l.Ctx, r.Branch, ""), l.TryRenameBranch(r.Branch, "mine"), merge(false), merge(true),
	} {
		l.Refused(err, fault.RunState, "the branch of the open run "+r.ID)
	}
	l.RequireRows("main", 1, 2)

	l.Clock.Advance(time.Hour)
	l.OK(l.TryRenameBranch(r.Branch, "mine"))
	l.NewBranch(r.Branch, "main", laketest.Add(9))
	l.OK(l.resume(r))
	require.Equal(t, "mine", l.commit(r).Branch)
	l.RequireRows("main", 1, 2, 3)
	l.RequireRows(r.Branch, 1, 2, 9)
}

func TestARunThatLostABranchCannotBeResumed(t *testing.T) {
	l := newLake(t)
	l.NewBranch("dev", "main")
	for says, lose := range map[string]func(spec.Run) string{
		"its branch has been deleted":       func(r spec.Run) string { return r.Branch },
		"its target, dev, has been deleted": func(r spec.Run) string { return r.Target },
	} {
		r := l.open(spec.OpenRunRequest{Target: "dev"})
		l.OK(l.fail(r))
		l.OK(l.DeleteBranch(l.Ctx, lose(r), ""))
		l.NewBranch(lose(r), "main")
		l.Refused(l.resume(r), fault.RunState, says)
		require.Equal(t, lose(r) == r.Branch, l.show(r).BranchDeleted)
	}
}

func TestTheListFiltersAndPages(t *testing.T) {
	l := newLake(t)
	l.NewBranch("Dev", "main")
	open := func(request spec.OpenRunRequest) spec.Run {
		l.Clock.Advance(time.Second)
		return l.open(request)
	}
	a := l.commit(open(spec.OpenRunRequest{JobID: "load", ProjectID: "sales"}))
	b := open(spec.OpenRunRequest{JobID: "load", LeaseSeconds: new(int64(1))})
	c := open(spec.OpenRunRequest{Target: "dev", ProjectID: "sales"})
	d := open(spec.OpenRunRequest{})
	l.OK(l.fail(d))
	l.OK(l.TryRenameBranch("dev", "Staging"))

	listed := func(filter spec.RunFilter, size int) (ids []string) {
		for page := (spec.Page{Size: size}); ; {
			list, err := l.runs.List(l.Ctx, filter, page)
			l.OK(err)
			require.LessOrEqual(t, len(list.Runs), size)
			for _, r := range list.Runs {
				shown := l.show(r)
				shown.Outcome = nil
				require.Equal(t, shown, r)
				ids = append(ids, r.ID)
			}
			page.Token = list.NextPageToken
			if page.Token == "" {
				return ids
			}
		}
	}
	for filter, want := range map[spec.RunFilter][]string{
		{}:                                   {d.ID, c.ID, b.ID, a.ID},
		{State: "all"}:                       {d.ID, c.ID, b.ID, a.ID},
		{State: "open"}:                      {c.ID},
		{State: "failed"}:                    {d.ID, b.ID},
		{State: "committed"}:                 {a.ID},
		{Target: "staging"}:                  {c.ID},
		{Target: "dev"}:                      nil,
		{JobID: "load"}:                      {b.ID, a.ID},
		{ProjectID: "sales"}:                 {c.ID, a.ID},
		{JobID: "load", State: "failed"}:     {b.ID},
		{Target: "MAIN", ProjectID: "sales"}: {a.ID},
	} {
		for _, size := range []int{1, 3, 100} {
			require.Equal(t, want, listed(filter, size), "%+v in pages of %d", filter, size)
		}
	}

	var twins []string
	for range 5 {
		twins = append(twins, l.open(spec.OpenRunRequest{ProjectID: "one instant"}).ID)
	}
	require.ElementsMatch(t, twins, listed(spec.RunFilter{ProjectID: "one instant"}, 2))

	branches, err := l.Branches(l.Ctx, spec.RefFilter{}, spec.Page{Size: 1})
	l.OK(err)
	for _, token := range []string{"?", branches.NextPageToken} {
		l.Refused(laketest.ErrorOf(l.runs.List(l.Ctx, spec.RunFilter{}, spec.Page{Token: token})), fault.BadRequest,
			"pageToken")
	}
	l.Refused(laketest.ErrorOf(l.runs.List(l.Ctx, spec.RunFilter{State: "done"}, spec.Page{})), fault.BadRequest,
		"state is open")
}

func TestTheListNeverShowsAnOpenRunWithoutItsBranch(t *testing.T) {
	l := newLake(t)
	r := l.open(spec.OpenRunRequest{})
	// The list reads the clock between a run's row and its branch.
	l.Clock.OnRead = func() {
		l.Clock.OnRead = nil
		l.commit(r)
	}
	list, err := l.runs.List(l.Ctx, spec.RunFilter{}, spec.Page{})
	l.OK(err)
	require.Equal(t, spec.RunCommitted, list.Runs[0].State)
	require.False(t, list.Runs[0].BranchDeleted)
}

func TestRunsThatCannotBeSweptDoNotBlockTheOthers(t *testing.T) {
	l := newLake(t)
	var opened []spec.Run
	for seconds := range int64(4) {
		opened = append(opened, l.open(spec.OpenRunRequest{LeaseSeconds: new(60 + seconds)}))
	}
	// One record is not JSON. The other is {"state":"open"}, whose missing lease makes the sweep panic.
	l.Exec(t, `UPDATE runs SET record = x'7b' WHERE id = '`+opened[0].ID+`';
		UPDATE runs SET record = x'7b227374617465223a226f70656e227d' WHERE id = '`+opened[2].ID+`'`)
	l.Clock.Advance(day)

	err := l.runs.Sweep(l.Ctx)
	for _, r := range []spec.Run{opened[1], opened[3]} {
		row, err := l.Store().Run(l.Ctx, r.ID)
		l.OK(err)
		require.Equal(t, spec.RunFailed, row.State)
	}
	require.ErrorContains(t, err, opened[0].ID)
	require.ErrorContains(t, err, opened[2].ID)
}
