package rows

import (
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/value"
)

// filter is a condition on rows. The nil filter holds for every row.
type filter struct {
	// op is named as in Iceberg's REST protocol.
	op string
	// left and right are the operands of "and" and "or". The other operators test a column.
	left, right *filter
	column      *datafile.Field
	values      []value.Value
}

// expression returns the filter as scan planning takes it. A test of a column that the schema lacks skips no file.
func (f *filter) expression(schema *iceberg.Schema) any {
	if f == nil {
		return true
	}
	if f.column == nil {
		return map[string]any{"type": f.op, "left": f.left.expression(schema), "right": f.right.expression(schema)}
	}
	isColumn := func(c iceberg.Column) bool { return c.ID == f.column.ID && value.TypeNamed(c.Type) == f.column.Type }
	if !slices.ContainsFunc(schema.Columns(), isColumn) {
		return true
	}
	test := map[string]any{"type": f.op, "term": map[string]any{"type": "reference", "id": f.column.ID}}
	var literals []any
	for _, v := range f.values {
		literals = append(literals, f.column.Type.ToJSON(v))
	}
	switch {
	case f.op == "in" || f.op == "not-in":
		test["values"] = literals
	case len(literals) > 0:
		test["value"] = literals[0]
	}
	return test
}

// matcher returns the filter as a test of the rows of a batch.
func (f *filter) matcher(b *datafile.Batch) (func(row int) bool, error) {
	if f == nil {
		return func(int) bool { return true }, nil
	}
	if f.column != nil {
		v, err := b.Vector(f.column)
		return func(row int) bool { return f.holdsFor(v.Value(row)) }, err
	}
	left, err := f.left.matcher(b)
	if err != nil {
		return nil, err
	}
	right, err := f.right.matcher(b)
	if err != nil {
		return nil, err
	}
	if f.op == "and" {
		return func(row int) bool { return left(row) && right(row) }, nil
	}
	return func(row int) bool { return left(row) || right(row) }, nil
}

// holdsFor follows SQL for null, which passes no comparison. NaN is unequal to every number, and has no order.
func (f *filter) holdsFor(v value.Value) bool {
	switch {
	case f.op == "is-null":
		return v == nil
	case f.op == "not-null" || v == nil:
		return v != nil
	case value.IsNaN(v):
		return f.op == "not-in"
	case f.op == "in" || f.op == "not-in":
		found := slices.ContainsFunc(f.values, func(other value.Value) bool { return value.Compare(v, other) == 0 })
		return found == (f.op == "in")
	}
	order := value.Compare(v, f.values[0])
	switch f.op {
	case "lt":
		return order < 0
	case "lt-eq":
		return order <= 0
	case "gt":
		return order > 0
	}
	return order >= 0
}
