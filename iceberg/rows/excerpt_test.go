package rows

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/proptest"
)

func (t table) dataAs(fields []arrow.Field, rows any, options ...parquet.WriterProperty) *manifest.Entry {
	text := strings.NewReader(string(convert[json.RawMessage](t.f, rows)))
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), text)
	require.NoError(t.f, err)
	e := t.f.writeRecord(record, options...)
	e.Partition = t.partition(nil)
	return e
}

func randomLayout(random *rand.Rand) []parquet.WriterProperty {
	options := []parquet.WriterProperty{
		parquet.WithDataPageSize(1 << (4 + random.IntN(12))), parquet.WithBatchSize(1 + random.Int64N(300)),
		parquet.WithDataPageVersion(parquet.DataPageVersion(random.IntN(2))),
		parquet.WithDictionaryDefault(random.IntN(2) == 0), parquet.WithDictionaryPageSizeLimit(1 << random.IntN(14)),
		parquet.WithStoreDecimalAsInteger(random.IntN(2) == 0),
	}
	e := parquet.Encodings
	for _, c := range []struct {
		column    string
		encodings []parquet.Encoding
	}{
		{"id", []parquet.Encoding{e.Plain, e.DeltaBinaryPacked, e.ByteStreamSplit}},
		{"at.x", []parquet.Encoding{e.Plain, e.DeltaBinaryPacked}},
		{"text", []parquet.Encoding{e.Plain, e.DeltaByteArray, e.DeltaLengthByteArray}},
		{"flag", []parquet.Encoding{e.Plain, e.RLE}},
		{"ratio", []parquet.Encoding{e.Plain, e.ByteStreamSplit}},
	} {
		options = append(options, parquet.WithEncodingFor(c.column, c.encodings[random.IntN(len(c.encodings))]))
	}
	return options
}

func randomRow(random *rand.Rand, id, variety int) object {
	number := func() int { return random.IntN(variety) }
	tags := []any{}
	for range random.IntN(4) * random.IntN(4) {
		tags = append(tags, []any{nil, fmt.Sprint("tag", number())}[random.IntN(2)])
	}
	row := object{"id": id}
	for _, cell := range []struct {
		name  string
		value any
	}{
		{"at", object{"x": number()}}, {"tags", tags}, {"counts", []object{{"key": "a", "value": number()}}},
		{"text", fmt.Sprint("text", number())}, {"flag", number()%2 == 0}, {"ratio", number()},
		{"price", fmt.Sprint(-number(), ".25")},
	} {
		if random.IntN(variety) > 0 {
			row[cell.name] = cell.value
		}
	}
	return row
}

func TestAFewRowsReadAsTheyDoAmongAllRows(t *testing.T) {
	const count = 1200
	for seed := range proptest.Seeds(t, 1, 20) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
		f.rowsPerGroup = 300 + random.Int64N(count)
		base := f.create("1 id long", "2 at "+pointType, "3 tags "+listType, "4 counts "+mapType,
			"10 text string", "11 flag boolean", "12 ratio float", "13 price decimal(9,2)")
		rows, variety := make([]object, count), 2<<random.IntN(10)
		for id := range rows {
			rows[id] = randomRow(random, id, variety)
		}
		fields := arrowFields(base.meta.Schema().Fields(), true)
		fields[0].Nullable = random.IntN(2) == 0
		file := base.dataAs(fields, rows, randomLayout(random)...)
		base = base.add(file)
		all, err := base.tryPreview("", count)
		require.NoError(t, err)

		deleted := []uint64{0, count - 1}[:random.IntN(3)]
		for range 1 + random.IntN(10) {
			first := random.Uint64N(count - 3)
			deleted = append(deleted, []uint64{first, first + 1, first + 2}[:1+random.IntN(3)]...)
		}
		var want []string
		for _, position := range slices.Compact(slices.Sorted(slices.Values(deleted))) {
			want = append(want, "- "+all[position])
		}
		thinned := base.add(base.vector(file, append(deleted, count, 1<<32)...))
		require.Equal(t, want, f.diff(base, thinned))

		damaged := f.read(file)
		for range 5 {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			f.overwrite(file, damaged)
			if _, _, err := f.compare(Query{From: base.meta, To: thinned.meta}); err != nil {
				require.ErrorIs(t, err, fault.BadRequest)
			}
		}
	}
}

func TestARowGroupIsFetchedOnceForADiffOfAFewRows(t *testing.T) {
	const count = 20_000
	f := newFixture(t)
	f.rowsPerGroup = count
	base := f.create("1 id long", "2 amount long", "3 note string")
	file := base.wideFile(0, count, 0)
	base = base.add(file)
	r := f.reader()
	d, err := r.Delta(t.Context(), Query{From: base.meta, To: base.add(base.vector(file, 5, 9000, 9001)).meta})
	require.NoError(t, err)

	before := f.files.Warehouse().Stats().Reads
	values, err := r.ValuesAt(t.Context(), d.Locate([]Row{d.Left[2], d.Left[0], d.Left[2]}))
	require.NoError(t, err)
	require.Equal(t, before, f.files.Warehouse().Stats().Reads)
	for i, id := range []string{"9001", "5", "9001"} {
		require.Equal(t, id, string(values[i]["id"]))
	}

	d, err = r.Delta(t.Context(), Query{From: base.meta, To: base.add(base.vector(file, 5, 6)).meta})
	require.NoError(t, err)
	require.Len(t, d.Left, 2, "the excerpt lacks one of these")
}

func TestRowsThatAreTooLargeForAnExcerpt(t *testing.T) {
	f := newFixture(t)
	f.rowsPerGroup = 100
	base := f.create("1 id long", "2 text string")
	rows := slices.Repeat([]object{{"id": 0}}, 100)
	rows[7] = object{"id": 7, "text": strings.Repeat("a", 8<<20)} // the most that an excerpt holds
	file := base.dataAs(arrowFields(base.meta.Schema().Fields(), true), rows)
	base = base.add(file)
	lines := f.diff(base, base.add(base.vector(file, 7)))
	require.True(t, slices.Equal([]string{fmt.Sprintf("- 7 %q", rows[7]["text"])}, lines))
}
