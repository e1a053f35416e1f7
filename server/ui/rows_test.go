package ui_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/rows"
)

const (
	openRows   = "Open them on a page"
	ordersPage = "/ui/table?name=sales.orders"
)

func keyByID() sim.Operation { return sim.SetProperty(rows.KeyProperty, "id") }

// texts returns the text of each element with one of these names.
func (p page) texts(names ...string) (texts []string) {
	for _, n := range elements(p.root, names...) {
		texts = append(texts, textOf(n))
	}
	return texts
}

// lines returns the rows of the page's last table, without its heading.
func (p page) lines() (lines []string) {
	bodies := elements(p.root, "tbody")
	require.NotEmpty(p.T, bodies, textOf(p.root))
	for _, row := range elements(bodies[len(bodies)-1], "tr") {
		lines = append(lines, textOf(row))
	}
	return lines
}

func (s site) eachDataFile(do func(path string) error) {
	s.OK(filepath.WalkDir(s.Folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".parquet" {
			return err
		}
		return do(path)
	}))
}

func TestAChangedTableOpensToItsRows(t *testing.T) {
	s := serve(newLake(t), nil)
	s.Write("main", laketest.Add(3))
	s.NewBranch("work", "main", sim.Update(sim.WithIDs(1), 7), sim.DeleteByPosition(sim.WithIDs(2)),
		sim.Append(sim.Row{ID: 1<<53 + 1, Month: 1, Region: "null", Value: 5}))
	s.Write("main", laketest.Add(4))

	keyless := s.visitor().get(compareWork).follow(openRows).says(200, "2 added 2 removed", "Without a key")
	s.Write("work", laketest.Add(9))
	keyed := keyless.press("Show", "key", "id").says(200, "1 added 1 removed 1 changed by the key id")
	require.ElementsMatch(t, []string{`~ 1 0 → 7 1 ""`, `− 2 0 1 ""`, `+ 9007199254740993 5 1 "null"`}, keyed.lines())
	require.Contains(t, keyed.texts("tr"), "value 1 0 → 12 0 0 → 5 0 → 7", "changed, sum, nulls, min and max")
	require.Equal(t, "7", keyed.texts("ins")[len(keyed.texts("ins"))-1])

	require.Len(t, keyed.press("Show", "filter", "id <= 2").says(200, "1 removed 1 changed").lines(), 2)
	keyed.press("Show", "filter", "id = 3").says(200, "No row that passes the filter differs")
}

func TestARowDiffIsPagedWithItsCountsOnEveryPage(t *testing.T) {
	s := serve(newLake(t), nil)
	var ids []int64
	for id := range int64(45) {
		ids = append(ids, 100+id)
	}
	s.Write("main", keyByID(), laketest.Add(ids...))
	first := s.visitor().get("/ui/commit").follow(openRows).press("Show", "filter", "id > 100").says(200, "44 added")
	second := first.follow("Next page").says(200, "44 added")
	require.Len(t, first.lines(), 30)
	require.Len(t, second.lines(), 14)
	require.Equal(t, first.lines(), second.follow("First page").lines())

	s.Write("main", sim.Compact(sim.All))
	s.visitor().get("/ui/commit").follow(openRows).says(200, "No row differs")
	require.Len(t, s.visitor().get(ordersPage).says(200, "The first 30 rows").lines(), 30)
}

func TestATableShowsItsFirstRows(t *testing.T) {
	s := serve(newLake(t), nil)
	s.NewBranch("work", "main", sim.AddColumn("note", "string", false),
		sim.Append(sim.Row{ID: 3, Month: 2, Region: "null"}))
	all := s.visitor().get(ordersPage+"&ref=work").says(200, "3 rows")
	filtered := all.press("Filter", "filter", "month = 2")
	require.Equal(t, []string{`3 2 "null" 0 null`}, filtered.lines())
	require.Equal(t, []string{"null"}, filtered.texts("i"), "only the real null is styled as one")
	filtered.press("Show", "ref", "main").says(200, "No row passes the filter")
	all.follow("Schema").says(200, "required")
}

func TestAnErrorInReadingRowsShowsInPlace(t *testing.T) {
	s := serve(withWork(newLake(t)), nil)
	v := s.visitor()
	diff, table := v.get(compareWork).follow(openRows), v.get(ordersPage)
	diff.press("Show", "key", "nope").says(200, `no column "nope"`).press("Show", "key", "").says(200, "1 added")
	diff.press("Show", "filter", "id >").says(200, "filter: ")
	table.press("Filter", "filter", "nope = 1").says(200, `no column "nope"`).follow("Snapshots").says(200, "append")

	s.eachDataFile(func(path string) error {
		data, err := os.ReadFile(path)
		s.OK(err)
		clear(data)
		return os.WriteFile(path, data, 0o600)
	})
	diff.press("Show").says(200, "is corrupt").form("Show")
	table.press("Filter").says(200, "is corrupt", "Last written")
	s.eachDataFile(os.Remove)
	require.Contains(t, table.press("Filter").source, `role="alert"`)
	v.get(compareWork).says(200, "Ready to merge", "Changed rows")
}

func TestRowsPastTheLimitAreRefusedInPlace(t *testing.T) {
	lake := withWork(newLake(t))
	lake.RowWorkLimit = 1
	v := serve(lake, nil).visitor()
	v.get(compareWork).says(200, "Ready to merge").follow(openRows).says(200, "--row-work-limit").form("Show")
	v.get(ordersPage).says(200, "--row-work-limit", "Last written")
}
