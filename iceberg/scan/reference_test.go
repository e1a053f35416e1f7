package scan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	icebergo "github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec/proptest"
)

// reference returns the table as iceberg-go sees it.
func (f *fixture) reference() *table.Table {
	metadata, err := table.ParseMetadataBytes(f.table.JSON())
	require.NoError(f, err)
	return table.New(table.Identifier{"t"}, metadata, "", icebergio.LoadFSFunc(nil, f.table.Location), nil)
}

// plannedByReference is planned, by iceberg-go.
func (f *fixture) plannedByReference(
	reference *table.Table, filter string, options ...table.ScanOption,
) map[string][]string {
	expression, err := icebergo.ParseExpr([]byte(filter), reference.Schema())
	require.NoError(f, err, filter)
	tasks, err := reference.Scan(append(options, table.WithRowFilter(expression))...).PlanFiles(f.Context())
	require.NoError(f, err, filter)
	files := map[string][]string{}
	for _, task := range tasks {
		var deletes []string
		for _, file := range slices.Concat(task.DeleteFiles, task.EqualityDeleteFiles, task.DeletionVectorFiles) {
			deletes = append(deletes, file.FilePath())
		}
		slices.Sort(deletes)
		files[task.File.FilePath()] = deletes
	}
	return files
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomFilter returns a filter on the columns with these indexes, and a way to evaluate it on a row.
func (t *typedTable) randomFilter(random *rand.Rand, among []int, depth int) (string, func(typedRow) bool) {
	if depth > 0 && random.IntN(3) > 0 {
		left, leftHolds := t.randomFilter(random, among, depth-1)
		right, rightHolds := t.randomFilter(random, among, depth-1)
		kind := oneOf(random, "and", "or")
		return fmt.Sprintf(`{"type": %q, "left": %s, "right": %s}`, kind, left, right), func(row typedRow) bool {
			if kind == "and" {
				return leftHolds(row) && rightHolds(row)
			}
			return leftHolds(row) || rightHolds(row)
		}
	}
	column := oneOf(random, among...)
	c := t.columns[column]
	a, b := random.IntN(len(c.values)), random.IntN(len(c.values))
	prefixed := func(v int) bool {
		return v != null && strings.HasPrefix(c.values[v], strings.TrimSuffix(c.values[a], `"`))
	}
	tests := map[string]func(v int) bool{
		opIsNull: func(v int) bool { return v == null }, opNotNull: func(v int) bool { return v != null },
		opLess: func(v int) bool { return v != null && v < a }, opAtMost: func(v int) bool { return v != null && v <= a },
		opGreater: func(v int) bool { return v > a }, opAtLeast: func(v int) bool { return v >= a },
		opEqual: func(v int) bool { return v == a }, opNotEqual: func(v int) bool { return v != a },
		opIn: func(v int) bool { return v == a || v == b }, opNotIn: func(v int) bool { return v != a && v != b },
	}
	if c.kind == "string" {
		tests[opStartsWith], tests[opNotStartsWith] = prefixed, func(v int) bool { return !prefixed(v) }
	}
	op := oneOf(random, slices.Sorted(maps.Keys(tests))...)
	operand, format, written := `, "value": `+c.values[a], `{"type": %q, "term": %q%s}`, op
	switch op {
	case opIsNull, opNotNull:
		operand = ""
	case opIn, opNotIn:
		operand = fmt.Sprintf(`, "values": [%s, %s]`, c.values[a], c.values[b])
	}
	if random.IntN(4) == 0 {
		format, written = `{"type": "not", "child": `+format+`}`, opposite(op)
	}
	return fmt.Sprintf(format, written, c.name, operand), func(row typedRow) bool { return tests[op](row[column]) }
}

// fill commits five manifests of files, each of which has rows of one partition.
func (t *typedTable) fill(random *rand.Rand, withStats bool, avoid func(column, index int) bool) {
	manifests := make([][]icebergo.DataFile, 5)
	for i := range manifests {
		byPartition := map[string][]typedRow{}
		for range 1 + 4*i {
			row := make(typedRow, len(t.columns))
			for column, c := range t.columns {
				for drawn := false; !drawn || avoid(column, row[column]); drawn = true {
					row[column] = random.IntN(len(c.values)+1) - 1
				}
			}
			key := fmt.Sprint(t.partitionOf(row))
			byPartition[key] = append(byPartition[key], row)
		}
		for _, key := range slices.Sorted(maps.Keys(byPartition)) {
			manifests[i] = append(manifests[i], t.dataFile(byPartition[key], withStats))
		}
	}
	t.commit(manifests...)
}

// forEachPartitioning checks an empty table under each transform of each type.
// Without statistics, only partitions prune.
func forEachPartitioning(t *testing.T, check func(table *typedTable, random *rand.Rand, source int, withStats bool)) {
	for column, c := range typedColumns() {
		for i, transform := range c.transforms {
			for _, withStats := range []bool{true, false} {
				t.Run(fmt.Sprintf("%s of %s, statistics %t", transform, c.kind, withStats), func(t *testing.T) {
					t.Parallel()
					random := rand.New(rand.NewPCG(uint64(column), proptest.Seed(t, uint64(i))))
					check(newTypedTable(t, map[int]string{column: transform}), random, column, withStats)
				})
			}
		}
	}
}

func TestAPlanWithItsResidualsGivesExactlyTheMatchingRows(t *testing.T) {
	forEachPartitioning(t, func(table *typedTable, random *rand.Rand, source int, withStats bool) {
		table.fill(random, withStats, func(int, int) bool { return false })
		for range 60 {
			filter, holds := table.randomFilter(random, []int{source, source, random.IntN(len(table.columns))}, random.IntN(3))
			residuals := map[string]string{}
			for _, page := range table.pages(`{"filter": ` + filter + `}`) {
				for _, task := range page.FileTasks {
					residuals[task.DataFile.Path] = string(task.Residual)
				}
			}
			for path, rows := range table.rows {
				if slices.ContainsFunc(rows, holds) {
					require.Contains(table, residuals, path, filter)
				}
				if slices.ContainsFunc(rows, func(row typedRow) bool { return !holds(row) }) {
					require.NotEqual(table, "true", residuals[path], filter)
				}
			}
		}
	})
}

// The tables and filters avoid four things that iceberg-go gets wrong, or does unlike Java.
// It takes the empty string as a bound for no bound at all. It takes a null partition for less
// than any value. It does not allow for old writers' periods before 1970. And it never
// prunes by statistics for not-starts-with.
func TestTheFilesAreThoseThatIcebergGoPlans(t *testing.T) {
	forEachPartitioning(t, func(table *typedTable, random *rand.Rand, source int, withStats bool) {
		table.fill(random, withStats, func(column, index int) bool {
			if index == null {
				return column == source && !withStats
			}
			text := table.columns[column].values[index]
			return text == `""` || column == source && !withStats && strings.HasPrefix(text, `"19`)
		})
		reference := table.reference()
		for range 15 {
			filter, _ := table.randomFilter(random, []int{source, source, random.IntN(len(table.columns))}, random.IntN(3))
			negatesPrefix := strings.Contains(filter, `{"type": "not", "child": {"type": "starts-with"`) ||
				strings.Contains(filter, opNotStartsWith)
			if !withStats || !negatesPrefix {
				require.Equal(table, table.plannedByReference(reference, filter), table.planned(`{"filter": `+filter+`}`), filter)
			}
		}
	})
}

func randomOperation(random *rand.Rand) icebergtest.Operation {
	rows := make([]icebergtest.Row, 1+random.IntN(6))
	for i := range rows {
		rows[i] = icebergtest.Row{ID: random.Int64N(40), Month: random.Int32N(3)}
	}
	third := random.Int64N(3)
	some := func(r icebergtest.Row) bool { return r.ID%3 == third }
	return oneOf(random,
		icebergtest.Append(rows...), icebergtest.Append(rows...).RowsPerFile(2),
		icebergtest.Append(rows...).MergingManifests(),
		icebergtest.Upsert(rows...), icebergtest.DeleteByEquality(rows...), icebergtest.DeleteEverywhere(rows[0].ID),
		icebergtest.DeleteByPosition(some), icebergtest.UpdateByPosition(some, 1), icebergtest.Delete(some),
		icebergtest.Compact(icebergtest.InMonths(rows[0].Month)).KeepingStaleDeletes(), icebergtest.RewriteManifests())
}

func TestRandomHistoriesGetTheDeletesThatIcebergGoFinds(t *testing.T) {
	deletes := 0
	for seed := range proptest.Seeds(t, 0, 12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f := newFixture(t, icebergtest.Definition(2+int(seed%2)))
			f.pageSize = 3
			f.do(icebergtest.Append(icebergtest.Rows(1, idsUpTo(9)...)...))
			for _, spec := range [][]string{{"month"}, {"month", "bucket[2](id)"}} {
				f.do(icebergtest.PartitionBy(spec...))
				for range 8 {
					f.do(randomOperation(random))
				}
			}
			reference := f.reference()
			for _, snapshot := range f.table.Snapshots {
				for _, filter := range []string{
					`true`, `{"type": "eq", "term": "month", "value": 1}`, `{"type": "in", "term": "id", "values": [3, 20]}`,
				} {
					planned := f.planned(fmt.Sprintf(`{"snapshot-id": %d, "filter": %s}`, snapshot.ID, filter))
					require.Equal(t, f.plannedByReference(reference, filter, table.WithSnapshotID(snapshot.ID)), planned, filter)
					deletes += len(slices.Concat(slices.Collect(maps.Values(planned))...))
				}
			}
		})
	}
	require.Greater(t, deletes, 1000)
}
