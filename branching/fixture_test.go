package branching_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/iceberg/entry"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// lake's helpers fail the test on any error that they do not return. Those that return one suit any goroutine.
type lake struct {
	*laketest.Lake
	t       testing.TB
	ctx     context.Context
	now     func() time.Time
	catalog *catalog.Catalog
}

func newLake(t testing.TB) *lake { return openLake(t, t.TempDir(), time.Now) }

func openLake(t testing.TB, folder string, now func() time.Time) *lake {
	opened := laketest.Open(t, folder, now)
	return &lake{
		Lake: opened, t: t, ctx: context.Background(), now: now, catalog: catalog.New(opened.Lake, catalog.Options{}),
	}
}

// secondServer shares nothing with l but the disk.
func (l *lake) secondServer() *lake { return openLake(l.t, l.Folder, l.now) }

func (l *lake) as(caller branching.Caller) *lake {
	other := *l
	other.ctx = branching.WithCaller(l.ctx, caller)
	return &other
}

func (l *lake) ok(err error) {
	l.t.Helper()
	require.NoError(l.t, err)
}

func (l *lake) refused(err error, kind fault.Kind, text string) {
	l.t.Helper()
	require.ErrorContains(l.t, err, text)
	require.Equal(l.t, kind, fault.KindOf(err), err.Error())
}

func errorOf[T any](_ T, err error) error { return err }

func onBranch(name string) ref.Ref { return ref.Ref{Name: ref.Name(name)} }

func namespaceOn(branch, dotted string) catalog.Name {
	return catalog.Name{Ref: onBranch(branch), Identifier: spec.Identifier{Namespace: strings.Split(dotted, ".")}}
}

func tableOn(branch, dotted string) catalog.Name {
	name := namespaceOn(branch, dotted)
	last := len(name.Namespace) - 1
	name.Namespace, name.Name = name.Namespace[:last], name.Namespace[last]
	return name
}

func (l *lake) namespaceKey(levels ...string) entry.Key {
	key, err := entry.NamespaceKey(levels)
	l.ok(err)
	return key
}

func (l *lake) write(branch string, prepare func(*branching.Draft) error) error {
	return errorOf(branching.Write(l.ctx, l.Lake.Lake, onBranch(branch), spec.CommitOptions{},
		func(d *branching.Draft) (struct{}, error) {
			return struct{}{}, prepare(d)
		}))
}

func (l *lake) createNamespace(branch, name string) error {
	return l.catalog.CreateNamespace(l.ctx, namespaceOn(branch, name), nil)
}

// step makes a commit, by creating a namespace, and returns it.
func (l *lake) step(branch, namespace string) spec.Commit {
	l.t.Helper()
	l.ok(l.createNamespace(branch, namespace))
	return l.commit(branch)
}

func (l *lake) createTable(branch, name string) error {
	return errorOf(l.catalog.CreateTable(l.ctx, tableOn(branch, name), sim.Definition(2)))
}

// setProperty commits with no requirement.
func (l *lake) setProperty(branch, table, key, value string) error {
	change := catalog.TableChange{Table: tableOn(branch, table).Identifier}
	if err := json.Unmarshal(fmt.Appendf(nil, `[{"action": "set-properties", "updates": {%q: %q}}]`, key, value),
		&change.Updates); err != nil {
		return err
	}
	return errorOf(l.catalog.CommitTable(l.ctx, onBranch(branch), change))
}

func (l *lake) properties(branch, table string) map[string]string {
	l.t.Helper()
	loaded, err := l.catalog.LoadTable(l.ctx, tableOn(branch, table))
	l.ok(err)
	return loaded.Metadata.Properties
}

// names lists everything that a ref holds, namespaces too.
func (l *lake) names(at string) []string {
	l.t.Helper()
	items, _, err := l.List(l.ctx, at, branching.Listing{Keep: func(*entry.Entry) bool { return true }})
	l.ok(err)
	names := []string{}
	for _, item := range items {
		names = append(names, item.Key.String())
	}
	return names
}

func (l *lake) branch(name, from string) spec.Branch {
	l.t.Helper()
	created, err := l.CreateBranch(l.ctx, spec.CreateBranchRequest{Name: name, From: from})
	l.ok(err)
	return created.Ref
}

func (l *lake) tag(name, from string) spec.Tag {
	l.t.Helper()
	created, err := l.CreateTag(l.ctx, spec.CreateTagRequest{Name: name, From: from})
	l.ok(err)
	return created.Ref
}

func (l *lake) renameBranch(from, to string) error {
	return errorOf(l.UpdateBranch(l.ctx, from, spec.UpdateBranchRequest{Name: &to}))
}

func (l *lake) merge(source, target string) *spec.Outcome {
	l.t.Helper()
	outcome, err := l.Merge(l.ctx, target, spec.MergeRequest{Source: source})
	l.ok(err)
	return outcome
}

func (l *lake) commit(at string) spec.Commit {
	l.t.Helper()
	commit, err := l.Commit(l.ctx, at)
	l.ok(err)
	return commit
}

// log reads every page.
func (l *lake) log(filter spec.LogFilter, pageSize int) (commits []spec.Commit) {
	l.t.Helper()
	for page := (spec.Page{Size: pageSize}); ; {
		list, err := l.Log(l.ctx, filter, page)
		l.ok(err)
		require.LessOrEqual(l.t, len(list.Commits), pageSize)
		commits = append(commits, list.Commits...)
		page.Token = list.NextPageToken
		if page.Token == "" {
			return commits
		}
	}
}

func hashes(commits ...spec.Commit) []string {
	all := []string{}
	for _, c := range commits {
		all = append(all, c.Hash)
	}
	return all
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }
