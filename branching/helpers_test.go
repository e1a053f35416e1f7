package branching_test

import (
	"testing"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// lake adds the helpers that work on drafts and entries.
type lake struct{ *laketest.Lake }

func newLake(t testing.TB) *lake { return &lake{laketest.New(t)} }

func openLake(t testing.TB, folder string, now func() time.Time) *lake {
	return &lake{laketest.Open(t, folder, now)}
}

func onBranch(name string) ref.Ref { return ref.Ref{Name: ref.Name(name)} }

func (l *lake) namespaceKey(levels ...string) entry.Key {
	key, err := entry.NamespaceKey(levels)
	l.OK(err)
	return key
}

func (l *lake) write(branch string, prepare func(*branching.Draft) error) error {
	return laketest.ErrorOf(branching.Write(l.Ctx, l.Lake.Lake, onBranch(branch), spec.CommitOptions{},
		func(d *branching.Draft) (struct{}, error) {
			return struct{}{}, prepare(d)
		}))
}

func (l *lake) properties(branch, table string) map[string]string {
	l.T.Helper()
	return l.Load(branch, table).Metadata.Properties
}

// names lists everything that a ref holds, namespaces too.
func (l *lake) names(at string) []string {
	l.T.Helper()
	items, _, err := l.List(l.Ctx, at, branching.Listing{Keep: func(*entry.Entry) bool { return true }})
	l.OK(err)
	names := []string{}
	for _, item := range items {
		names = append(names, item.Key.String())
	}
	return names
}

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }
