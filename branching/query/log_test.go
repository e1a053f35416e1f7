package query_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestLogFilters(t *testing.T) {
	l := laketest.New(t)
	ada := l.As(branching.Caller{
		Author: spec.Person{Name: "Ada", Email: "ada@example.com"}, Properties: map[string]string{"job": "1", "team": "etl"},
	})
	bob := l.As(branching.Caller{
		Principal: "bob", Message: "Nightly load", Properties: map[string]string{"job": "2", "team": "etl"},
	})
	head := func(branch string, err error) spec.Commit {
		l.OK(err)
		return l.HeadCommit(branch)
	}
	namespace := l.NewCommit("main", "sales")
	orders := head("main", ada.TryCreateTable("main", "sales.orders"))
	l.NewBranch("dev", "main")
	load := head("dev", bob.TrySetProperty("dev", "sales.orders", "k", "v"))
	items := head("main", ada.TryCreateTable("main", "sales.items"))
	l.MustMerge("dev", "main")
	merge := l.HeadCommit("main")
	drop := head("main", l.Catalog.Drop(l.Ctx, spec.KindTable, l.Name("main", laketest.ID("sales.orders"))))

	for _, c := range []struct {
		filter spec.LogFilter
		want   []string
	}{
		{spec.LogFilter{Author: "ADA"}, laketest.Hashes(items, orders)},
		{spec.LogFilter{Author: "@example.com"}, laketest.Hashes(items, orders)},
		{spec.LogFilter{Author: "bob"}, laketest.Hashes(load)},
		{spec.LogFilter{Author: "bob", FirstParent: true}, laketest.Hashes()},
		{spec.LogFilter{Message: "nightly"}, laketest.Hashes(load)},
		{spec.LogFilter{Properties: map[string]string{"team": "etl"}}, laketest.Hashes(items, load, orders)},
		{spec.LogFilter{Properties: map[string]string{"team": "etl", "job": "2"}}, laketest.Hashes(load)},
		{spec.LogFilter{Properties: map[string]string{"absent": ""}}, laketest.Hashes()},
		{spec.LogFilter{Table: "sales.orders"}, laketest.Hashes(drop, merge, load, orders)},
		{spec.LogFilter{Table: "sales.orders", Author: "ada"}, laketest.Hashes(orders)},
		{spec.LogFilter{Table: "sales.orders", Ref: "dev^1"}, laketest.Hashes(orders)},
		{spec.LogFilter{Table: "sales"}, laketest.Hashes(namespace)},
		{spec.LogFilter{Since: items.CommitDate.Format(time.RFC3339Nano)}, laketest.Hashes(drop, merge, items)},
		{spec.LogFilter{Until: "2000-01-01", FirstParent: true}, laketest.Hashes()},
	} {
		for _, size := range []int{1, 100} {
			require.Equal(t, c.want, laketest.Hashes(l.WholeLog(c.filter, size)...), "%+v", c.filter)
		}
	}
	for field, filter := range map[string]spec.LogFilter{
		"since": {Since: "monday"}, "until": {Until: "13"}, "table": {Table: "sales..orders"},
	} {
		l.Refused(laketest.ErrorOf(l.Log(l.Ctx, filter, spec.Page{})), fault.BadRequest, field+":")
	}
}

func TestLaterPagesOfTheLogIgnoreWhatHappenedSince(t *testing.T) {
	l := laketest.New(t)
	root := l.HeadCommit("main")
	l.NewBranch("dev", "main")
	a, b := l.NewCommit("dev", "a"), l.NewCommit("dev", "b")
	first, err := l.Log(l.Ctx, spec.LogFilter{Ref: "dev"}, spec.Page{Size: 1})
	l.OK(err)
	l.NewCommit("dev", "c")
	l.OK(l.DeleteBranch(l.Ctx, "dev", ""))

	rest, err := l.Log(l.Ctx, spec.LogFilter{Ref: "dev"}, spec.Page{Token: first.NextPageToken})
	l.OK(err)
	require.Equal(t, []spec.Commit{b, a, root}, append(first.Commits, rest.Commits...))
	require.Empty(t, rest.NextPageToken)
}

func TestATokenOfAnotherListIsRefused(t *testing.T) {
	l := laketest.New(t)
	l.NewCommit("main", "sales")
	l.OK(l.TryCreateTable("main", "sales.a"))
	l.OK(l.TryCreateTable("main", "sales.b"))
	l.NewBranch("dev", "main")
	lists := map[string]func(spec.Page) (string, error){
		"log": func(page spec.Page) (string, error) {
			list, err := l.Log(l.Ctx, spec.LogFilter{}, page)
			return list.NextPageToken, err
		},
		"branches": func(page spec.Page) (string, error) {
			list, err := l.Branches(l.Ctx, spec.RefFilter{}, page)
			return list.NextPageToken, err
		},
		"entries": func(page spec.Page) (string, error) {
			list, err := l.Entries(l.Ctx, "main", "", page)
			return list.NextPageToken, err
		},
	}
	for giver, give := range lists {
		token, err := give(spec.Page{Size: 1})
		l.OK(err)
		for taker, take := range lists {
			if _, err := take(spec.Page{Token: token}); taker == giver {
				l.OK(err)
			} else {
				require.ErrorIs(t, err, fault.BadRequest, "a token of %s for %s", giver, taker)
			}
		}
		for _, token := range []string{"!", "bm8", "e30", "eyJjIjpbOTk5OTk5XX0"} {
			l.Refused(laketest.ErrorOf(give(spec.Page{Token: token})), fault.BadRequest, "pageToken")
		}
	}
}
