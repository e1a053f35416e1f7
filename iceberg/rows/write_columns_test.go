package rows

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/proptest"
)

// samples are values in Arrow's JSON form, the lowest first and the highest last.
var samples = map[string][]any{
	"boolean": {false, true}, "int": {-7, 0, 1 << 30}, "long": {"-9007199254740993", 5},
	"float": {"-Inf", "NaN", 0.1}, "double": {json.Number("-0.0"), "NaN", 0},
	"decimal(9,2)": {"-14.20", "0.01"}, "decimal(18,4)": {"-0.0001", "99999999999999.9999"},
	"decimal(22,0)": {"-99999999999999999999", "-1", "128"}, "date": {"1969-12-31", "2025-05-19"},
	"time": {"00:00:00", "22:31:08.123456"}, "timestamp": {"1969-12-31T23:59:59.999999", "2017-11-16T22:31:08"},
	"timestamptz":  {"1969-12-31T23:59:59Z", "2017-11-16T22:31:08Z"},
	"timestamp_ns": {"1969-12-31T23:59:59.999999999", "2017-11-16T22:31:08.123456789"},
	"string":       {"", "año", "🧊"}, "binary": {"", "AAH/", "/w=="}, "fixed[3]": {"AAH/", "/wAA"},
	"uuid": {"00000000-0000-0000-0000-000000000001", "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
}

func randomType(random *rand.Rand, depth int, nextID *int) any {
	part := func() (int, any, bool) {
		*nextID++
		id := *nextID
		return id, randomType(random, depth-1, nextID), random.IntN(2) == 0
	}
	switch choice := random.IntN(5); {
	case depth == 0 || choice < 2:
		return slices.Sorted(maps.Keys(samples))[random.IntN(len(samples))]
	case choice == 2:
		id, kind, required := part()
		return object{"type": "list", "element-id": id, "element": kind, "element-required": required}
	case choice == 3:
		id, kind, required := part()
		*nextID++
		return object{
			"type": "map", "key-id": *nextID, "key": "string", "value-id": id, "value": kind, "value-required": required,
		}
	}
	var fields []object
	for _, name := range []string{"x", "y"} {
		id, kind, required := part()
		fields = append(fields, object{"id": id, "name": name, "type": kind, "required": required})
	}
	return object{"type": "struct", "fields": fields}
}

func randomValue(random *rand.Rand, f iceberg.Field) any {
	if !f.Required && random.IntN(4) == 0 {
		return nil
	}
	items := make([]any, random.IntN(3))
	switch f.Type {
	case "struct":
		return object{"x": randomValue(random, f.Fields[0]), "y": randomValue(random, f.Fields[1])}
	case "list":
		for i := range items {
			items[i] = randomValue(random, f.Fields[0])
		}
		return items
	case "map":
		for i := range items {
			items[i] = object{"key": fmt.Sprint(i), "value": randomValue(random, f.Fields[1])}
		}
		return items
	}
	choices := samples[strings.ReplaceAll(f.Type, " ", "")]
	return choices[random.IntN(len(choices))]
}

func (t table) insertRandom(random *rand.Rand, count int) table {
	rows := make([]object, count)
	for id := range rows {
		rows[id] = object{"id": id}
		for _, f := range t.meta.Schema().Fields()[1:] {
			rows[id][f.Name] = randomValue(random, f)
		}
	}
	return t.insert(string(convert[json.RawMessage](t.f, rows)))
}

func (t table) records() map[int]spec.Row {
	preview, err := t.f.reader().Preview(t.f.Context(), t.meta, "", 1<<20)
	require.NoError(t.f, err)
	byID := map[int]spec.Row{}
	for _, record := range preview.Rows {
		byID[convert[int](t.f, record["id"])] = record
	}
	require.Len(t.f, byID, len(preview.Rows))
	return byID
}

func TestRandomEditsOfRandomColumnsReadBack(t *testing.T) {
	for seed := range proptest.Seeds(t, 1, 15) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
		fields, nextID := []string{"1 id long"}, 10
		for id := 2; id <= 6; id++ {
			kind := string(convert[json.RawMessage](t, randomType(random, 3, &nextID)))
			fields = append(fields, fmt.Sprintf("%d c%d %s", id, id, strings.Trim(kind, `"`)))
		}
		// The library writes 1,024 values at a time.
		count := []int{1, 30, 30, 30, 1500}[random.IntN(5)]
		f.rowsPerGroup = int64(1 + count/(1+random.IntN(3)))
		empty := f.createIn(3, []string{copyOnWrite, mergeOnRead}[random.IntN(2)], fields...)
		source, target := empty.insertRandom(random, count), empty.insertRandom(random, count)
		from, at, theirs, expected := source.locate(), target.locate(), source.records(), target.records()

		var edit Edit
		for id := range count {
			if random.IntN(2) == 0 {
				continue
			}
			edit.Remove = append(edit.Remove, at[id])
			if random.IntN(4) == 0 {
				delete(expected, id)
				continue
			}
			row := NewRow{From: from[id], Replaces: at[id]}
			for column, f := range target.meta.Schema().Fields() {
				if random.IntN(3) == 0 {
					row.Keeps = append(row.Keeps, column)
				} else {
					expected[id][f.Name] = theirs[id][f.Name]
				}
			}
			edit.Add = append(edit.Add, row)
		}
		merged := target.edit(edit).records()
		require.Len(t, merged, len(expected), "seed %d", seed)
		for id, record := range expected {
			require.JSONEq(t, string(convert[json.RawMessage](t, record)), string(convert[json.RawMessage](t, merged[id])),
				"seed %d", seed)
		}
	}
}

// rewritten returns the one file that Write makes of the rows.
func (t table) rewritten(rows string) *manifest.Entry {
	change := t.write(inserting(t.insert(rows).locate()))
	require.Len(t.f, change.Add, 1)
	return t.commit(change).liveFiles(manifest.Data)[0]
}

func footerOf(t testing.TB, e *manifest.Entry) *metadata.FileMetaData {
	reader, err := file.OpenParquetFile(localPath(e.Path), false)
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	return reader.MetaData()
}

func TestEachTypeIsStoredAsJavaStoresItWithItsStatistics(t *testing.T) {
	stored := map[string]string{
		"boolean": "boolean", "int": "int32", "long": "int64", "float": "float", "double": "double",
		"decimal(9,2)": "int32 Decimal(precision=9, scale=2)", "decimal(18,4)": "int64 Decimal(precision=18, scale=4)",
		"decimal(22,0)": "fixed_len_byte_array[10] Decimal(precision=22, scale=0)", "date": "int32 Date",
		"time":         "int64 Time(isAdjustedToUTC=false, timeUnit=microseconds",
		"timestamp":    "int64 Timestamp(isAdjustedToUTC=false, timeUnit=microseconds",
		"timestamptz":  "int64 Timestamp(isAdjustedToUTC=true, timeUnit=microseconds",
		"timestamp_ns": "int64 Timestamp(isAdjustedToUTC=false, timeUnit=nanoseconds",
		"string":       "byte_array String", "binary": "byte_array None", "fixed[3]": "fixed_len_byte_array[3] None",
		"uuid": "fixed_len_byte_array[16] UUID",
	}
	for kind, values := range samples {
		t.Run(kind, func(t *testing.T) {
			empty := newFixture(t).createIn(3, copyOnWrite, "1 id long", "2 v "+kind)
			rows := []object{{"id": len(values)}}
			for id, v := range slices.Backward(values) {
				rows = append(rows, object{"id": id, "v": v})
			}
			text := string(convert[json.RawMessage](t, rows))
			e, records := empty.rewritten(text), empty.insert(text).records()

			column := footerOf(t, e).Schema.Column(1)
			physical := strings.ToLower(column.PhysicalType().String())
			if column.TypeLength() > 0 {
				physical += fmt.Sprintf("[%d]", column.TypeLength())
			}
			require.Contains(t, fmt.Sprint(physical, " ", column.LogicalType()), stored[kind])

			typ, got, nans := value.TypeNamed(kind), e.Column(2), int64(-1)
			if typ.IsFloating() {
				nans = 1
			}
			require.Equal(t, []int64{int64(len(rows)), 1, nans}, []int64{got.Values, got.Nulls, got.NaNs})
			for id, bound := range map[int][]byte{0: got.Lower, len(values) - 1: got.Upper} {
				require.Equal(t, records[id]["v"], convert[json.RawMessage](t, typ.ToJSON(typ.FromBytes(bound))))
			}
			size, _ := e.ColumnSizes.Get(2)
			require.Positive(t, size)
		})
	}
}

func TestNestedColumnsAreWrittenWithTheTablesIDs(t *testing.T) {
	f := newFixture(t)
	source := f.createNested()
	plusTen := strings.NewReplacer(`id": `, `id": 1`).Replace
	target := f.createIn(3, copyOnWrite, "1 id long").
		evolve("1 id long", "12 at "+plusTen(pointType), "13 tags "+plusTen(listType), "14 counts "+plusTen(mapType))
	merged := target.edit(inserting(source.add(source.data(`[` + nestedRow + `, {"id": 2}]`)).locateAs(target)))
	merged.holds(nestedLine, `2 null null null`)

	e := merged.liveFiles(manifest.Data)[0]
	var nodes []string
	var walk func(schema.Node)
	walk = func(node schema.Node) {
		nodes = append(nodes, fmt.Sprint(node.Name(), " ", node.FieldID()))
		if group, ok := node.(*schema.GroupNode); ok {
			for i := range group.NumFields() {
				walk(group.Field(i))
			}
		}
	}
	walk(footerOf(t, e).Schema.Root())
	require.Equal(t, []string{
		"table -1", "id 1", "at 12", "x 15", "y 16", "tags 13", "list -1", "element 17",
		"counts 14", "key_value -1", "key 18", "value 19", "_row_id 2147483540", "_last_updated_sequence_number 2147483539",
	}, nodes)
	require.Equal(t, manifest.Column{Values: 2, Nulls: 1, NaNs: -1, Lower: []byte{1, 0, 0, 0}, Upper: []byte{1, 0, 0, 0}},
		e.Column(15))
	require.Equal(t, manifest.Column{Values: -1, Nulls: -1, NaNs: -1}, e.Column(17))
}

func TestARewriteGivesPromotedTypesAndDefaultsTheirValues(t *testing.T) {
	old := newFixture(t).createIn(3, copyOnWrite, "1 id int", "2 f float", "3 d decimal(9,2)", "4 day date", "5 gone int")
	target := old.insert(`[{"id": 1}, {"id": 2, "f": 0.5, "d": "-1.25", "day": "1969-12-31", "gone": 1}]`).evolve(
		"1 id long", "6 nothing unknown", "3 d decimal(30,2)", "2 g double", "4 day timestamp", `7 note string "none"`)
	merged := target.edit(target.without(1))
	merged.holds(`2 null "-1.25" 0.5 "1969-12-31T00:00:00.000000" "none"`)

	e := merged.liveFiles(manifest.Data)[0]
	require.Equal(t, 5+2, footerOf(t, e).Schema.NumColumns(), "no file holds a column of the type unknown")
	require.Equal(t, "none", string(e.Column(7).Lower))
}

func TestMetricsModes(t *testing.T) {
	const prefix = "write.metadata.metrics."
	long := strings.Repeat("é", 5000)
	empty := newFixture(t).createIn(2, copyOnWrite, "1 id long", "2 s string")
	statistics := func(t table) string {
		c := t.rewritten(`[{"id": 1, "s": "` + long + `"}]`).Column(2)
		return fmt.Sprintf("%d %s %s", c.Values, c.Lower, c.Upper)
	}
	require.Equal(t, "1 "+long[:32]+" "+long[:30]+"ê", statistics(empty))
	require.Equal(t, statistics(empty), statistics(empty.set(prefix+"default", "truncate(0)")))
	require.Equal(t, "1 "+long+" "+long, statistics(empty.set(prefix+"default", "full")))
	require.Equal(t, "1  ", statistics(empty.set(prefix+"default", "Counts")))
	require.Equal(t, "-1  ", statistics(empty.set(prefix+"max-inferred-column-defaults", "1")))
	require.Equal(t, "1 é ê", statistics(empty.set(prefix+"default", "none").set(prefix+"column.s", "truncate(1)")))
}

func TestNewRowsGoByTheDefaultSpec(t *testing.T) {
	empty := newFixture(t).createIn(2, copyOnWrite, "1 id long", "2 at "+pointType, "3 s string", "4 seen timestamp")
	target := empty.insert(`[{"id": 8}, {"id": 9}]`)
	var fields []object
	for i, transform := range []string{"bucket[16]", "identity", "truncate[2]", "hour", "void"} {
		// A new table numbers its nested fields last.
		source := []int{1, 5, 3, 4, 1}[i]
		fields = append(fields, object{
			"source-id": source, "field-id": 1000 + i, "name": fmt.Sprint("p", i), "transform": transform,
		})
	}
	target = target.update(object{"action": "add-spec", "spec": object{"spec-id": 1, "fields": fields}},
		object{"action": "set-default-spec", "spec-id": -1})
	const rows = `[{"id": 34, "at": {"x": 7}, "s": "ñu/a", "seen": "1969-12-31T23:59:59"}, {"id": 1}]`
	edit := inserting(empty.insert(rows).locate())
	edit.Remove = target.without(8).Remove

	var partitions []string
	for _, e := range target.edit(edit).liveFiles(manifest.Data) {
		partitions = append(partitions, e.Partition.String())
	}
	require.ElementsMatch(t, []string{
		"p0=3/p1=7/p2=ñu/p3=1969-12-31-23", "p0=4/p1=null/p2=null/p3=null", manifest.Unpartitioned,
	}, partitions)
}

// numbered returns a table with so many rows of about so many bytes, whose ids have each remainder in turn.
func (f *fixture) numbered(t table, count, bytes int) table {
	columns := make([][]value.Value, 3)
	for id := range int64(count) {
		columns[0], columns[1] = append(columns[0], id), append(columns[1], id%3)
		columns[2] = append(columns[2], fmt.Sprintf("%0*d", bytes, id))
	}
	files, err := datafile.WriteValues(f.Context(), f.files, t.meta, columns)
	require.NoError(f, err)
	return t.commitFiles(files...)
}

func TestFilesFollowTheTablesParquetProperties(t *testing.T) {
	f := newFixture(t)
	empty := f.createIn(2, copyOnWrite, "1 id long", "2 part int", "3 s string")
	source := f.numbered(empty, 40_960, 8)
	d, err := f.reader().Delta(t.Context(), Query{To: source.meta})
	require.NoError(t, err)
	edit := Edit{Remove: d.Locate(d.Came[:1])}

	require.Len(t, source.set("write.target-file-size-bytes", "1000").write(edit).Add, 5)
	for name, codec := range map[string]compress.Compression{
		"gzip": compress.Codecs.Gzip, "ZSTD": compress.Codecs.Zstd, "uncompressed": compress.Codecs.Uncompressed,
	} {
		merged := source.set("write.parquet.compression-codec", name).set("write.parquet.compression-level", "1").
			set("write.parquet.row-group-size-bytes", "1000").set("write.parquet.page-size-bytes", "1000").
			set("write.parquet.dict-size-bytes", "1000").edit(edit)
		require.Equal(t, []string{`- 0 0 "00000000"`}, f.diff(source, merged))
		e := merged.liveFiles(manifest.Data)[0]
		require.Len(t, e.SplitOffsets, 5)
		for i, offset := range e.SplitOffsets {
			chunk, err := footerOf(t, e).RowGroup(i).ColumnChunk(0)
			require.NoError(t, err)
			require.Equal(t, codec, chunk.Compression())
			require.Contains(t, []int64{chunk.DictionaryPageOffset(), chunk.DataPageOffset()}, offset)
			require.Positive(t, offset)
		}
	}
}

func TestMoreRowsThanMayWaitAllReachTheirPartitions(t *testing.T) {
	const count, bytes = 10_000, 10_000
	f := newFixture(t)
	empty := f.createIn(2, copyOnWrite, "1 id long", "2 part int", "3 s string")
	source := f.numbered(empty, count, bytes)
	d, err := f.reader().Delta(t.Context(), Query{To: source.meta})
	require.NoError(t, err)
	var edit Edit
	for _, from := range d.Locate(d.Came) {
		edit.Add = append(edit.Add, NewRow{From: from})
	}
	merged := empty.partitionBy(2, "part").edit(edit)
	require.Empty(t, f.diff(source, merged))
	files := merged.liveFiles(manifest.Data)
	require.Greater(t, len(files), 3, "a file was closed to make room")
	for _, e := range files {
		part := value.TypeNamed("int").ToBytes(e.Partition.Values[0])
		require.Equal(t, [][]byte{part, part}, [][]byte{e.Column(2).Lower, e.Column(2).Upper})
	}
}
