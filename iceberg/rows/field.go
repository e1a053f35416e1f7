package rows

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// KeyProperty is the table property that names the columns of a table's key, separated by commas.
const KeyProperty = "icefork.merge.key"

// noID is the id of a field that no file holds.
const noID = iceberg.NoColumn

// field says how to read a column, or a part of one, from any file.
type field struct {
	name, typeName string
	id             int
	// path is the full dotted name.
	path string
	typ  value.Type
	// initial is the value in files that lack the field.
	initial  value.Value
	seed     uint64
	parent   *field
	children []*field
}

func newFields(source []iceberg.Field, parent *field, seed uint64) []*field {
	fields := make([]*field, len(source))
	for i, s := range source {
		f := &field{
			name: s.OwnName, typeName: s.Type, id: s.ID, path: s.Name, typ: value.TypeNamed(s.Type),
			seed: hashWord(uint64(s.ID), seed).lo, parent: parent,
		}
		decoder := json.NewDecoder(strings.NewReader(s.InitialDefault))
		decoder.UseNumber()
		var literal any
		if decoder.Decode(&literal) == nil {
			f.initial, _ = f.typ.FromJSON(literal) // the schema has checked its defaults
		}
		f.children = newFields(s.Fields, f, seed)
		fields[i] = f
	}
	return fields
}

func (f *field) root() *field {
	if f.parent == nil {
		return f
	}
	return f.parent.root()
}

// findField searches the fields that have one value in each row, and so not within lists and maps.
func findField(fields []*field, matches func(*field) bool) *field {
	for _, f := range fields {
		if matches(f) {
			return f
		}
		if f.typ.Family != "struct" {
			continue
		}
		if found := findField(f.children, matches); found != nil {
			return found
		}
	}
	return nil
}

func fieldNamed(fields []*field, path string) (*field, error) {
	if f := findField(fields, func(f *field) bool { return f.path == path }); f != nil {
		return f, nil
	}
	var names []string
	for _, f := range fields {
		names = append(names, f.name)
	}
	return nil, fault.BadRequest.Errorf("the table has no column %.200q; it has %.400s", path, strings.Join(names, ", "))
}

// fieldWithID finds a field in the newest schema that has it, since deletes by a dropped column still apply.
func fieldWithID(t *iceberg.Table, id int, seed uint64) *field {
	for _, schema := range slices.Backward(append(slices.Clone(t.Schemas), t.Schema())) {
		if f := findField(newFields(schema.Fields(), nil, seed), func(f *field) bool { return f.id == id }); f != nil {
			return f
		}
	}
	return nil
}

func columnsOf(fields []*field) []spec.RowColumn {
	columns := make([]spec.RowColumn, len(fields))
	for i, f := range fields {
		columns[i] = spec.RowColumn{Name: f.name, Type: f.typeName, Fields: columnsOf(f.children)}
	}
	return columns
}

// keyOf returns the names of a table's key columns, and where they come from.
func keyOf(t *iceberg.Table, requested []string) (names []string, origin string) {
	origin = "key"
	if len(requested) == 0 {
		property := strings.TrimSpace(t.Properties[KeyProperty])
		if property == "" {
			return t.Schema().IdentifierNames(), "identifier fields"
		}
		requested, origin = strings.Split(property, ","), "table property "+KeyProperty
	}
	for _, name := range requested {
		names = append(names, strings.TrimSpace(name))
	}
	return names, origin
}

// promotes reports whether the format lets a column change from one type to the other.
func promotes(from, to value.Type) bool {
	switch from.Family {
	case "int":
		return to.IsInteger()
	case "float":
		return to.IsFloating()
	case "decimal":
		return to.Family == "decimal" && from.Scale == to.Scale && from.Size <= to.Size
	case "date":
		return to.Family == "date" || to.Family == "timestamp" || to.Family == "timestamp_ns"
	}
	return from == to || from.Family == "unknown"
}

const secondsPerDay = 24 * 60 * 60

// promote converts a value to a wider type. Only a date changes its form.
func promote(v value.Value, from, to value.Type) value.Value {
	if days, ok := v.(int64); ok && from.Family == "date" && to.IsTimestamp() {
		return days * secondsPerDay * to.TicksPerSecond()
	}
	return v
}
