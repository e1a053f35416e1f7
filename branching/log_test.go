package branching_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestLogFilters(t *testing.T) {
	l := newLake(t)
	ada := l.as(branching.Caller{
		Author: spec.Person{Name: "Ada", Email: "ada@example.com"}, Properties: map[string]string{"job": "1", "team": "etl"},
	})
	bob := l.as(branching.Caller{
		Principal: "bob", Message: "Nightly load", Properties: map[string]string{"job": "2", "team": "etl"},
	})
	head := func(branch string, err error) spec.Commit {
		l.ok(err)
		return l.commit(branch)
	}
	namespace := l.step("main", "sales")
	orders := head("main", ada.createTable("main", "sales.orders"))
	l.branch("dev", "main")
	load := head("dev", bob.setProperty("dev", "sales.orders", "k", "v"))
	items := head("main", ada.createTable("main", "sales.items"))
	l.merge("dev", "main")
	merge := l.commit("main")
	drop := head("main", l.catalog.Drop(l.ctx, spec.KindTable, tableOn("main", "sales.orders")))

	for _, c := range []struct {
		filter spec.LogFilter
		want   []string
	}{
		{spec.LogFilter{Author: "ADA"}, hashes(items, orders)},
		{spec.LogFilter{Author: "@example.com"}, hashes(items, orders)},
		{spec.LogFilter{Author: "bob"}, hashes(load)},
		{spec.LogFilter{Author: "bob", FirstParent: true}, hashes()},
		{spec.LogFilter{Message: "nightly"}, hashes(load)},
		{spec.LogFilter{Properties: map[string]string{"team": "etl"}}, hashes(items, load, orders)},
		{spec.LogFilter{Properties: map[string]string{"team": "etl", "job": "2"}}, hashes(load)},
		{spec.LogFilter{Properties: map[string]string{"absent": ""}}, hashes()},
		{spec.LogFilter{Table: "sales.orders"}, hashes(drop, merge, load, orders)},
		{spec.LogFilter{Table: "sales.orders", Author: "ada"}, hashes(orders)},
		{spec.LogFilter{Table: "sales.orders", Ref: "dev^1"}, hashes(orders)},
		{spec.LogFilter{Table: "sales"}, hashes(namespace)},
		{spec.LogFilter{Since: stamp(items.CommitDate)}, hashes(drop, merge, items)},
		{spec.LogFilter{Until: "2000-01-01", FirstParent: true}, hashes()},
	} {
		for _, size := range []int{1, 100} {
			require.Equal(t, c.want, hashes(l.log(c.filter, size)...), "%+v", c.filter)
		}
	}
	for field, filter := range map[string]spec.LogFilter{
		"since": {Since: "monday"}, "until": {Until: "13"}, "table": {Table: "sales..orders"},
	} {
		l.refused(errorOf(l.Log(l.ctx, filter, spec.Page{})), fault.BadRequest, field+":")
	}
}

func TestLaterPagesOfTheLogIgnoreWhatHappenedSince(t *testing.T) {
	l := newLake(t)
	root := l.commit("main")
	l.branch("dev", "main")
	a, b := l.step("dev", "a"), l.step("dev", "b")
	first, err := l.Log(l.ctx, spec.LogFilter{Ref: "dev"}, spec.Page{Size: 1})
	l.ok(err)
	l.step("dev", "c")
	l.ok(l.DeleteBranch(l.ctx, "dev", ""))

	rest, err := l.Log(l.ctx, spec.LogFilter{Ref: "dev"}, spec.Page{Token: first.NextPageToken})
	l.ok(err)
	require.Equal(t, []spec.Commit{b, a, root}, append(first.Commits, rest.Commits...))
	require.Empty(t, rest.NextPageToken)
}

func TestATokenOfAnotherListIsRefused(t *testing.T) {
	l := newLake(t)
	l.step("main", "sales")
	l.ok(l.createTable("main", "sales.a"))
	l.ok(l.createTable("main", "sales.b"))
	l.branch("dev", "main")
	lists := map[string]func(spec.Page) (string, error){
		"log": func(page spec.Page) (string, error) {
			list, err := l.Log(l.ctx, spec.LogFilter{}, page)
			return list.NextPageToken, err
		},
		"branches": func(page spec.Page) (string, error) {
			list, err := l.Branches(l.ctx, spec.RefFilter{}, page)
			return list.NextPageToken, err
		},
		"entries": func(page spec.Page) (string, error) {
			list, err := l.Entries(l.ctx, "main", "", page)
			return list.NextPageToken, err
		},
	}
	for giver, give := range lists {
		token, err := give(spec.Page{Size: 1})
		l.ok(err)
		for taker, take := range lists {
			if _, err := take(spec.Page{Token: token}); taker == giver {
				l.ok(err)
			} else {
				require.ErrorIs(t, err, fault.BadRequest, "a token of %s for %s", giver, taker)
			}
		}
		for _, token := range []string{"!", "bm8", "e30", "eyJjIjpbOTk5OTk5XX0"} {
			l.refused(errorOf(give(spec.Page{Token: token})), fault.BadRequest, "pageToken")
		}
	}
}
