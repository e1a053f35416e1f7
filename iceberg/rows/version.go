package rows

import (
	"encoding/json"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec/fault"
)

// version is one version of a table, with the columns and rows to read from it.
type version struct {
	table   *iceberg.Table
	columns []*field
	// compared are the fields that a row's hash covers: all columns, unless only some matter.
	compared, key []*field
	// filter is nil for every row.
	filter *filter
	plan   *scan.Plan
}

// newVersion takes a nil table for one that does not exist. Such a version has no plan.
func newVersion(t *iceberg.Table, columns []*field, filterText string) (*version, error) {
	v := &version{table: t, columns: columns, compared: columns}
	var err error
	if v.filter, err = parseFilter(filterText, columns); err != nil {
		return nil, fault.BadRequest.Errorf("filter: %w", err)
	}
	if t == nil {
		return v, nil
	}
	expression, err := json.Marshal(v.filter.expression(t.Schema()))
	if err != nil {
		return nil, err
	}
	v.plan, err = scan.New(t, "", scan.Request{Filter: expression})
	return v, err
}

func (v *version) setKey(names []string) error {
	v.key = nil
	for _, name := range names {
		f, err := fieldNamed(v.columns, name)
		if err != nil {
			return err
		}
		if slices.Contains(v.key, f) {
			return fault.BadRequest.Errorf("the column %.200q is named twice", name)
		}
		v.key = append(v.key, f)
	}
	return nil
}

// keyColumns names the key for scan.Bounds.
func (v *version) keyColumns() []scan.Column {
	columns := make([]scan.Column, len(v.key))
	for i, f := range v.key {
		columns[i] = scan.Column{ID: f.id, Type: f.typ}
	}
	return columns
}

// columnMatcher finds the columns of one version of a table in another's files.
type columnMatcher struct {
	// byName is set for another table of the same name, whose ids mean nothing.
	byName bool
	ids    iceberg.Renumbering
	// differs is set if one file would read differently in the two versions.
	differs bool
}

func newColumnMatcher(of, in *iceberg.Table) *columnMatcher {
	if of.UUID != in.UUID {
		return &columnMatcher{byName: true, differs: true}
	}
	ids := of.RenumberingIn(in)
	return &columnMatcher{ids: ids, differs: len(ids) > 0}
}

// match returns the fields that read columns from the other version, whose own fields are old. If the other version
// has the wider type, it widens the column.
func (m *columnMatcher) match(columns, old []*field, parent *field) []*field {
	matched := make([]*field, len(columns))
	for i, column := range columns {
		id := m.ids.Of(column.id)
		if m.byName {
			id = noID
		}
		at := slices.IndexFunc(old, func(f *field) bool { return f.id == id || m.byName && f.name == column.name })
		if at >= 0 {
			matched[i] = m.matchField(column, old[at], parent)
			continue
		}
		f := new(*column)
		f.id, f.parent, f.children = id, parent, m.match(column.children, nil, f)
		matched[i] = f
	}
	return matched
}

func (m *columnMatcher) matchField(column, old, parent *field) *field {
	if promotes(column.typ, old.typ) {
		column.initial = promote(column.initial, column.typ, old.typ)
		column.typ, column.typeName = old.typ, old.typeName
	}
	f := new(*column)
	f.id, f.parent = old.id, parent
	if !promotes(old.typ, column.typ) {
		// Values of unrelated types keep their own type, and never compare equal.
		m.differs = true
		f.typ, f.typeName, f.initial, f.children = old.typ, old.typeName, old.initial, old.children
		f.seed++
		return f
	}
	if m.byName || old.id != column.id {
		f.initial = promote(old.initial, old.typ, column.typ)
	}
	f.children = m.match(column.children, old.children, f)
	return f
}
