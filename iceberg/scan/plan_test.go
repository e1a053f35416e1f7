package scan

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	icebergo "github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	engine "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec/fault"
)

func appendIDs(month int32, ids ...int64) engine.Operation {
	return engine.Append(engine.Rows(month, ids...)...)
}

func TestAnEmptyTableHasNoTasks(t *testing.T) {
	f := newFixture(t, engine.Definition(2))
	require.JSONEq(t, `[{"file-scan-tasks": []}]`, encode(t, f.pages(`{"filter": null}`)))
}

func TestBadRequestsNameTheCause(t *testing.T) {
	f := newFixture(t, engine.Definition(2))
	first, second := f.do(appendIDs(1, 1)), f.do(appendIDs(1, 2))
	for request, cause := range map[string]string{
		`{"snapshot-id": 7}`:                       "Cannot find snapshot with ID 7",
		`{"snapshot-id": 7, "end-snapshot-id": 8}`: "cannot be given with",
		`{"start-snapshot-id": 7}`:                 "needs both",
		`{"end-snapshot-id": 7}`:                   "needs both",
		`{"min-rows-requested": -1}`:               "cannot be negative",
		`{"select": ["ID"]}`:                       "select: Cannot find field 'ID'",
		`{"stats-fields": ["nope"]}`:               "stats-fields: Cannot find field 'nope'",
		`{"filter": 1}`:                            "Invalid filter",
		fmt.Sprintf(`{"start-snapshot-id": %d, "end-snapshot-id": %d}`, second, first): "is not a parent ancestor",
	} {
		_, err := New(f.table, "", decode[Request](t, request))
		require.ErrorIs(t, err, fault.BadRequest, request)
		require.ErrorContains(t, err, cause)
	}
	require.Len(t,
		f.planned(`{"select": ["ID", "_file", "_partition.month", "*"], "stats-fields": [null], "case-sensitive": false}`), 2)
}

func TestTheSnapshotsSchemaIsUsedWhenAsked(t *testing.T) {
	f := newFixture(t, engine.Definition(1, "month"))
	old := f.do(appendIDs(1, 1), appendIDs(2, 2))
	f.do(engine.AlterColumn("month", "name", "period"), appendIDs(2, 3))
	members := func(column string, snapshotSchema bool) string {
		return fmt.Sprintf(`"snapshot-id": %d, "use-snapshot-schema": %t, "select": ["month"], "filter": %s`,
			old, snapshotSchema, termTest("eq", column, "2"))
	}
	require.Equal(t, []int64{2}, f.lowestIDs(members("month", true)))
	require.Equal(t, []int64{2}, f.lowestIDs(members("period", false)))
	for _, wrong := range []string{members("month", false), members("period", true)} {
		_, err := New(f.table, "", decode[Request](t, "{"+wrong+"}"))
		require.ErrorContains(t, err, "Invalid filter: eq: Cannot find field")
	}
}

func TestBucketsPruneAndKeepTheResidualThatTheyDoNotProve(t *testing.T) {
	f := newFixture(t, engine.Definition(2, "bucket[16](id)"))
	f.do(appendIDs(1, idsUpTo(100)...).WithoutStatistics())
	// The format's own example: 34 hashes to 2017239379, which is 3 modulo 16.
	for filter, residual := range map[string]string{
		termTest("eq", "id", "34"): termTest("eq", "id", "34"),
		`{"type": "eq", "term": {"type": "transform", "transform": "bucket[16]", "term": "id"}, "value": 3}`: "true",
		comparison("eq", call(`"bucket"`, `16, {"type": "reference", "id": 1}`), "3"):                        "true",
	} {
		tasks := f.pages(`{"filter": ` + filter + `}`)[0].FileTasks
		require.Len(t, tasks, 1, filter)
		require.Equal(t, []any{int64(3)}, tasks[0].DataFile.Partition)
		require.JSONEq(t, residual, string(tasks[0].Residual))
	}
	require.Len(t,
		f.planned(`{"filter": `+comparison("eq", call(`"bucket"`, `8, {"type": "reference", "id": 1}`), "3")+`}`), 16)
}

func TestAnIncrementalScanHasTheAppendsOfItsRange(t *testing.T) {
	f := newFixture(t, engine.Definition(3, "month"))
	f.pageSize = 1
	start := f.do(appendIDs(1, 1))
	f.do(appendIDs(1, 2, 3).RowsPerFile(1).MergingManifests(), engine.DeleteByPosition(engine.WithIDs(2)))
	f.do(engine.Overwrite(engine.WithIDs(3), engine.Rows(1, 4)...), engine.Compact(engine.All))
	end := f.do(appendIDs(2, 5))
	f.do(appendIDs(1, 6))
	between := func(start, end int64) string {
		return fmt.Sprintf(`"start-snapshot-id": %d, "end-snapshot-id": %d`, start, end)
	}
	require.Equal(t, []int64{2, 3, 5}, f.lowestIDs(between(start, end)))
	require.Equal(t, []int64{5}, f.lowestIDs(between(start, end)+`, "filter": `+termTest("eq", "month", "2")))
	require.Empty(t, f.lowestIDs(between(end, end)))
	require.NotContains(t, encode(t, f.pages("{"+between(start, end)+"}")), "delete-file")

	last := f.do(engine.Expire(1))
	require.Nil(t, f.table.Snapshot(end))
	require.Equal(t, []int64{6}, f.lowestIDs(between(end, last)))
}

func TestAVectorReplacesPositionDeletesButNotEqualityDeletes(t *testing.T) {
	f := newFixture(t, engine.Definition(2))
	f.do(appendIDs(1, 1, 2, 3, 4, 5, 6).RowsPerFile(3), engine.DeleteByPosition(engine.WithIDs(1, 4)),
		engine.DeleteEverywhere(3))
	f.do(engine.Upgrade(3), engine.DeleteByPosition(engine.WithIDs(2)), appendIDs(1, 7))
	page := f.pages(`{"stats-fields": ["id"]}`)[0]
	deletesByLowestID, firstRowIDs := map[any][]string{}, map[int64]bool{}
	for _, task := range page.FileTasks {
		firstRowIDs[*task.DataFile.FirstRowID] = true
		var kinds []string
		for _, i := range task.Deletes {
			deletes := page.DeleteFiles[i]
			kinds = append(kinds, fmt.Sprint(deletes.Format, " ", deletes.Content, deletes.EqualityIDs))
			if deletes.Format == "puffin" {
				require.Equal(t, task.DataFile.Path, deletes.DataFile)
				require.Equal(t, []int64{4, 44}, []int64{*deletes.ContentOffset, *deletes.ContentBytes})
			}
		}
		slices.Sort(kinds)
		deletesByLowestID[task.DataFile.LowerBounds.Values[0]] = kinds
	}
	require.Equal(t, map[any][]string{
		int64(1): {"parquet equality-deletes[1]", "puffin position-deletes[]"},
		int64(4): {"parquet equality-deletes[1]", "parquet position-deletes[]"},
		int64(7): nil,
	}, deletesByLowestID)
	require.Len(t, page.DeleteFiles, 3)
	require.Equal(t, map[int64]bool{0: true, 3: true, 6: true}, firstRowIDs)
}

func TestMinRowsCountsOnlyRowsThatAreSure(t *testing.T) {
	f := newFixture(t, engine.Definition(2))
	f.pageSize = 2
	f.do(appendIDs(1, idsUpTo(10)...).RowsPerFile(2).WithoutStatistics())
	require.Len(t, f.planned(`{"min-rows-requested": 5}`), 3)
	require.Len(t, f.planned(`{"min-rows-requested": 4, "filter": true}`), 2)
	require.Len(t, f.planned(`{"min-rows-requested": 11}`), 5)
	require.Len(t, f.planned(`{"min-rows-requested": 1, "filter": `+termTest("eq", "value", "1")+`}`), 5)
	f.do(engine.DeleteEverywhere(1))
	require.Len(t, f.planned(`{"min-rows-requested": 1}`), 5)
}

func TestAPageReadsOnlyItsOwnManifests(t *testing.T) {
	f := newFixture(t, engine.Definition(2, "month"))
	f.pageSize = 2
	for month := range int32(12) {
		f.do(appendIDs(month, int64(month), 100))
	}
	for month := range int32(12) {
		f.do(engine.DeleteByEquality(engine.Rows(month, 100)...))
	}
	pages := f.pages(`{}`)
	require.Len(t, pages, 6)

	last := pages[5]
	require.Len(t, last.DeleteFiles, 2)
	manifests, err := f.files.LiveManifests(t.Context(), f.table, f.table.Current())
	require.NoError(t, err)
	others := slices.DeleteFunc(manifests, func(m *manifest.Manifest) bool {
		month := value.TypeNamed("int").FromBytes(m.Summaries[0].Lower)
		return slices.ContainsFunc(last.FileTasks, func(task fileTask) bool { return task.DataFile.Partition[0] == month })
	})
	require.Len(t, others, 20)
	for _, m := range others {
		require.NoError(t, os.Remove(strings.TrimPrefix(m.Path, "file://")))
	}
	f.files = tableio.NewFiles(f.files.Warehouse())
	require.Equal(t, last, f.page(f.resume(ParseTask, pages[4].PlanTasks[0]), Standard))
	require.Len(t,
		f.planned(`{"filter": `+termTest("eq", "month", encode(t, last.FileTasks[0].DataFile.Partition[0]))+`}`), 1)

	_, err = f.plan(`{}`).Page(t.Context(), f.files, f.pageSize)
	require.ErrorIs(t, err, fault.NotFound)
}

func TestAPageEndsAfterManyManifests(t *testing.T) {
	table := newTypedTable(t, nil)
	var manifests [][]icebergo.DataFile
	for range maxPageReads + 5 {
		manifests = append(manifests, []icebergo.DataFile{
			table.dataFile([]typedRow{make(typedRow, len(table.columns))}, false),
		})
	}
	table.commit(manifests...)
	require.Len(t, table.pages(`{}`), 2)
	require.Len(t, table.planned(`{}`), len(manifests))
}

func TestOldWritersPeriodsBefore1970AreKept(t *testing.T) {
	spec := &iceberg.PartitionSpec{Fields: []iceberg.PartitionField{{SourceID: 4, Transform: "day"}}}
	rows, err := parseFilter([]byte(termTest("eq", "at", `"1969-12-30T12:00:00+00:00"`)), filterColumns(t, false), false)
	require.NoError(t, err)
	p := newPartitioning(spec, map[int]value.Type{4: value.TypeNamed("timestamptz")}, rows, always)
	for day, kept := range map[int64]bool{-3: false, -2: true, -1: true, 0: false} {
		require.Equal(t, kept, p.filter.mayMatch(func(f field) span { return p.fields[0].widen(spanOfValue(day)) }), day)
	}
}

func TestAPanicWhileManifestsAreFetchedFailsOnlyThePlan(t *testing.T) {
	f := newFixture(t, engine.Definition(2))
	f.do(appendIDs(1, 1), appendIDs(2, 2))
	files := f.files.WithPathCheck(func(_ context.Context, _, location string) error {
		if location != f.table.Current().ManifestList {
			panic("the cause")
		}
		return nil
	})
	_, err := f.plan(`{}`).Page(t.Context(), files, f.pageSize)
	require.ErrorIs(t, err, fault.ErrPanic)
}
