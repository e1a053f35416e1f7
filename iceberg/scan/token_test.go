package scan

import (
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	engine "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec/fault"
)

func pagedFixture(t testing.TB) *fixture {
	f := newFixture(t, engine.Definition(2, "month"))
	f.pageSize = 2
	f.do(appendIDs(1, 1, 2, 3).RowsPerFile(1), appendIDs(2, 4), engine.DeleteByPosition(engine.WithIDs(2)))
	return f
}

func TestAPlanIDGivesTheFirstPageAgain(t *testing.T) {
	f := pagedFixture(t)
	plan := f.plan(`{"filter": ` + termTest("eq", "MONTH", "1") + `, "case-sensitive": false, "stats-fields": ["id"]}`)
	require.Equal(t, plan.ID(), url.QueryEscape(plan.ID()))
	require.Equal(t, encode(t, f.page(plan, Standard)), encode(t, f.page(f.resume(ParseID, plan.ID()), Standard)))
}

func TestATokenServesOneUseAndOneTable(t *testing.T) {
	f := pagedFixture(t)
	id, task := f.plan(`{}`).ID(), f.pages(`{}`)[0].PlanTasks[0]
	_, err := ParseTask(id)
	require.ErrorIs(t, err, fault.NoSuchPlanTask)
	_, err = ParseID(task)
	require.ErrorIs(t, err, fault.NoSuchPlan)

	token, err := ParseTask(task)
	require.NoError(t, err)
	_, err = token.Resume(pagedFixture(t).table)
	require.ErrorIs(t, err, fault.NoSuchPlanTask)
	require.ErrorContains(t, err, "another table")
}

func TestGarbledTokensAreUnknown(t *testing.T) {
	id := pagedFixture(t).plan(`{}`).ID()
	garbled := []string{id + "AAAA", id + "=", tokenBody{state: state{Next: position{File: -1}}}.encode()}
	for i := range id {
		garbled = append(garbled, id[:i], id[:i]+id[i+1:])
	}
	for _, text := range garbled {
		_, err := ParseID(text)
		require.ErrorIs(t, err, fault.NoSuchPlan, text)
	}
}

func TestALongFilterStaysWholeInTasksAndLeavesThePlanID(t *testing.T) {
	f := pagedFixture(t)
	random, ids := rand.New(rand.NewPCG(1, 1)), []int64{1, 2, 3}
	for range 5000 {
		ids = append(ids, random.Int64())
	}
	filter := encode(t, object{"type": "in", "term": "id", "values": ids})
	pages := f.pages(`{"filter": ` + filter + `}`)
	require.Len(t, pages, 2)
	require.Len(t, pages[1].FileTasks, 1)
	require.Equal(t, filter, string(pages[1].FileTasks[0].Residual))

	id := f.plan(`{"filter": ` + filter + `, "min-rows-requested": 1}`).ID()
	require.LessOrEqual(t, len(id), maxPlanIDBytes)
	f.pageSize = 10
	abridged := f.page(f.resume(ParseID, id), Standard)
	require.Len(t, abridged.FileTasks, 4)
	require.NotContains(t, encode(t, abridged), "residual-filter")
}

// FuzzToken takes its input as a token, and as the body of one with a good checksum.
func FuzzToken(f *testing.F) {
	table := pagedFixture(f)
	plan := table.plan(`{"filter": ` + termTest("lt", "id", "4") + `, "stats-fields": ["id"], "min-rows-requested": 2}`)
	task, everyFile := table.page(plan, Standard).PlanTasks[0], table.planned(`{}`)
	f.Add(task)
	// Each worker has a table of its own, so the target fills in the ids.
	f.Add(`{"f": {"type": "lt", "term": "id", "value": 4}, "m": [1, 99], "r": 2, "n": {"s": 0, "m": 1, "f": 1}}`)
	f.Add(`{"b": 5, "c": 3, "a": true, "n": {"s": 9223372036854775807, "m": 9223372036854775807}}`)
	f.Fuzz(func(t *testing.T, text string) {
		forged := tokenBody{true, state{TableUUID: table.table.UUID, SnapshotID: new(*plan.state.SnapshotID)}}
		if json.Unmarshal([]byte(text), &forged) == nil {
			forged.IsTask = true
			text = forged.encode()
		}
		token, err := ParseTask(text)
		var resumed *Plan
		if err == nil {
			resumed, err = token.Resume(table.table)
		}
		if err != nil {
			require.ErrorIs(t, err, fault.NoSuchPlanTask)
			return
		}
		page, err := resumed.Page(t.Context(), table.files, 2)
		require.NoError(t, err)
		for _, task := range page.Tasks(Standard).FileTasks {
			require.Contains(t, everyFile, task.DataFile.Path)
		}
	})
}
