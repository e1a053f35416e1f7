package laketest

import (
	"github.com/stretchr/testify/require"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// NewBranch creates a branch, and makes a commit there of each operation. It returns the branch as it was created.
func (l *Lake) NewBranch(name, from string, ops ...sim.Operation) spec.Branch {
	l.T.Helper()
	created, err := l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: name, From: from})
	l.OK(err)
	l.Write(name, ops...)
	return created.Ref
}

// NewTag creates a tag.
func (l *Lake) NewTag(name, from string) spec.Tag {
	l.T.Helper()
	created, err := l.CreateTag(l.Ctx, spec.CreateTagRequest{Name: name, From: from})
	l.OK(err)
	return created.Ref
}

// TryRenameBranch gives a branch another name.
func (l *Lake) TryRenameBranch(from, to string) error {
	return ErrorOf(l.UpdateBranch(l.Ctx, from, spec.UpdateBranchRequest{Name: &to}))
}

// MustMerge merges with the default options.
func (l *Lake) MustMerge(source, target string) *spec.Outcome {
	l.T.Helper()
	outcome, err := l.Merge(l.Ctx, target, spec.MergeRequest{Source: source})
	l.OK(err)
	return outcome
}

// MustSetRules sets a branch's rules.
func (l *Lake) MustSetRules(branch string, rules spec.Rules) {
	l.T.Helper()
	l.OK(ErrorOf(l.SetRules(l.Ctx, branch, rules)))
}

// TryReportCheck reports a check on the commit that a ref leads to.
func (l *Lake) TryReportCheck(at, name, status string) error {
	return ErrorOf(l.ReportCheck(l.Ctx, at, spec.CheckRequest{Name: name, Status: status}))
}

// NewCommit makes a commit, by creating a namespace.
func (l *Lake) NewCommit(branch, namespace string) spec.Commit {
	l.T.Helper()
	l.CreateNamespace(branch, namespace)
	return l.HeadCommit(branch)
}

// HeadCommit returns the commit that a ref leads to.
func (l *Lake) HeadCommit(at string) spec.Commit {
	l.T.Helper()
	commit, err := l.Commit(l.Ctx, at)
	l.OK(err)
	return commit
}

// Head returns the hash of HeadCommit.
func (l *Lake) Head(at string) string {
	l.T.Helper()
	return l.HeadCommit(at).Hash
}

// HeadRef returns a ref to HeadCommit, which stays there when the branch moves.
func (l *Lake) HeadRef(at string) string {
	l.T.Helper()
	return "@" + l.Head(at)
}

// WholeLog reads every page of the log.
func (l *Lake) WholeLog(filter spec.LogFilter, pageSize int) (commits []spec.Commit) {
	l.T.Helper()
	page := spec.Page{Size: pageSize}
	for {
		list, err := l.Log(l.Ctx, filter, page)
		l.OK(err)
		require.LessOrEqual(l.T, len(list.Commits), pageSize)
		commits = append(commits, list.Commits...)
		if list.NextPageToken == "" {
			return commits
		}
		page.Token = list.NextPageToken
	}
}

// Hashes returns the hash of each commit.
func Hashes(commits ...spec.Commit) []string {
	hashes := []string{}
	for _, c := range commits {
		hashes = append(hashes, c.Hash)
	}
	return hashes
}
