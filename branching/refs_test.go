package branching_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func (l *lake) show(name string) spec.Branch {
	l.T.Helper()
	branch, err := l.Branch(l.Ctx, name)
	l.OK(err)
	return branch
}

func (l *lake) branchNames(filter spec.RefFilter, pageSize int) (names []string) {
	l.T.Helper()
	for page := (spec.Page{Size: pageSize}); ; {
		list, err := l.Branches(l.Ctx, filter, page)
		l.OK(err)
		require.LessOrEqual(l.T, len(list.Branches), pageSize)
		for _, branch := range list.Branches {
			names = append(names, branch.Name)
		}
		page.Token = list.NextPageToken
		if page.Token == "" {
			return names
		}
	}
}

func TestANewLakeHasMainAndARootCommit(t *testing.T) {
	l := newLake(t)
	root := l.HeadCommit("main")
	require.Empty(t, root.Parents)
	require.Empty(t, l.names("main"))
	require.Empty(t, l.show("main").Upstream)
	require.Equal(t, root, (&lake{l.Replica()}).HeadCommit("main"))

	l.Refused(l.DeleteBranch(l.Ctx, "Main", ""), fault.BadRequest, "main cannot be")
	l.Refused(l.TryRenameBranch("main", "trunk"), fault.BadRequest, "main cannot be")
	l.Refused(l.TryRenameBranch("main", "Main"), fault.BadRequest, "main cannot be")
	require.Equal(t, []string{"main"}, l.branchNames(spec.RefFilter{}, 10))
}

func TestBranchesAndTagsShareNamesThatIgnoreCase(t *testing.T) {
	l := newLake(t)
	dev, tag := l.NewBranch("Été/Dev", "main"), l.NewTag("V1", "main")
	l.NewCommit("main", "sales")
	require.Equal(t, "Été/Dev", l.show("été/dev").Name)

	for _, name := range []string{"ÉTÉ/DEV", "v1", "MAIN"} {
		l.Refused(laketest.ErrorOf(l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: name})), fault.AlreadyExists,
			"already exists")
		l.Refused(laketest.ErrorOf(l.CreateTag(l.Ctx, spec.CreateTagRequest{Name: name})), fault.AlreadyExists,
			"already exists")
	}
	sameBranch, err := l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "été/dev", IfNotExists: true})
	l.OK(err)
	require.Equal(t, branching.Created[spec.Branch]{Ref: dev, Existed: true}, sameBranch)
	sameTag, err := l.CreateTag(l.Ctx, spec.CreateTagRequest{Name: "v1", IfNotExists: true})
	l.OK(err)
	require.Equal(t, branching.Created[spec.Tag]{Ref: tag, Existed: true}, sameTag)

	l.Refused(laketest.ErrorOf(l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "v1", IfNotExists: true})),
		fault.AlreadyExists,
		`a tag named "V1"`)
	l.Refused(laketest.ErrorOf(l.Branch(l.Ctx, "v1")), fault.NoSuchRef, "that is a tag")
	l.Refused(l.DeleteBranch(l.Ctx, "v1", ""), fault.NoSuchRef, "that is a tag")
	l.Refused(l.DeleteTag(l.Ctx, "été/dev", ""), fault.NoSuchRef, "that is a branch")
}

func TestABranchStartsAtAnyRefAndKnowsItsUpstream(t *testing.T) {
	l := newLake(t)
	l.NewBranch("dev", "main")
	first, second := l.NewCommit("dev", "a"), l.NewCommit("dev", "b")
	l.NewTag("v1", "dev")
	for i, c := range []struct{ from, hash, upstream string }{
		{"", l.HeadCommit("main").Hash, "main"}, {"DEV", second.Hash, "dev"}, {"dev^1", first.Hash, "dev"},
		{"v1", second.Hash, "main"}, {"@" + first.Hash, first.Hash, "main"},
	} {
		created := l.NewBranch(fmt.Sprint("b", i), c.from)
		created.Storage = nil
		require.Equal(t, []string{c.hash, c.upstream}, []string{created.Hash, created.Upstream}, c.from)
		require.Equal(t, created, l.show(created.Name))
	}
	l.Refused(laketest.ErrorOf(l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "x", From: "gone"})), fault.NoSuchRef,
		"gone")

	l.OK(l.TryRenameBranch("dev", "staging"))
	require.Equal(t, "staging", l.show("b1").Upstream)
	l.OK(l.DeleteBranch(l.Ctx, "staging", ""))
	l.NewBranch("staging", "main")
	require.Equal(t, "main", l.show("b1").Upstream, "a new branch of the old name is not the upstream")
}

func TestRenameChangesTheNameAlone(t *testing.T) {
	l := newLake(t)
	l.As(branching.Caller{Principal: "ada"}).NewBranch("dev", "main")
	l.NewTag("v1", "main")
	written := l.NewCommit("dev", "sales")
	want := l.show("dev")
	require.Equal(t, "ada", want.Owner)
	require.Equal(t, written.CommitDate, want.LastWriteAt)

	l.Refused(l.TryRenameBranch("dev", "V1"), fault.AlreadyExists, "a tag named")
	l.Refused(l.TryRenameBranch("dev", "main"), fault.AlreadyExists, "a branch named")
	l.Refused(l.TryRenameBranch("dev", "a//b"), fault.BadRequest, "a//b")
	for _, name := range []string{"dev", "DEV", "etl/dev"} {
		l.OK(l.TryRenameBranch(want.Name, name))
		want.Name = name
		require.Equal(t, want, l.show(name))
	}
	require.Equal(t, []string{"etl/dev", "main"}, l.branchNames(spec.RefFilter{}, 10))
}

func TestExpectedHashGuardsEveryChangeOfARef(t *testing.T) {
	l := newLake(t)
	stale := l.HeadCommit("main").Hash
	head := l.NewCommit("main", "sales")
	l.NewBranch("dev", "main")
	l.NewTag("v1", "main")
	for _, change := range []func(expected string) error{
		func(expected string) error {
			return laketest.ErrorOf(l.UpdateBranch(l.Ctx, "dev",
				spec.UpdateBranchRequest{Name: new("next"), ExpectedHash: expected}))
		},
		func(expected string) error { return l.DeleteBranch(l.Ctx, "next", expected) },
		func(expected string) error { return l.DeleteTag(l.Ctx, "v1", expected) },
		func(expected string) error {
			return laketest.ErrorOf(l.Reset(l.Ctx, "main", spec.ResetRequest{
				To: "main^1", CommitOptions: spec.CommitOptions{ExpectedHash: expected},
			}))
		},
	} {
		l.Refused(change(stale), fault.HeadMoved, "is at "+head.Hash[:8])
		l.Refused(change("xyz"), fault.BadRequest, "expected-hash")
		l.OK(change(head.Hash[:7]))
	}
}

func TestDeletingABranchRemovesThePointerAlone(t *testing.T) {
	l := newLake(t)
	l.NewBranch("dev", "main")
	written := l.NewCommit("dev", "sales")
	l.OK(l.DeleteBranch(l.Ctx, "dev", ""))
	l.Refused(l.DeleteBranch(l.Ctx, "dev", ""), fault.NoSuchRef, "dev")

	l.NewBranch("rescued", "@"+written.Hash)
	require.Equal(t, []string{"sales"}, l.names("rescued"))
}

func TestRefsAreListedInPagesAndFiltered(t *testing.T) {
	l := newLake(t)
	// More than one run of a filtered list.
	all := laketest.Together(1100, func(i int) string {
		name, owner := fmt.Sprintf("%s/%04d", []string{"job", "JOB"}[i%2], i), fmt.Sprint("owner", i%550)
		if _, err := l.CreateBranch(l.As(branching.Caller{Principal: owner}).Ctx,
			spec.CreateBranchRequest{Name: name}); err != nil {
			return err.Error()
		}
		return name
	})
	tags := []spec.Tag{l.NewTag("job", "main"), l.NewTag("v2", "main")}

	for _, size := range []int{100, 367, 1101} {
		require.Equal(t, slices.Concat(all, []string{"main"}), l.branchNames(spec.RefFilter{State: spec.StateAll}, size))
	}
	require.Equal(t, all[1090:], l.branchNames(spec.RefFilter{Name: "B/109"}, 3))
	require.Equal(t, []string{all[549], all[1099]}, l.branchNames(spec.RefFilter{Owner: "owner549"}, 1))
	require.Empty(t, l.branchNames(spec.RefFilter{State: spec.StateArchived}, 1))
	l.Refused(laketest.ErrorOf(l.Branches(l.Ctx, spec.RefFilter{State: "open"}, spec.Page{})), fault.BadRequest,
		`not "open"`)

	first, err := l.Tags(l.Ctx, spec.RefFilter{}, spec.Page{Size: 1})
	l.OK(err)
	rest, err := l.Tags(l.Ctx, spec.RefFilter{}, spec.Page{Size: 1, Token: first.NextPageToken})
	l.OK(err)
	require.Equal(t, tags, append(first.Tags, rest.Tags...))
	require.Empty(t, rest.NextPageToken)
}
