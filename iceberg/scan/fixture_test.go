package scan

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// fixture is a table with real manifests.
type fixture struct {
	testing.TB
	table    *iceberg.Table
	files    *tableio.Files
	engine   *icebergtest.Engine
	pageSize int
}

func newFixture(t testing.TB, definition iceberg.TableDefinition) *fixture {
	t.Helper()
	store, err := warehouse.Open(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	definition.Location = store.Root() + "/table"
	table, err := iceberg.NewTable(definition, uuid.NewString(), time.Now())
	require.NoError(t, err)
	return &fixture{TB: t, table: table, files: tableio.NewFiles(store), engine: icebergtest.NewEngine(), pageSize: 1000}
}

// do applies the operations, and returns the id of the current snapshot after them.
func (f *fixture) do(ops ...icebergtest.Operation) int64 {
	f.Helper()
	var err error
	f.table, err = f.engine.Apply(f.table, ops...)
	require.NoError(f, err)
	return f.table.Current().ID
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func encode(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func (f *fixture) plan(request string) *Plan {
	f.Helper()
	plan, err := New(f.table, "version", decode[Request](f, request))
	require.NoError(f, err, request)
	return plan
}

func (f *fixture) page(plan *Plan, dialect Dialect) Tasks {
	f.Helper()
	page, err := plan.Page(f.Context(), f.files, f.pageSize)
	require.NoError(f, err)
	return page.Tasks(dialect)
}

func (f *fixture) resume(parse func(string) (Token, error), text string) *Plan {
	f.Helper()
	token, err := parse(text)
	require.NoError(f, err)
	plan, err := token.Resume(f.table)
	require.NoError(f, err)
	return plan
}

// pages follows the plan tasks to the end.
func (f *fixture) pages(request string) []Tasks {
	f.Helper()
	pages := []Tasks{f.page(f.plan(request), Standard)}
	for i := 0; i < len(pages); i++ {
		for _, task := range pages[i].PlanTasks {
			pages = append(pages, f.page(f.resume(ParseTask, task), Standard))
		}
	}
	return pages
}

// planned maps each data file to its delete files, in order.
func (f *fixture) planned(request string) map[string][]string {
	f.Helper()
	files := map[string][]string{}
	for _, page := range f.pages(request) {
		for _, task := range page.FileTasks {
			var deletes []string
			for _, i := range task.Deletes {
				deletes = append(deletes, page.DeleteFiles[i].Path)
			}
			slices.Sort(deletes)
			require.NotContains(f, files, task.DataFile.Path)
			files[task.DataFile.Path] = deletes
		}
	}
	return files
}

// lowestIDs tells the planned files of a table of icebergtest.Rows apart by the lowest id in each.
func (f *fixture) lowestIDs(members string) (ids []int64) {
	f.Helper()
	for _, page := range f.pages(`{"stats-fields": ["id"], ` + members + `}`) {
		for _, task := range page.FileTasks {
			ids = append(ids, task.DataFile.LowerBounds.Values[0].(int64))
		}
	}
	slices.Sort(ids)
	return ids
}

func idsUpTo(n int64) (ids []int64) {
	for id := range n {
		ids = append(ids, id+1)
	}
	return ids
}
