package rows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
)

func TestEveryPrimitiveTypeReadsAsItsDefaultDoes(t *testing.T) {
	for _, c := range []struct{ kind, stored, shown string }{
		{"boolean", `true`, `true`},
		{"int", `-7`, `-7`},
		{"long", `"9007199254740993"`, `9007199254740993`},
		{"float", `0.1`, `0.1`},
		{"double", `2`, `2.0`},
		{"decimal(9,2)", `"-14.20"`, `"-14.20"`},
		{"decimal(38,0)", `"99999999999999999999"`, `"99999999999999999999"`},
		{"date", `"1969-12-31"`, `"1969-12-31"`},
		{"time", `"22:31:08.123456"`, `"22:31:08.123456"`},
		{"timestamp", `"2017-11-16T22:31:08.123456"`, `"2017-11-16T22:31:08.123456"`},
		{"timestamptz", `"2017-11-16T22:31:08Z"`, `"2017-11-16T22:31:08.000000+00:00"`},
		{"timestamp_ns", `"2017-11-16T22:31:08.123456789"`, `"2017-11-16T22:31:08.123456789"`},
		{"string", `"año"`, `"año"`},
		{"uuid", `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`, `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`},
		{"binary", `"AAH/"`, `"0001FF"`},
		{"fixed[3]", `"AAH/"`, `"0001FF"`},
	} {
		t.Run(c.kind, func(t *testing.T) {
			f := newFixture(t)
			base := f.create("1 id long")
			old := base.data(`[{"id": 1}]`)
			base = base.add(old)
			wide := base.evolve("1 id long", fmt.Sprintf("2 v %s %s", c.kind, c.shown))
			require.Equal(t, []string{"1 " + c.shown}, wide.rows(""))

			written := wide.replace(entries(old), wide.data(`[{"id": 1, "v": `+c.stored+`}, {"id": 2, "v": null}]`))
			require.Equal(t, []string{"1 " + c.shown, "2 null"}, written.rows(""))
			require.Equal(t, []string{"+ 2 null"}, f.diff(base, written))
		})
	}
}

func TestNullAndNaNEqualThemselvesAndNothingElse(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 x double", "2 s string", "3 t string")
	const same = `{"x": "NaN"}, {}, {"x": "-Inf", "s": ""}`
	old := base.data(`[` + same + `, {"x": 0}, {"x": 1, "s": ""}, {"x": 2, "s": "a", "t": "b"}]`)
	base = base.add(old)
	changed := base.replace(entries(old), base.data(`[{"x": -0.0}, {"x": 1}, {"x": 2, "s": "b", "t": "a"}, `+same+`]`))
	require.Equal(t, []string{
		`- 0.0 null null`, `- 1.0 "" null`, `- 2.0 "a" "b"`, `+ -0.0 null null`, `+ 1.0 null null`, `+ 2.0 "b" "a"`,
	}, f.diff(base, changed))
}

const (
	pointType = `{"type": "struct", "fields": [{"id": 5, "name": "x", "type": "int", "required": false},
		{"id": 6, "name": "y", "type": "int", "required": false}]}`
	listType = `{"type": "list", "element-id": 7, "element": "string", "element-required": false}`
	mapType  = `{"type": "map", "key-id": 8, "key": "string", "value-id": 9, "value": "int", "value-required": false}`
)

func (f *fixture) createNested() table {
	return f.create("1 id long", "2 at "+pointType, "3 tags "+listType, "4 counts "+mapType)
}

const nestedRow = `{"id": 1, "at": {"x": 1, "y": null}, "tags": ["a", null],
	"counts": [{"key": "b", "value": 2}, {"key": "a", "value": null}]}`
const nestedLine = `1 {"x":1,"y":null} ["a",null] {"keys":["a","b"],"values":[null,2]}`

func TestNestedValues(t *testing.T) {
	f := newFixture(t)
	empty := f.createNested()
	require.Equal(t, []string{nestedLine}, empty.add(empty.data(`[`+nestedRow+`]`)).rows(""))

	ab := `"counts": [{"key": "a", "value": 1}, {"key": "b", "value": 2}]`
	ba := `"counts": [{"key": "b", "value": 2}, {"key": "a", "value": 1}]`
	require.Empty(t, f.diff(empty.add(empty.data(`[{`+ab+`}]`)), empty.add(empty.data(`[{`+ba+`}]`))))

	distinct := []string{
		`"id": null`, `"at": {}`, `"at": {"x": 1}`, `"at": {"y": 1}`, `"tags": []`, `"tags": [null]`, `"tags": [""]`,
		`"tags": ["a", "b"]`, `"tags": ["b", "a"]`, `"tags": ["ab"]`, `"counts": []`, ab,
		`"counts": [{"key": "a", "value": 2}, {"key": "b", "value": 1}]`,
	}
	all := empty.add(empty.data(`[{` + strings.Join(distinct, `}, {`) + `}]`))
	d, err := f.reader().Delta(t.Context(), Query{To: all.meta})
	require.NoError(t, err)
	hashes := map[Hash]bool{}
	for _, row := range d.Came {
		hashes[row.Hash] = true
	}
	require.Len(t, hashes, len(distinct))
}

func TestAFieldOfAStructIsAKeyAFilterAndAnEqualityDelete(t *testing.T) {
	f := newFixture(t)
	base := f.createNested()
	base = base.add(base.data(`[{"id": 1, "at": {"x": 1}}, {"id": 2, "at": {"x": 2}}, {"id": 3}]`))
	require.Equal(t, []string{`3 null null null`}, base.rows("at.x IS NULL"))

	next := base.add(base.equalityDeletes(5, `[{"at": {"x": 2}}, {"at": {}}]`), base.data(`[{"id": 4, "at": {"x": 2}}]`))
	require.Equal(t, []string{`2 {"x":2,"y":null} null null -> 4 {"x":2,"y":null} null null`, `- 3 null null null`},
		f.diff(base, next, "at.x"))
}

func TestColumnsMatchByIDAfterPromotion(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 n int", "2 x float", "3 price decimal(5,2)", "4 day date", "5 gone string")
	old := base.data(`[{"n": 1, "x": 0.5, "price": "1.50", "day": "2025-05-19", "gone": "a"}, {"n": 2}]`)
	base = base.add(old)
	wide := base.evolve("3 cost decimal(20,2)", "1 n long", "2 x double", "4 day timestamp", "6 gone string")
	wide = wide.replace(entries(old),
		wide.data(`[{"n": 1, "x": 0.5, "cost": "1.50", "day": "2025-05-19T00:00:00"}, {"n": 5000000000}]`))

	require.Equal(t, []string{`- null 2 null null null`, `+ null 5000000000 null null null`}, f.diff(base, wide))
	require.Contains(t, f.diff(wide, base), `- 5000000000 null null null null`, "the older schema is widened")
}

func TestTwoBranchesGaveOneIDToDifferentColumns(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	shared := base.data(`[{"id": 7}, {"id": 8}]`)
	base = base.add(shared)
	with := func(column, row string) table {
		branch := base.evolve("1 id long", "2 "+column)
		return branch.add(branch.data(row))
	}
	tip := with("tip int", `[{"id": 1, "tip": 5}]`)
	tax := with("tax int", `[{"id": 1, "tax": 5}]`)
	require.Equal(t, []string{`- 7 null`, `1 null -> 1 5`}, f.diff(tip, tax.add(tax.vector(shared, 0)), "id"))
	require.Equal(t, []string{`1 5 -> 1 "5"`}, f.diff(tip, with("tip string", `[{"id": 1, "tip": "5"}]`), "id"))
}

func TestAnotherTableOfTheSameNameMatchesByName(t *testing.T) {
	f := newFixture(t)
	old, rebuilt := f.create("1 id int", "2 name string"), f.create("1 name string", "2 id long", "3 more int")
	old = old.add(old.data(`[{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]`))
	rebuilt = rebuilt.add(rebuilt.data(`[{"id": 1, "name": "a"}, {"id": 2, "name": "b", "more": 3}]`))
	require.Equal(t, []string{`"b" 2 null -> "b" 2 3`}, f.diff(old, rebuilt, "id"))
}

func TestAFileWithoutIDsIsReadByTheNameMapping(t *testing.T) {
	f := newFixture(t)
	base := f.createNested()
	base = base.add(base.dataWith(arrowFields(base.meta.Schema().Fields(), false), `[`+nestedRow+`]`))
	_, err := base.tryPreview("", 1)
	require.ErrorContains(t, err, "has no field ids: set the table property schema.name-mapping.default")
	_, err = base.set(iceberg.NameMappingProperty, "{").tryPreview("", 1)
	require.ErrorContains(t, err, "is not a name mapping")

	mapped := base.set(iceberg.NameMappingProperty, `[{"field-id": 1, "names": ["key", "id"]},
		{"field-id": 2, "names": ["at"], "fields": [{"field-id": 5, "names": ["x"]}, {"field-id": 6, "names": ["y"]}]},
		{"field-id": 3, "names": ["tags"]}, {"field-id": 4, "names": ["counts"]}]`)
	require.Equal(t, []string{nestedLine}, mapped.rows(""))
}

func TestAnIdentityPartitionValueNeedNotBeInTheFile(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long", "2 region string").partitionBy(2, "region")
	old := base.dataWith(arrowFields(base.meta.Schema().Fields()[:1], true), `[{"id": 1}]`, "east")
	base = base.add(old)
	require.Equal(t, []string{`1 "east"`}, base.rows("region = 'east'"))
	require.Empty(t, f.diff(base, base.replace(entries(old), base.data(`[{"id": 1, "region": "east"}]`, "east"))))
	require.Equal(t, []string{`"east"`}, base.evolve("2 region string").rows(""), "the file has none of the columns")
}

func TestNarrowIntegersAndOtherUnitsOfTime(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 n int", "2 ms timestamp", "3 ns timestamp", "4 clock time")
	fields := arrowFields(base.meta.Schema().Fields(), true)
	fields[0].Type, fields[3].Type = arrow.PrimitiveTypes.Int8, arrow.FixedWidthTypes.Time32ms
	fields[1].Type, fields[2].Type = arrow.FixedWidthTypes.Timestamp_ms, arrow.FixedWidthTypes.Timestamp_ns
	base = base.add(base.dataWith(fields, `[{"n": -3, "ms": 1, "ns": -1, "clock": 1500}]`))
	require.Equal(t, []string{`-3 "1970-01-01T00:00:00.001000" "1969-12-31T23:59:59.999999" "00:00:01.500000"`},
		base.rows(""))
}
