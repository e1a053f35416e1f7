package branching_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func salesLake(t *testing.T) *lake {
	l := newLake(t)
	l.step("main", "sales")
	l.ok(l.createTable("main", "sales.orders"))
	l.branch("dev", "main")
	return l
}

// overtaken creates a namespace, and lets meanwhile run between its first reading of the branch and its commit.
func (l *lake) overtaken(branch string, meanwhile func(), namespace ...string) (attempts int, err error) {
	meanwhile = sync.OnceFunc(meanwhile)
	err = l.write(branch, func(d *branching.Draft) error {
		attempts++
		defer meanwhile()
		if len(namespace) > 1 {
			if _, err := d.Head.Namespace(l.ctx, namespace[:len(namespace)-1]); err != nil {
				return err
			}
		}
		return d.Put(l.ctx, l.namespaceKey(namespace...), &entry.Entry{
			Kind: spec.KindNamespace, Properties: map[string]string{"by": "slow"},
		})
	})
	return attempts, err
}

func TestAWriteThatChangesNothingMakesNoCommit(t *testing.T) {
	l := salesLake(t)
	l.ok(l.setProperty("dev", "sales.orders", "k", "v"))
	before := l.show("dev")

	l.ok(l.setProperty("dev", "sales.orders", "k", "v"))
	l.ok(errorOf(l.catalog.UpdateNamespace(l.ctx, namespaceOn("dev", "sales"), nil, []string{"absent"})))
	l.ok(l.catalog.CommitTransaction(l.ctx, onBranch("dev"), nil))
	l.ok(errorOf(l.Reset(l.ctx, "dev", spec.ResetRequest{To: "dev"})))
	l.ok(l.write("dev", func(d *branching.Draft) error {
		key := l.namespaceKey("brief")
		return errors.Join(d.Put(l.ctx, key, &entry.Entry{Kind: spec.KindNamespace}), d.Put(l.ctx, key, nil))
	}))
	require.Equal(t, before, l.show("dev"))
}

func TestAWriteIsRedoneOnlyIfWhatItReadChanged(t *testing.T) {
	l := salesLake(t)
	attempts, err := l.overtaken("main", func() { l.step("main", "other") }, "a")
	l.ok(err)
	require.Equal(t, 1, attempts)

	attempts, err = l.overtaken("main", func() { l.step("main", "b") }, "b")
	l.ok(err)
	require.Equal(t, 2, attempts)
	require.Equal(t, []string{"a", "b", "other", "sales", "sales.orders"}, l.names("main"))
}

func TestNothingLandsInANamespaceThatWasDroppedMeanwhile(t *testing.T) {
	l := newLake(t)
	l.step("main", "sales")
	_, err := l.overtaken("main", func() {
		l.ok(l.catalog.Drop(l.ctx, spec.KindNamespace, namespaceOn("main", "sales")))
	}, "sales", "eu")
	l.refused(err, fault.NoSuchNamespace, "sales")
	require.Empty(t, l.names("main"))
}

func TestNoCommitLeavesAnEntryOutsideANamespace(t *testing.T) {
	l := salesLake(t)
	l.refused(l.write("main", func(d *branching.Draft) error {
		return d.Put(l.ctx, l.namespaceKey("sales"), nil)
	}), fault.Internal, "sales.orders")
	require.Equal(t, []string{"sales", "sales.orders"}, l.names("main"))
}

func TestAWriteFailsIfItsBranchGoesMeanwhile(t *testing.T) {
	l := salesLake(t)
	_, err := l.overtaken("dev", func() { l.ok(l.renameBranch("dev", "next")) }, "a")
	l.refused(err, fault.NoSuchRef, "dev")
	require.Equal(t, l.commit("main"), l.commit("next"))

	_, err = l.overtaken("next", func() { l.ok(l.DeleteBranch(l.ctx, "next", "")) }, "a")
	l.refused(err, fault.NoSuchRef, "next")
	require.Equal(t, []string{"main"}, l.branchNames(spec.RefFilter{}, 10))
}

func TestAWriteStartsAgainOnWhatTookItsBranchsName(t *testing.T) {
	l := salesLake(t)
	_, err := l.overtaken("dev", func() {
		l.ok(l.DeleteBranch(l.ctx, "dev", ""))
		l.branch("dev", "main^2")
	}, "a")
	l.ok(err)
	require.Equal(t, []string{"a"}, l.names("dev"))

	_, err = l.overtaken("dev", func() {
		l.ok(l.DeleteBranch(l.ctx, "dev", ""))
		l.tag("dev", "main")
	}, "b")
	l.refused(err, fault.Forbidden, "it is a tag")
	require.Equal(t, l.commit("main"), l.commit("dev"))
}

func TestExpectedHashIsCheckedAgainAtTheCommit(t *testing.T) {
	l := salesLake(t)
	options := spec.CommitOptions{ExpectedHash: l.commit("dev").Hash}
	_, err := branching.Write(l.ctx, l.Lake.Lake, onBranch("dev"), options, func(d *branching.Draft) (bool, error) {
		l.step("dev", "other")
		return true, d.Put(l.ctx, l.namespaceKey("a"), &entry.Entry{Kind: spec.KindNamespace})
	})
	l.refused(err, fault.HeadMoved, "nothing was changed")
	require.NotContains(t, l.names("dev"), "a")
}

func TestACancelledWriteChangesNothingAndKeepsNoTurn(t *testing.T) {
	l := salesLake(t)
	leaving := l.as(branching.Caller{IdempotencyKey: "k", RequestHash: []byte{1}})
	again := *leaving
	ctx, cancel := context.WithCancel(leaving.ctx)
	leaving.ctx = ctx
	_, err := leaving.overtaken("dev", cancel, "a")
	require.ErrorIs(t, err, context.Canceled)
	require.NotContains(t, l.names("dev"), "a")

	again.step("dev", "a")
	require.Contains(t, l.names("dev"), "a")
}

func TestAWriterThatKeepsLosingStillLands(t *testing.T) {
	l := salesLake(t)
	rival, lost := l.secondServer(), 0
	l.ok(l.write("main", func(d *branching.Draft) error {
		if lost < 6 {
			lost++
			l.ok(errorOf(rival.catalog.UpdateNamespace(l.ctx, namespaceOn("main", "sales"),
				map[string]string{"n": fmt.Sprint(lost)}, nil)))
		}
		key := l.namespaceKey("sales")
		seen, err := d.Get(l.ctx, key)
		l.ok(err)
		return d.Put(l.ctx, key, &entry.Entry{
			Kind: spec.KindNamespace, Properties: map[string]string{"n": seen.Properties["n"] + "!"},
		})
	}))
	properties, err := l.catalog.NamespaceProperties(l.ctx, namespaceOn("main", "sales"))
	l.ok(err)
	require.Equal(t, "6!", properties["n"])
}

func TestWhatACallerMaySayOfACommit(t *testing.T) {
	l := newLake(t)
	caller := branching.Caller{
		Principal: "svc", Author: spec.Person{Name: "Ada"}, Message: "Load",
		Properties: map[string]string{"a": "1", "b": "1"},
	}
	l.as(caller).step("main", "sales")
	options := spec.CommitOptions{Message: "Undo", Properties: map[string]string{"b": "2"}}
	l.ok(errorOf(l.Reset(l.as(caller).ctx, "main", spec.ResetRequest{To: "main^1", CommitOptions: options})))
	c := l.commit("main")
	require.Equal(t, []string{"Ada", "svc", "Undo"}, []string{c.Author.Name, c.Committer.Name, c.Message})
	require.Equal(t, map[string]string{"a": "1", "b": "2"}, c.Properties)

	for want, caller := range map[string]branching.Caller{
		"control characters": {Author: spec.Person{Name: "a\nb"}},
		"at most 255":        {Author: spec.Person{Email: strings.Repeat("a", 256)}},
		"needs a key":        {Properties: map[string]string{"": "v"}}, "UTF-8": {Message: "\xff"},
		"at most 65536": {Message: strings.Repeat("a", 1<<16+1)},
	} {
		l.refused(l.as(caller).createNamespace("main", "sales"), fault.BadRequest, want)
	}
	require.Equal(t, c, l.commit("main"))
}
