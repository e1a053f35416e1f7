package rules

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
)

const schema = `{"type": "struct", "fields": [
	{"id": 1, "name": "id", "type": "long", "required": true},
	{"id": 2, "name": "age", "type": "double", "required": false},
	{"id": 3, "name": "name", "type": "string", "required": false},
	{"id": 4, "name": "price", "type": "decimal(10,2)", "required": false},
	{"id": 5, "name": "day", "type": "date", "required": false},
	{"id": 6, "name": "home", "required": false, "type": {"type": "struct", "fields": [
		{"id": 9, "name": "zip", "type": "int", "required": true},
			{"id": 10, "name": "city", "type": "string", "required": false}]}},
	{"id": 7, "name": "tags", "required": false,
		"type": {"type": "list", "element-id": 11, "element": "int", "element-required": true}},
	{"id": 8, "name": "id.old", "type": "long", "required": false}]}`

// counts are one column's statistics in a file of ten rows. A nil is left out.
type counts struct {
	nulls, nans  *int64
	lower, upper []byte
}

func n(count int64) *int64    { return &count }
func long(v int64) []byte     { return binary.LittleEndian.AppendUint64(nil, uint64(v)) }
func integer(v int32) []byte  { return binary.LittleEndian.AppendUint32(nil, uint32(v)) }
func double(v float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v)) }
func float(v float32) []byte  { return binary.LittleEndian.AppendUint32(nil, math.Float32bits(v)) }

func TestWhatTheSchemaBreaksAndWhatStatisticsLeaveOpen(t *testing.T) {
	var definition iceberg.TableDefinition
	require.NoError(t, json.Unmarshal([]byte(`{"location": "file:///t", "schema": `+schema+`}`), &definition))
	table, err := iceberg.NewTable(definition, "6f1e7b1c-0000-4000-8000-000000000000", time.Now())
	require.NoError(t, err)
	ids := map[string]int{}
	for _, c := range table.Schema().Columns() {
		ids[c.Name] = c.ID
	}
	file := func(content manifest.Content, rows int64) *manifest.Entry {
		return &manifest.Entry{File: manifest.File{Path: "f.parquet", Content: content, Rows: rows}}
	}
	data := func(column string, c counts) *manifest.Entry {
		id, e := ids[column], file(manifest.Data, 10)
		e.ValueCounts.Set(id, 10)
		if c.nulls != nil {
			e.NullCounts.Set(id, *c.nulls)
		}
		if c.nans != nil {
			e.NaNCounts.Set(id, *c.nans)
		}
		if c.lower != nil {
			e.LowerBounds.Set(id, c.lower)
			e.UpperBounds.Set(id, c.upper)
		}
		return e
	}
	between := func(column string, lower, upper []byte) *manifest.Entry {
		return data(column, counts{n(0), n(0), lower, upper})
	}
	nulls := func(column string, count int64) *manifest.Entry { return data(column, counts{nulls: &count}) }
	bare := data("id", counts{})

	columns := func(list string) string { return `{"columns": [` + list + `]}` }
	exactly := func(names string) string {
		return `{"exact-columns": true, "columns": [{"name": "` + strings.ReplaceAll(names, " ", `"}, {"name": "`) + `"}]}`
	}
	age, aged := columns(`{"name": "age", "min": 0, "max": 120}`), columns(`{"name": "age", "not-null": true}`)
	named := columns(`{"name": "name", "accepted-values": ["b", 200, "a"]}`)
	const read = "the rows must be read"
	for name, c := range map[string]struct {
		contract string
		file     *manifest.Entry
		// want is a part of each verdict, separated by bars.
		want string
	}{
		"types however spelt": {
			columns(
				`{"name": "price", "type": "DECIMAL(10,2)"}, {"name": "home", "type": "struct"},
					{"name": "home.zip", "type": "int"}`), nil, "",
		},
		"wrong types": {
			columns(`{"name": "id", "type": "int"}, {"name": "price", "type": "decimal(12, 2)"}`), nil,
			"id is of type long, not int|not decimal(12, 2)",
		},
		"missing columns": {columns(`{"name": "ID"}, {"name": "zip"}`), nil, "ID is missing|zip is missing"},

		"exact":           {exactly("id age name price day home tags id.old"), nil, ""},
		"exact by fields": {exactly("id age name price day home.zip home.city tags.element id.old"), nil, ""},
		"an extra column": {exactly("id age name price home tags id.old"), nil, "day is not in the contract"},
		"an extra field": {
			exactly("id age name price day home home.zip tags id.old"), nil, "home.city is not in the contract",
		},
		"a dot that nests nothing": {
			exactly("age name price day home tags id.old"), nil, "column id is not in the contract",
		},
		"keys": {`{"unique": [["id", "home.zip"]]}`, nil, ""},
		"unfit keys": {
			`{"unique": [["id", "zip"], ["zip"], ["home"], ["tags.element"]]}`, nil,
			"zip is missing|home cannot be a key|tags.element cannot be a key",
		},

		"no nulls":                    {aged, nulls("age", 0), ""},
		"nulls":                       {aged, nulls("age", 1), read},
		"nulls uncounted":             {aged, bare, read},
		"nulls counted as negative":   {aged, nulls("age", -1), read},
		"required needs no counts":    {columns(`{"name": "id", "not-null": true}`), bare, ""},
		"required over its nulls":     {columns(`{"name": "id", "not-null": true}`), nulls("id", 2), read},
		"required in optional struct": {columns(`{"name": "home.zip", "not-null": true}`), bare, read},
		"required in a list": {
			columns(`{"name": "tags.element", "not-null": true}`), nulls("tags.element", 3), "",
		},

		"on the limits":      {age, between("age", double(math.Copysign(0, -1)), double(120)), ""},
		"below":              {age, between("age", double(-0.5), double(2)), read},
		"above":              {age, between("age", double(1), double(math.Inf(1))), read},
		"no bounds":          {age, nulls("age", 9), read},
		"all null":           {age, nulls("age", 10), ""},
		"NaN":                {age, data("age", counts{n(0), n(1), double(1), double(2)}), read},
		"NaN as a bound":     {age, between("age", double(1), double(math.NaN())), read},
		"NaN uncounted":      {age, data("age", counts{lower: double(1), upper: double(2)}), read},
		"NaN without limits": {aged, data("age", counts{nulls: n(0), nans: n(1)}), ""},
		"once a float":       {age, between("age", float(1), float(120.5)), read},
		"once an int":        {columns(`{"name": "id", "min": -5, "max": 5}`), between("id", integer(-6), integer(5)), read},
		"a long in full": {
			columns(`{"name": "id", "max": 9007199254740992}`), between("id", long(0), long(9007199254740993)), read,
		},
		"nested": {columns(`{"name": "home.zip", "min": 1000}`), between("home.zip", integer(1000), integer(2000)), ""},
		"decimal": {
			columns(`{"name": "price", "min": -0.01, "max": "1.26"}`), between("price", []byte{0xff}, []byte{127}), read,
		},
		"date": {columns(`{"name": "day", "min": "1970-01-03"}`), between("day", integer(1), integer(5)), read},
		"text": {columns(`{"name": "name", "min": "a", "max": "m"}`), between("name", []byte("a"), []byte("n")), read},
		"an unfit limit": {
			columns(`{"name": "day", "min": "soon"}, {"name": "home", "max": 1}`), nil,
			"day cannot be compared|home cannot be compared",
		},
		"a limit of null": {columns(`{"name": "age", "min": null}`), bare, ""},

		"one accepted value":      {named, between("name", []byte("a"), []byte("a")), ""},
		"a code that is text":     {named, between("name", []byte("200"), []byte("200")), ""},
		"one other value":         {named, between("name", []byte("c"), []byte("c")), read},
		"between accepted values": {named, between("name", []byte("a"), []byte("b")), read},
		"unfit accepted values": {
			columns(`{"name": "id", "accepted-values": [1, "x"]}`), nil, `"x" is not a value of type long`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var contract spec.Contract
			require.NoError(t, json.Unmarshal([]byte(c.contract), &contract))
			demands, verdicts := CheckSchema(contract, table)
			for _, rule := range demands.Values {
				if !rule.Clears(c.file) {
					verdicts = append(verdicts, read)
				}
			}
			want := strings.FieldsFunc(c.want, func(r rune) bool { return r == '|' })
			require.Len(t, verdicts, len(want))
			for i, part := range want {
				require.Contains(t, verdicts[i], part)
			}
		})
	}
}
