package rows

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/manifest"
)

func (f *fixture) createOrders() table { return f.create("1 id long", "2 total double") }

func TestAnUpdateWithItsFigures(t *testing.T) {
	f := newFixture(t)
	base := f.createOrders()
	old := base.data(`[{"id": 1, "total": 9.5}, {"id": 2, "total": 20}, {"id": 4, "total": 1}]`)
	base = base.add(old)
	next := base.replace(entries(old),
		base.data(`[{"id": 4, "total": 1}, {"id": 3, "total": 24}, {"id": 2}, {"id": 1, "total": 9}]`))

	lines, summary, err := f.compare(Query{From: base.meta, To: next.meta, Key: []string{"id"}})
	require.NoError(t, err)
	require.Equal(t, []string{"1 9.5 -> 1 9.0", "2 20.0 -> 2 null", "+ 3 24.0"}, lines)
	require.Equal(t, []int{1, 0, 2}, []int{summary.Added, summary.Removed, summary.Changed})
	require.JSONEq(t, `[
		{"name": "id", "type": "long", "changed": 0, "before": {"nulls": 0, "min": 1, "max": 2, "sum": 3},
			"after": {"nulls": 0, "min": 1, "max": 3, "sum": 6}},
		{"name": "total", "type": "double", "changed": 2, "before": {"nulls": 0, "min": 9.5, "max": 20, "sum": 29.5},
			"after": {"nulls": 1, "min": 9, "max": 24, "sum": 33}}]`, string(convert[json.RawMessage](t, summary.Columns)))
}

func TestSumsAreExact(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 n long", "2 x double", "3 price decimal(3,2)", "4 y float")
	base = base.add(base.data(`[{"n": "9223372036854775807", "x": 1e300, "price": "9.99", "y": "NaN"},
		{"n": "9223372036854775807", "x": 1, "price": "0.02", "y": 2}, {"x": -1e300}]`))
	_, summary, err := f.compare(Query{To: base.meta})
	require.NoError(t, err)
	for i, sum := range []string{`18446744073709551614`, `1.0`, `"10.01"`, `"NaN"`} {
		require.Equal(t, sum, string(summary.Columns[i].After.Sum))
	}
	require.Equal(t, `2.0`, string(summary.Columns[3].After.Min))
}

func TestTheKeyComesFromTheRequestThePropertyOrTheSchema(t *testing.T) {
	f := newFixture(t)
	keyOfDelta := func(of table, requested ...string) ([]string, error) {
		d, err := f.reader().Delta(t.Context(), Query{To: of.meta, Key: requested})
		if err != nil {
			return nil, err
		}
		return d.Key, nil
	}
	schema := schemaOf("1 a long", "2 b long", "3 c long")
	schema["fields"].([]object)[0]["required"], schema["identifier-field-ids"] = true, []int{1}
	plain := f.create("1 a long", "2 b long", "3 c long")
	identified := plain.withSchema(schema)
	keyed := identified.set(KeyProperty, "b, c")
	for _, c := range []struct {
		of              table
		requested, want []string
	}{
		{plain, nil, nil}, {identified, nil, []string{"a"}}, {keyed, nil, []string{"b", "c"}},
		{keyed, []string{"c"}, []string{"c"}},
	} {
		key, err := keyOfDelta(c.of, c.requested...)
		require.NoError(t, err)
		require.Equal(t, c.want, key)
	}
	_, err := keyOfDelta(keyed, "d")
	require.EqualError(t, err, `key: the table has no column "d"; it has a, b, c`)
	_, err = keyOfDelta(keyed.set(KeyProperty, "a,a"))
	require.EqualError(t, err, `table property icefork.merge.key: the column "a" is named twice`)
}

func TestEqualRowsCount(t *testing.T) {
	f := newFixture(t)
	empty := f.create("1 n int")
	from := empty.add(empty.data(`[{"n": 1}, {"n": 1}, {"n": 1}, {"n": 2}]`))
	to := empty.add(empty.data(`[{"n": 2}, {"n": 1}]`), empty.data(`[{"n": 2}]`))
	require.Equal(t, []string{"- 1", "- 1", "+ 2"}, f.diff(from, to))
}

func TestEachKindOfDeleteAndItsCompaction(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	file := base.data(`[{"id": 0}, {"id": 1}, {"id": 2}, {"id": 3}, {"id": 4}]`)
	base = base.add(file)
	compacted := base.replace(entries(file), base.data(`[{"id": 3}, {"id": 2}]`), base.data(`[{"id": 0}]`))
	for kind, deletes := range map[string]*manifest.Entry{
		"position": base.positionDeletes(file, 1, 4), "vector": base.vector(file, 1, 4, 1<<33),
		"equality": base.equalityDeletes(1, `[{"id": 1}, {"id": 4}, {"id": 9}]`),
	} {
		deleted := base.add(deletes)
		require.Equal(t, []string{"0", "2", "3"}, deleted.rows(""), kind)
		require.Equal(t, []string{"- 1", "- 4"}, f.diff(base, deleted), kind)
		require.Equal(t, []string{"+ 1", "+ 4"}, f.diff(deleted, base), kind)
		require.Empty(t, f.diff(deleted, compacted), kind)
	}
}

func TestANewSequenceNumberFreesAFileFromAnEqualityDelete(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	file := base.data(`[{"id": 1}, {"id": 2}]`)
	base = base.add(file).add(base.equalityDeletes(1, `[{"id": 1}]`))
	require.Equal(t, []string{"+ 1"}, f.diff(base, base.replace(entries(file), file)))
}

func TestAnEqualityDeleteByADroppedColumnStillApplies(t *testing.T) {
	f := newFixture(t)
	base := f.createOrders()
	base = base.add(base.data(`[{"id": 1, "total": 1}, {"id": 2, "total": 2}]`))
	require.Equal(t, []string{"2.0"}, base.add(base.equalityDeletes(1, `[{"id": 1}]`)).evolve("2 total double").rows(""))
}

func TestAFileThatIsListedTwiceCountsTwice(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	file := base.data(`[{"id": 1}]`)
	base = base.add(file)
	require.Equal(t, []string{"+ 1"}, f.diff(base, base.add(file)))
	require.Equal(t, []string{"+ 1"}, f.diff(base, base.replace(entries(file), file, file)))
}

func TestUntouchedFilesAreNotOpened(t *testing.T) {
	readsWith := func(untouched int) int64 {
		f := newFixture(t)
		base := f.create("1 id long", "2 day int").partitionBy(2, "day")
		for day := range int64(untouched) {
			file := base.data(fmt.Sprintf(`[{"id": 1, "day": %d}]`, 10+day), 10+day)
			deletes := base.vector(file, 0)
			base = base.add(file, deletes)
			f.remove(file, deletes)
		}
		day := int64(1)
		rewritten, neighbor := base.data(`[{"id": 1, "day": 1}]`, day), base.data(`[{"id": 2, "day": 1}]`, day)
		thinned := base.data(`[{"id": 3, "day": 1}]`, day)
		base = base.add(rewritten, neighbor, thinned)
		f.remove(neighbor)
		next := base.replace(entries(rewritten), base.data(`[{"id": 4, "day": 1}]`, day), base.vector(thinned, 0))

		before := f.files.Warehouse().Stats().Reads
		_, err := f.reader().Delta(t.Context(), Query{From: base.meta, To: next.meta})
		require.NoError(t, err)
		reads := f.files.Warehouse().Stats().Reads - before
		require.ElementsMatch(t, []string{"- 1 1", "- 3 1", "+ 4 1"}, f.diff(base, next))
		return reads
	}
	// Two manifest lists, four manifests, three data files and a deletion vector.
	require.EqualValues(t, 10, readsWith(1))
	require.EqualValues(t, 10, readsWith(20))
}

func TestRewrittenDeletesOpenNoDataFile(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	file := base.data(`[{"id": 1}, {"id": 2}]`)
	old := base.positionDeletes(file, 1)
	base = base.add(file, old)
	f.remove(file)
	require.Empty(t, f.diff(base, base.replace(entries(old), base.vector(file, 1))))
}

// wideFile has rows of about 100 bytes. Change is added to the amount of every thousandth row.
func (t table) wideFile(first, count, change int64) *manifest.Entry {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(arrowFields(t.meta.Schema().Fields(), true), nil))
	for id := first; id < first+count; id++ {
		amount := id
		if id%1000 == 0 {
			amount += change
		}
		b.Field(0).(*array.Int64Builder).Append(id)
		b.Field(1).(*array.Int64Builder).Append(amount)
		b.Field(2).(*array.StringBuilder).Append(fmt.Sprintf("%080d", id))
	}
	e := t.f.writeRecord(b.NewRecordBatch(), parquet.WithDictionaryDefault(false))
	e.Partition = t.partition(nil)
	return e
}

func TestARowGroupThatIsTooLargeForOneRequest(t *testing.T) {
	const count = 200_000
	f := newFixture(t)
	f.rowsPerGroup = count
	base := f.create("1 id long", "2 amount long", "3 note string")
	old := base.wideFile(0, count, 0)
	require.Greater(t, old.Bytes, int64(16<<20), "more than one request fetches")
	base = base.add(old)
	f.rowsPerGroup = 30_000
	rewritten := base.wideFile(0, count, 1)
	next := base.replace(entries(old), rewritten, base.vector(rewritten, 8191, 8192, count-1))

	lines, summary, err := f.compare(Query{From: base.meta, To: next.meta, Key: []string{"id"}})
	require.NoError(t, err)
	require.Equal(t, []int{0, 3, 200}, []int{summary.Added, summary.Removed, summary.Changed})
	require.Equal(t, fmt.Sprintf(`- 199999 199999 "%080d"`, count-1), lines[len(lines)-1])
}
