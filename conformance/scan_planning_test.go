//go:build conformance

package conformance

import (
	"encoding/json"
	"fmt"

	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// plannedType is a type with its transforms and three values, in order.
type plannedType struct{ name, transforms, values string }

var plannedTypes = []plannedType{
	{"boolean", "identity", `false, true, true`},
	{"int", "identity bucket[4] truncate[10]", `-11, 0, 10`},
	{"long", "identity bucket[4] truncate[10]", `-5000000000, -1, 9007199254740993`},
	{"float", "identity void", `-1.1, 0, 1.1`},
	{"double", "identity void", `-1.1, 0, 1e300`},
	{"decimal(9, 2)", "identity bucket[4] truncate[50]", `"-1.25", "0.00", "14.20"`},
	{"date", "identity bucket[4] year month day", `"1969-12-31", "1970-01-01", "2025-05-19"`},
	{"time", "identity bucket[4]", `"00:00:00", "06:11:33.000001", "23:59:59"`},
	{"timestamp", "identity bucket[4] month hour",
		`"1969-12-31T23:59:59.5", "1970-01-01T00:00:00", "2025-05-19T06:11:33"`},
	{"timestamptz", "identity year day", `"1969-12-31T23:59:59.5Z", "1970-01-01T00:00:00Z", "2025-05-19T06:11:33Z"`},
	{"string", "identity bucket[4] truncate[3]", `"a/b c", "größe", "größer als sechzehn Zeichen"`},
	{"uuid", "identity bucket[4]", `"00000000-0000-0000-0000-000000000001", "7fffffff-0000-0000-0000-000000000000", ` +
		`"f79c3e09-677c-4bbd-a479-3f349cb785e7"`},
	{"binary", "identity bucket[4] truncate[1]", `"AP8=", "fwA=", "/wA="`},
	{"fixed[2]", "identity bucket[4]", `"AP8=", "fwA=", "/wA="`},
}

func TestIcebergGoReadsTheSameRowsWhoeverPlans(t *testing.T) {
	s := newSalesLake(t)
	for i, typed := range plannedTypes {
		for j, transform := range strings.Fields(typed.transforms) {
			t.Run(typed.name+" "+transform, func(t *testing.T) {
				loaded, literals := typed.create(t, s, table.Identifier{"sales", fmt.Sprint("t", i, "_", j)}, transform)
				for _, filter := range filtersOn(literals) {
					read := func(mode table.ScanPlanningMode) ([]string, error) {
						return typed.read(t, loaded.Scan(table.WithRowFilter(filter), table.WithScanPlanningMode(mode),
							table.WithCaseSensitive(false), table.WithSelectedFields("id")))
					}
					local, err := read(table.ScanPlanningLocal)
					if err != nil {
						require.ErrorContains(t, err, "not implemented")
						continue
					}
					remote, err := read(table.ScanPlanningRemote)
					require.NoError(t, err, "%s", filter)
					require.Equal(t, local, remote, "%s", filter)
				}
			})
		}
	}
}

func TestIcebergGoReadsTheSameRowsOfAnEvolvedTableWhoeverPlans(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		s := newSalesLake(t, byTens(version)...)
		appendOrders(t, s, etl, 2, 3, 12)
		first := loadOrders(t, s, etl).CurrentSnapshot().SnapshotID
		deleteOrder(t, s, etl, 2)
		change := func(edit func(*table.Transaction) error) *table.Table {
			tx := loadOrders(t, s, etl).NewTransaction()
			require.NoError(t, edit(tx))
			changed, err := tx.Commit(t.Context())
			require.NoError(t, err)
			return changed
		}
		change(func(tx *table.Transaction) error {
			return tx.UpdateSpec(true).RemoveField("tens").AddIdentity("id").Commit()
		})
		appendOrders(t, s, etl, 4, 13)
		change(func(tx *table.Transaction) error { return tx.UpdateSpec(true).RemoveField("id").Commit() })
		loaded := change(func(tx *table.Transaction) error {
			return tx.UpdateSchema(true, false).RenameColumn([]string{"id"}, "key").Commit()
		})

		for _, mode := range []table.ScanPlanningMode{table.ScanPlanningLocal, table.ScanPlanningRemote} {
			below13 := func(name string, options ...table.ScanOption) []int64 {
				filter := table.WithRowFilter(iceberg.LessThan(iceberg.Reference(name), int64(13)))
				return column(t, loaded.Scan(append(options, filter, table.WithScanPlanningMode(mode))...), name)
			}
			require.Equal(t, []int64{1, 3, 4, 12}, below13("key"), mode)
			require.Equal(t, []int64{1, 2, 3, 12}, below13("id", table.WithSnapshotID(first)), mode)
		}
	}
}

// read returns a scan's ids. For decimals it returns the files, because iceberg-go's test for null panics on them.
func (p plannedType) read(t *testing.T, scan *table.Scan) (found []string, _ error) {
	if strings.HasPrefix(p.name, "decimal") {
		tasks, err := scan.PlanFiles(t.Context())
		for _, task := range tasks {
			found = append(found, task.File.FilePath())
		}
		return slices.Sorted(slices.Values(found)), err
	}
	data, err := scan.ToArrowTable(t.Context())
	if err != nil {
		return nil, err
	}
	defer data.Release()
	for _, chunk := range data.Column(0).Data().Chunks() {
		for row := range chunk.Len() {
			found = append(found, chunk.ValueStr(row))
		}
	}
	return slices.Sorted(slices.Values(found)), nil
}

// create returns a table whose column v has each value and null, each in a file of its own, and the values.
func (p plannedType) create(
	t *testing.T, s *server, name table.Identifier, transform string,
) (*table.Table, []iceberg.Literal) {
	var schema iceberg.Schema
	require.NoError(t, schema.UnmarshalJSON(fmt.Appendf(nil, `{"type": "struct", "fields": [
		{"id": 1, "name": "id", "type": "long", "required": false},
		{"id": 2, "name": "v", "type": %q, "required": false}]}`, p.name)))
	parsed, err := iceberg.ParseTransform(transform)
	require.NoError(t, err)
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{
		SourceIDs: []int{2}, FieldID: 1000, Name: "p", Transform: parsed,
	})
	loaded, err := s.catalog(t, "main").CreateTable(t.Context(), name, &schema, catalog.WithPartitionSpec(&spec))
	require.NoError(t, err)
	arrowSchema, err := table.SchemaToArrowSchema(&schema, nil, false, false)
	require.NoError(t, err)

	values, kind := strings.Split(p.values, ", "), schema.Field(1).Type
	var literals []iceberg.Literal
	for _, text := range values {
		literals = append(literals, literalOf(t, text, kind))
	}
	// iceberg-go refuses a plan with a partition of NaN.
	if p.name == "float" || p.name == "double" {
		values = append(values, map[string]string{"identity": "-0.0", "void": `"NaN"`}[transform])
	}
	for id, text := range append(values, "null") {
		row := fmt.Sprintf(`[{"id": %d, "v": %s}]`, id, text)
		data, err := array.TableFromJSON(memory.DefaultAllocator, arrowSchema, []string{row})
		require.NoError(t, err)
		loaded, err = loaded.AppendTable(t.Context(), data, 1, nil)
		require.NoError(t, err)
		data.Release()
	}
	return loaded, literals
}

func literalOf(t *testing.T, text string, kind iceberg.Type) iceberg.Literal {
	var literal iceberg.Literal = iceberg.StringLiteral(strings.Trim(text, `"`))
	switch kind.(type) {
	case iceberg.BinaryType, iceberg.FixedType:
		var data []byte
		require.NoError(t, json.Unmarshal([]byte(text), &data))
		literal = iceberg.BinaryLiteral(data)
	}
	literal, err := literal.To(kind)
	require.NoError(t, err)
	return literal
}

// filtersOn returns each test of the column, and its negation.
func filtersOn(literals []iceberg.Literal) (filters []iceberg.BooleanExpression) {
	v := iceberg.Reference("V")
	tests := []iceberg.BooleanExpression{
		iceberg.IsNull(v), iceberg.SetPredicate(iceberg.OpIn, v, []iceberg.Literal{literals[0], literals[2]}),
	}
	for _, literal := range literals {
		for _, op := range []iceberg.Operation{iceberg.OpEQ, iceberg.OpLT, iceberg.OpGT} {
			tests = append(tests, iceberg.LiteralPredicate(op, v, literal))
		}
	}
	switch literals[0].Type().(type) {
	case iceberg.StringType:
		tests = append(tests, iceberg.StartsWith(v, "gr"), iceberg.StartsWith(v, "größer"))
	case iceberg.Float32Type, iceberg.Float64Type:
		tests = append(tests, iceberg.IsNaN(v))
	}
	for _, test := range tests {
		filters = append(filters, test, iceberg.NewNot(test))
	}
	return filters
}
