package ui_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
)

// addBranches makes job-00000 and so on. They are made together, so that they share transactions.
func addBranches(l *laketest.Lake, from, to int) {
	const writers = 100
	for _, err := range laketest.Together(writers, func(writer int) (err error) {
		for i := from + writer; i < to && err == nil; i += writers {
			_, err = l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: fmt.Sprintf("job-%05d", i), From: "main^1"})
		}
		return err
	}) {
		l.OK(err)
	}
}

func TestPagesDoTheSameWorkWith10000BranchesAsWith100(t *testing.T) {
	s := serve(newLake(t), nil)
	v := s.visitor()
	type work struct{ queries, objectCalls, links int64 }
	measure := func() map[string]work {
		spent := map[string]work{}
		next, _ := attribute(elements(elements(v.get("/").root, "nav")[2], "a")[0], "href")
		for _, address := range []string{"/", next, "/ui/compare", "/ui/branch?name=job-00007", "/ui/history"} {
			v.get(address)
			sqlBefore, before := s.Store().Stats(), s.Files().Warehouse().Stats()
			p := v.get(address).says(200)
			sql, objects := s.Store().Stats(), s.Files().Warehouse().Stats()
			spent[address] = work{
				sql.Queries - sqlBefore.Queries, objects.Reads - before.Reads + objects.Lookups - before.Lookups,
				int64(len(elements(p.root, "a"))),
			}
		}
		return spent
	}
	addBranches(s.Lake, 0, 100)
	few := measure()
	addBranches(s.Lake, 100, 10_000)
	require.Equal(t, few, measure())
	require.LessOrEqual(t, few["/"].queries, int64(4+2*30), "two queries for each row: %+v", few)
	require.Zero(t, few["/"].objectCalls)

	v.get("/").follow("Next page").says(200, "job-00030", "job-00059")
	v.get("/?name=09999").says(200, "job-09999")
	v.get("/ui/storage?measure=now").says(200, "The other 9,970")
}

func TestABranchShowsItsDistanceItsBytesAndItsCountdown(t *testing.T) {
	s := serve(newLake(t), nil)
	s.NewBranch("work", "main", laketest.Add(3), laketest.Add(4))
	s.Write("main", laketest.Add(5))
	s.Clock.Advance((5*24 + 20) * time.Hour)
	s.OK(s.SweepIdleBranches(laketest.Context(t)))
	v := s.visitor()
	front := v.get("/").says(200, "written 5 days ago", "in 3 days")
	require.Contains(t, front.source, "1 behind and 2 ahead of main")
	require.Regexp(t, `Exclusive storage[1-9][\d.]* kB`, textOf(front.follow("work").follow("Measure the storage").root))

	front.press("Keep").says(200, "never: kept")
	v.get("/ui/branch?name=work").press("Stop keeping").press("Archive").says(200, "read-only")
	v.get("/?state=archived").press("Restore").says(200, "is restored", "No branch is archived")
}

func TestAWritePlanTakesSizesAsPeopleWriteThem(t *testing.T) {
	v := serve(newLake(t), nil).visitor()
	estimate := func(size string) page {
		return v.get("/ui/branches/new?table=sales.orders&operation=append&size=" + url.QueryEscape(size))
	}
	for _, size := range []string{"2 GB", "2gb", " 2,000 MB ", "2000000000 B", "1.86 GiB", "2,0 GB"} {
		estimate(size).says(200, "+2.0 GB")
	}
	whole := textOf(elements(estimate("").says(200, "of new files").root, "aside")[0])
	for _, size := range []string{"100%", "100 %", "2 rows", "2 Rows", "2 row"} {
		require.Equal(t, whole, textOf(elements(estimate(size).root, "aside")[0]), size)
	}
	for _, size := range []string{"2", "-1%", "NaN%", "many rows", "{", "99 EB", "1,5 rows", "1,500 GB", "1 5 GB"} {
		estimate(size).says(200, "is not like 10%").press("Create branch", "name", "work").says(400, "is not like 10%")
	}
}
