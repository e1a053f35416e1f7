package scan

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

const filterSchema = `{"type": "struct", "fields": [
	{"id": 1, "name": "id", "type": "long", "required": true},
	{"id": 2, "name": "n", "type": "long", "required": false},
	{"id": 3, "name": "x", "type": "double", "required": false},
	{"id": 4, "name": "at", "type": "timestamptz", "required": false},
	{"id": 5, "name": "text", "type": "string", "required": false},
	{"id": 6, "name": "TEXT", "type": "decimal(9,2)", "required": false},
	{"id": 7, "name": "place", "required": false,
		"type": {"type": "struct", "fields": [{"id": 8, "name": "zip", "type": "int", "required": true}]}},
	{"id": 9, "name": "points", "required": false, "type": {"type": "list", "element-id": 10, "element-required": true,
		"element": {"type": "struct", "fields": [{"id": 11, "name": "y", "type": "int", "required": true}]}}},
	{"id": 12, "name": "nanos", "type": "timestamp_ns", "required": false}]}`

func filterColumns(t testing.TB, ignoreCase bool) columns {
	return columnsOf(decode[*iceberg.Schema](t, filterSchema), ignoreCase)
}

// sampleSpan describes a file whose n is 10 to 20 or null, and whose x is 0.1 to 2 or NaN.
// It was written when those were an int and a float, and at was a date: 1970-01-03.
func sampleSpan(f field) span {
	four := func(n uint32) []byte { return binary.LittleEndian.AppendUint32(nil, n) }
	return spanOfColumn(f.Type, *cmp.Or(map[int]*manifest.Column{
		2:  {Values: 5, Nulls: 1, NaNs: -1, Lower: four(10), Upper: four(20)},
		3:  {Values: 5, Nulls: 0, NaNs: 1, Lower: four(math.Float32bits(0.1)), Upper: four(math.Float32bits(2))},
		4:  {Values: -1, Nulls: -1, NaNs: -1, Lower: four(2), Upper: four(2)},
		5:  {Values: 5, Nulls: 0, NaNs: -1, Lower: []byte("abc"), Upper: []byte("abe")},
		6:  {Values: -1, Nulls: -1, NaNs: -1, Lower: []byte{0xff}, Upper: []byte{0x00, 0x96}},
		8:  {Values: 5, Nulls: 5, NaNs: -1},
		11: {Values: -1, Nulls: -1, NaNs: -1, Lower: four(1), Upper: four(1)},
		12: {Values: -1, Nulls: -1, NaNs: -1, Lower: make([]byte, 8), Upper: make([]byte, 8)},
	}[f.id], new(manifest.Metrics{}.Column(f.id))))
}

const (
	refN  = `{"type": "reference", "name": "n"}`
	refX  = `{"type": "reference", "id": 3}`
	refAt = `{"type": "reference", "name": "at"}`
)

func comparison(op, left, right string) string {
	return fmt.Sprintf(`{"type": %q, "left": %s, "right": %s}`, op, left, right)
}

func termTest(op, column, value string) string {
	return fmt.Sprintf(`{"type": %q, "term": %q, "value": %s}`, op, column, value)
}

func negation(child string) string { return `{"type": "not", "child": ` + child + `}` }

func typed(value, dataType string) string {
	return fmt.Sprintf(`{"type": "literal", "value": %s, "data-type": %q}`, value, dataType)
}

func call(function, arguments string) string {
	return fmt.Sprintf(`{"type": "apply", "function": %s, "arguments": [%s]}`, function, arguments)
}

// sampleFilters says of each filter whether it keeps the file of sampleSpan.
func sampleFilters() map[string]bool {
	return map[string]bool{
		`true`: true, `false`: false, `{"type": "true"}`: true, `{"type": "false"}`: false,
		`{"type": "literal", "value": false}`: false,
		negation(`{"type": "true"}`):          false,

		termTest("lt", "n", "10"): false, termTest("lt-eq", "n", "10"): true, termTest("eq", "n", `"21"`): false,
		comparison("gt", refN, "20"): false, comparison("gt", "20", refN): true, comparison("lt", "20", refN): false,
		comparison("eq", refN, typed("21", "int")): false, comparison("eq", refN, `{"type": "literal", "value": 15}`): true,
		`{"type": "eq", "term": {"type": "reference", "term": "n"}, "value": 9}`: false,
		`{"type": "in", "child": ` + refN +
			`, "values": [21, 9]}`: false,
		`{"type": "in", "child": ` + refN + `, "values": {"type": "literals", "values": [30, 15], "data-type": "int"}}`: true,
		`{"type": "in", "term": "n", "values": []}`:     false,
		`{"type": "not-in", "term": "n", "values": []}`: true,

		// Only the newer form counts null and NaN as "not less".
		negation(termTest("lt", "n", "30")): false, negation(comparison("lt", refN, "30")): true,
		negation(comparison("lt", refX, "30")):                                           true,
		negation(comparison("or", termTest("eq", "n", "15"), termTest("gt", "n", "5"))):  false,
		negation(comparison("and", termTest("eq", "n", "15"), termTest("gt", "n", "5"))): true,

		`{"type": "is-null", "term": "id"}`: false, `{"type": "is-null", "term": "text"}`: false,
		`{"type": "is-nan", "child": ` + refX + `}`: true,
		`{"type": "is-null", "term": "place.zip"}`:  true, `{"type": "not-null", "term": "place.zip"}`: false,
		`{"type": "not-null", "term": "place"}`: true,

		termTest("starts-with", "text", `"abd"`): true, termTest("starts-with", "text", `"a"`): true,
		termTest("starts-with", "text", `"abf"`):    false,
		termTest("not-starts-with", "text", `"ab"`): false, termTest("not-starts-with", "text", `"abc"`): true,
		termTest("gt", "TEXT", `"1.5"`): false, termTest("gt", "TEXT", `1.49`): true,
		termTest("lt", "TEXT", `"-0.01"`): false,
		comparison("lt-eq", refX, "0.1"):  false, comparison("lt-eq", refX, typed("0.1", "float")): true,
		comparison("gt", refX, `"Infinity"`):                false,
		termTest("eq", "at", `"1970-01-03T01:00:00+01:00"`): true, termTest("gt", "at", `172800000000`): false,
		comparison("eq", refAt, typed("2", "date")): true, comparison("eq", refAt, typed(`"1970-01-04"`, "date")): false,

		`{"type": "eq", "term": {"type": "transform", "transform": "day", "term": "at"}, "value": "1970-01-04"}`: false,
		comparison("eq", call(`"hour"`, refAt), "48"):                                                            true,
		comparison("gt", call(`{"catalog": "iceberg_functions", "identifier": ["truncate"]}`, "7, "+refN), "14"): false,

		// What statistics cannot decide keeps the file, negated or not.
		comparison("eq", call(`{"catalog": "other", "identifier": ["hour"]}`, refAt), "1"):              true,
		negation(comparison("eq", call(`["db", "f"]`, refN), "1")):                                      true,
		comparison("eq", call(`"bucket"`, "4, "+refN), "1"):                                             true,
		`{"type": "eq", "term": {"type": "transform", "transform": "zorder", "term": "n"}, "value": 1}`: true,
		comparison("lt", refN, refX):                                                                    true,
		negation(comparison("lt", refN, refX)):                                                          true,
		termTest("lt", "n", "10.5"):                                                                     true,
		termTest("lt", "n", "1e30"):                                                                     true,
		termTest("gt", "nanos", "5"):                                                                    true,
		termTest("eq", "points.y", "7"):                                                                 true,
		termTest("eq", "_file", `"a"`):                                                                  true,
	}
}

func TestFiltersAgainstStatistics(t *testing.T) {
	for text, keeps := range sampleFilters() {
		parsed, err := parseFilter([]byte(text), filterColumns(t, false), false)
		require.NoError(t, err, text)
		require.Equal(t, keeps, parsed.mayMatch(sampleSpan), text)
	}
}

func TestIgnoringCase(t *testing.T) {
	parsed, err := parseFilter([]byte(termTest("gt", "N", "20")), filterColumns(t, true), false)
	require.NoError(t, err)
	require.False(t, parsed.mayMatch(sampleSpan))

	_, err = parseFilter([]byte(termTest("eq", "text", `"a"`)), filterColumns(t, true), false)
	require.ErrorContains(t, err, "more than one field is named 'text'")
}

func TestBadFiltersNameTheCause(t *testing.T) {
	for _, bad := range [][2]string{
		{`"true"`, "a predicate is true, false or an object"},
		{`{"type": "like"}`, `"like" is not a type of predicate`},
		{`{"type": "not"}`, "not has no child"},
		{`{"type": "and", "left": true}`, "and needs left and right"},
		{comparison("and", "false", termTest("eq", "N", "1")), "Cannot find field 'N'"},
		{comparison("eq", `{"type": "reference", "id": 99}`, "1"), "no field with id 99"},
		{comparison("eq", refN, `{"type": "reference"}`), "neither a name nor an id"},
		{termTest("eq", "n", "null"), "value is missing or null"},
		{termTest("is-null", "n", "1"), "value does not go with term"},
		{termTest("eq", "n", `"ten"`), "not a valid long"},
		{termTest("eq", "n", `1e99999`), "not a valid long"},
		{termTest("eq", "x", `"NaN"`), "not a valid double"},
		{termTest("eq", "text", "1"), "not a valid string"},
		{termTest("eq", "n", "[1]"), "a literal is a boolean, a number or a string"},
		{termTest("eq", "n", typed(`"1970-01-01"`, "date")), "not a valid long"},
		{termTest("eq", "n", typed("1", "number")), `not a literal of data-type "number"`},
		{termTest("eq", "place", "1"), "does not apply to place, which is of type struct"},
		{termTest("starts-with", "n", "1"), "does not apply to n"},
		{`{"type": "is-nan", "term": "n"}`, "does not apply to n"},
		{`{"type": "in", "term": "n", "values": 1}`, "values is a list"},
		{`{"type": "in", "term": "n", "values": [null]}`, "not null"},
		{comparison("eq", call(`"day"`, refN), "1"), "day does not take n"},
		{comparison("eq", call(`"bucket"`, "0, "+refN), "1"), "positive 32-bit width"},
		{comparison("eq", call(`"bucket"`, refN), "1"), "takes 2 arguments"},
		{
			strings.Repeat(`{"type": "not", "child": `, maxFilterDepth) + "true" + strings.Repeat("}", maxFilterDepth),
			"levels deep",
		},
		{termTest("eq", "text", `"`+strings.Repeat("a", maxFilterBytes)+`"`), "over the limit of 1 MiB"},
	} {
		_, err := parseFilter([]byte(bad[0]), filterColumns(t, false), false)
		require.ErrorContains(t, err, bad[1])
	}
}

func FuzzFilter(f *testing.F) {
	for text := range sampleFilters() {
		f.Add(text)
	}
	columns, types := filterColumns(f, false), map[int]value.Type{}
	spec := &iceberg.PartitionSpec{}
	for id, c := range columns.byID {
		types[id] = c.Type
		for _, transform := range []string{"identity", "bucket[3]", "truncate[2]", "month", "hour", "void"} {
			spec.Fields = append(spec.Fields, iceberg.PartitionField{SourceID: id, Transform: transform})
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseFilter([]byte(text), columns, false)
		if err != nil || text == "" {
			return
		}
		p := newPartitioning(spec, types, parsed, always)
		keepsPartitions := p.filter.mayMatch(func(f field) span {
			source := p.fields[f.id].source
			return sampleSpan(source).through(p.fields[f.id].transform, source.Type)
		})
		keepsFile := parsed.mayMatch(sampleSpan)
		require.True(t, keepsPartitions || !keepsFile, "the projection is stricter than the filter")
	})
}
