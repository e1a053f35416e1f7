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

func TestJudge(t *testing.T) {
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
	positions := func(rows int64) *manifest.Entry {
		return file(manifest.PositionDeletes, rows)
	}
	bare, equality := data("id", counts{}), file(manifest.EqualityDeletes, 1)

	type files = []*manifest.Entry
	columns := func(list string) string { return `{"columns": [` + list + `]}` }
	exactly := func(names string) string {
		return `{"exact-columns": true, "columns": [{"name": "` + strings.ReplaceAll(names, " ", `"}, {"name": "`) + `"}]}`
	}
	age, aged := columns(`{"name": "age", "min": 0, "max": 120}`), columns(`{"name": "age", "not-null": true}`)
	for name, c := range map[string]struct {
		contract string
		files    files
		// want is a part of each breach, separated by bars.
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
		"no nulls": {aged, files{nulls("age", 0), positions(1)}, ""},
		"nulls": {
			aged, files{nulls("age", 1), nulls("age", 0), nulls("age", 10)}, "has 11 null values",
		},
		"nulls uncounted": {
			aged, files{nulls("age", 0), bare}, "cannot prove that age is never null: f.parquet has none",
		},
		"nulls counted as negative": {aged, files{nulls("age", 1), nulls("age", -1)}, "cannot prove"},
		"nulls perhaps deleted": {
			aged, files{nulls("age", 1), positions(1)}, "1 null value; the statistics cannot prove that those rows were deleted",
		},
		"required needs no counts": {columns(`{"name": "id", "not-null": true}`), files{bare}, ""},
		"required over its nulls": {
			columns(`{"name": "id", "not-null": true}`), files{bare, nulls("id", 2)}, "has 2 null values",
		},
		"required in optional struct": {
			columns(`{"name": "home.zip", "not-null": true}`), files{bare}, "cannot prove that home.zip",
		},
		"required in a list": {
			columns(`{"name": "tags.element", "not-null": true}`), files{nulls("tags.element", 3)}, "",
		},

		"no files":      {age, nil, ""},
		"on the limits": {age, files{between("age", double(math.Copysign(0, -1)), double(120))}, ""},
		"beyond both": {
			age, files{between("age", double(1), double(2)), between("age", double(-0.5), double(math.Inf(1)))},
			"holds -0.5, which is below the min, 0|Infinity, which is above the max, 120",
		},
		"beyond but deleted": {age, files{between("age", double(-1), double(2)), equality}, "until the table is compacted"},
		"no bounds":          {age, files{nulls("age", 9)}, "cannot prove that age is never below|never above"},
		"all null":           {age, files{nulls("age", 10)}, ""},
		"NaN":                {age, files{data("age", counts{n(0), n(1), double(1), double(2)})}, "holds NaN"},
		"NaN as a bound": {
			age, files{data("age", counts{lower: double(1), upper: double(math.NaN())})}, "cannot prove that age is never above",
		},
		"NaN without limits": {aged, files{data("age", counts{nulls: n(0), nans: n(1)})}, ""},
		// PyIceberg writes no such counts, so asking for them would refuse all that it writes.
		"NaN uncounted": {age, files{data("age", counts{lower: double(1), upper: double(2)})}, ""},
		"once a float":  {age, files{between("age", float(1), float(120.5))}, "holds 120.5"},
		"once an int": {
			columns(`{"name": "id", "min": -5, "max": 5}`), files{between("id", integer(-6), integer(5))}, "holds -6",
		},
		"a long in full": {
			columns(`{"name": "id", "max": 9007199254740992}`), files{between("id", long(0), long(9007199254740993))},
			"holds 9007199254740993",
		},
		"nested": {
			columns(`{"name": "home.zip", "min": 1000}`), files{between("home.zip", integer(999), integer(2000))},
			"home.zip holds 999",
		},
		"decimal": {
			columns(`{"name": "price", "min": -0.01, "max": "1.26"}`), files{between("price", []byte{0xff}, []byte{127})},
			"holds 1.27",
		},
		"date": {
			columns(`{"name": "day", "min": "1970-01-03"}`), files{between("day", integer(1), integer(5))}, "holds 1970-01-02",
		},
		"text": {
			columns(`{"name": "name", "min": "a", "max": "m"}`), files{between("name", []byte("a"), []byte("n%d"))},
			`they bound it by "n%d"`,
		},
		"an unfit limit": {
			columns(`{"name": "day", "min": "soon"}, {"name": "home", "max": 1}`), nil,
			"day cannot be compared|home cannot be compared",
		},
		"a limit of null": {columns(`{"name": "age", "min": null}`), files{bare}, ""},

		"enough rows":            {`{"min-rows": 20}`, files{bare, bare}, ""},
		"no rows":                {`{"min-rows": 1}`, nil, "has 0 rows, fewer than the minimum of 1"},
		"enough after deletes":   {`{"min-rows": 7}`, files{bare, positions(3)}, ""},
		"deletes may be stale":   {`{"min-rows": 8}`, files{bare, positions(3)}, "cannot prove the minimum of 8 rows"},
		"too few before deletes": {`{"min-rows": 11}`, files{bare, positions(3)}, "has at most 10 rows"},
		"an equality delete":     {`{"min-rows": 1}`, files{bare, equality}, "cannot prove the minimum of 1 row after"},
	} {
		t.Run(name, func(t *testing.T) {
			var contract spec.Contract
			require.NoError(t, json.Unmarshal([]byte(c.contract), &contract))
			wasRead := false
			breaches, err := CheckContract(contract, table, func(yield func(*manifest.Entry, error) bool) {
				wasRead = true
				for _, e := range c.files {
					yield(e, nil)
				}
			})
			require.NoError(t, err)
			want := strings.FieldsFunc(c.want, func(r rune) bool { return r == '|' })
			require.Len(t, breaches, len(want))
			for i, part := range want {
				require.Contains(t, breaches[i], part)
			}
			require.Equal(t, needsFiles(contract), wasRead)
		})
	}
}
