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
	l.t.Helper()
	branch, err := l.Branch(l.ctx, name)
	l.ok(err)
	return branch
}

func (l *lake) branchNames(filter spec.RefFilter, pageSize int) (names []string) {
	l.t.Helper()
	for page := (spec.Page{Size: pageSize}); ; {
		list, err := l.Branches(l.ctx, filter, page)
		l.ok(err)
		require.LessOrEqual(l.t, len(list.Branches), pageSize)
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
	root := l.commit("main")
	require.Empty(t, root.Parents)
	require.Empty(t, l.names("main"))
	require.Empty(t, l.show("main").Upstream)
	require.Equal(t, root, l.secondServer().commit("main"))

	l.refused(l.DeleteBranch(l.ctx, "Main", ""), fault.BadRequest, "main cannot be")
	l.refused(l.renameBranch("main", "trunk"), fault.BadRequest, "main cannot be")
	l.refused(l.renameBranch("main", "Main"), fault.BadRequest, "main cannot be")
	require.Equal(t, []string{"main"}, l.branchNames(spec.RefFilter{}, 10))
}

func TestBranchesAndTagsShareNamesThatIgnoreCase(t *testing.T) {
	l := newLake(t)
	dev, tag := l.branch("Été/Dev", "main"), l.tag("V1", "main")
	l.step("main", "sales")
	require.Equal(t, "Été/Dev", l.show("été/dev").Name)

	for _, name := range []string{"ÉTÉ/DEV", "v1", "MAIN"} {
		l.refused(errorOf(l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: name})), fault.AlreadyExists, "already exists")
		l.refused(errorOf(l.CreateTag(l.ctx, spec.CreateTagRequest{Name: name})), fault.AlreadyExists, "already exists")
	}
	sameBranch, err := l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: "été/dev", IfNotExists: true})
	l.ok(err)
	require.Equal(t, branching.Created[spec.Branch]{Ref: dev, Existed: true}, sameBranch)
	sameTag, err := l.CreateTag(l.ctx, spec.CreateTagRequest{Name: "v1", IfNotExists: true})
	l.ok(err)
	require.Equal(t, branching.Created[spec.Tag]{Ref: tag, Existed: true}, sameTag)

	l.refused(errorOf(l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: "v1", IfNotExists: true})), fault.AlreadyExists,
		`a tag named "V1"`)
	l.refused(errorOf(l.Branch(l.ctx, "v1")), fault.NoSuchRef, "that is a tag")
	l.refused(l.DeleteBranch(l.ctx, "v1", ""), fault.NoSuchRef, "that is a tag")
	l.refused(l.DeleteTag(l.ctx, "été/dev", ""), fault.NoSuchRef, "that is a branch")
}

func TestABranchStartsAtAnyRefAndKnowsItsUpstream(t *testing.T) {
	l := newLake(t)
	l.branch("dev", "main")
	first, second := l.step("dev", "a"), l.step("dev", "b")
	l.tag("v1", "dev")
	for i, c := range []struct{ from, hash, upstream string }{
		{"", l.commit("main").Hash, "main"}, {"DEV", second.Hash, "dev"}, {"dev^1", first.Hash, "dev"},
		{"v1", second.Hash, "main"}, {"@" + first.Hash, first.Hash, "main"},
	} {
		created := l.branch(fmt.Sprint("b", i), c.from)
		created.Storage = nil
		require.Equal(t, []string{c.hash, c.upstream}, []string{created.Hash, created.Upstream}, c.from)
		require.Equal(t, created, l.show(created.Name))
	}
	l.refused(errorOf(l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: "x", From: "gone"})), fault.NoSuchRef, "gone")

	l.ok(l.renameBranch("dev", "staging"))
	require.Equal(t, "staging", l.show("b1").Upstream)
	l.ok(l.DeleteBranch(l.ctx, "staging", ""))
	l.branch("staging", "main")
	require.Equal(t, "main", l.show("b1").Upstream, "a new branch of the old name is not the upstream")
}

func TestRenameChangesTheNameAlone(t *testing.T) {
	l := newLake(t)
	l.as(branching.Caller{Principal: "ada"}).branch("dev", "main")
	l.tag("v1", "main")
	written := l.step("dev", "sales")
	want := l.show("dev")
	require.Equal(t, "ada", want.Owner)
	require.Equal(t, written.CommitDate, want.LastWriteAt)

	l.refused(l.renameBranch("dev", "V1"), fault.AlreadyExists, "a tag named")
	l.refused(l.renameBranch("dev", "main"), fault.AlreadyExists, "a branch named")
	l.refused(l.renameBranch("dev", "a//b"), fault.BadRequest, "a//b")
	for _, name := range []string{"dev", "DEV", "etl/dev"} {
		l.ok(l.renameBranch(want.Name, name))
		want.Name = name
		require.Equal(t, want, l.show(name))
	}
	require.Equal(t, []string{"etl/dev", "main"}, l.branchNames(spec.RefFilter{}, 10))
}

func TestExpectedHashGuardsEveryChangeOfARef(t *testing.T) {
	l := newLake(t)
	stale := l.commit("main").Hash
	head := l.step("main", "sales")
	l.branch("dev", "main")
	l.tag("v1", "main")
	for _, change := range []func(expected string) error{
		func(expected string) error {
			return errorOf(l.UpdateBranch(l.ctx, "dev", spec.UpdateBranchRequest{Name: new("next"), ExpectedHash: expected}))
		},
		func(expected string) error { return l.DeleteBranch(l.ctx, "next", expected) },
		func(expected string) error { return l.DeleteTag(l.ctx, "v1", expected) },
		func(expected string) error {
			return errorOf(l.Reset(l.ctx, "main", spec.ResetRequest{
				To: "main^1", CommitOptions: spec.CommitOptions{ExpectedHash: expected},
			}))
		},
	} {
		l.refused(change(stale), fault.HeadMoved, "is at "+head.Hash[:8])
		l.refused(change("xyz"), fault.BadRequest, "expected-hash")
		l.ok(change(head.Hash[:7]))
	}
}

func TestDeletingABranchRemovesThePointerAlone(t *testing.T) {
	l := newLake(t)
	l.branch("dev", "main")
	written := l.step("dev", "sales")
	l.ok(l.DeleteBranch(l.ctx, "dev", ""))
	l.refused(l.DeleteBranch(l.ctx, "dev", ""), fault.NoSuchRef, "dev")

	l.branch("rescued", "@"+written.Hash)
	require.Equal(t, []string{"sales"}, l.names("rescued"))
}

func TestRefsAreListedInPagesAndFiltered(t *testing.T) {
	l := newLake(t)
	// More than one run of a filtered list.
	all := laketest.Together(1100, func(i int) string {
		name, owner := fmt.Sprintf("%s/%04d", []string{"job", "JOB"}[i%2], i), fmt.Sprint("owner", i%550)
		if _, err := l.CreateBranch(l.as(branching.Caller{Principal: owner}).ctx,
			spec.CreateBranchRequest{Name: name}); err != nil {
			return err.Error()
		}
		return name
	})
	tags := []spec.Tag{l.tag("job", "main"), l.tag("v2", "main")}

	for _, size := range []int{100, 367, 1101} {
		require.Equal(t, slices.Concat(all, []string{"main"}), l.branchNames(spec.RefFilter{State: spec.StateAll}, size))
	}
	require.Equal(t, all[1090:], l.branchNames(spec.RefFilter{Name: "B/109"}, 3))
	require.Equal(t, []string{all[549], all[1099]}, l.branchNames(spec.RefFilter{Owner: "owner549"}, 1))
	require.Empty(t, l.branchNames(spec.RefFilter{State: spec.StateArchived}, 1))
	l.refused(errorOf(l.Branches(l.ctx, spec.RefFilter{State: "open"}, spec.Page{})), fault.BadRequest, `not "open"`)

	first, err := l.Tags(l.ctx, spec.RefFilter{}, spec.Page{Size: 1})
	l.ok(err)
	rest, err := l.Tags(l.ctx, spec.RefFilter{}, spec.Page{Size: 1, Token: first.NextPageToken})
	l.ok(err)
	require.Equal(t, tags, append(first.Tags, rest.Tags...))
	require.Empty(t, rest.NextPageToken)
}
