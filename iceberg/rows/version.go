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
	key     []*field
	// filter is nil for every row.
	filter *filter
	plan   *scan.Plan
}

// newVersion takes a nil table for one that does not exist. Such a version has no plan.
func newVersion(t *iceberg.Table, columns []*field, filterText string) (*version, error) {
	v := &version{table: t, columns: columns}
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

// columnMatcher finds the newer version's columns in the older version's files. Columns match by id, except where
// ids mean nothing: in another table of the same name, and where two branches each gave one id to a new column.
type columnMatcher struct {
	from, to columnHistory
	// differs is set if one file would read differently in the two versions.
	differs bool
}

// columnHistory lists, for each id, the field's name in every schema of a table that has the field.
type columnHistory struct {
	names   map[int][]string
	schemas int
}

func historyOf(t *iceberg.Table) columnHistory {
	h := columnHistory{map[int][]string{}, len(t.Schemas)}
	for _, schema := range t.Schemas {
		for _, c := range schema.Columns() {
			h.names[c.ID] = append(h.names[c.ID], c.Name)
		}
	}
	return h
}

func (h columnHistory) added(id int) bool {
	return len(h.names[id]) > 0 && len(h.names[id]) < h.schemas
}

// collides reports whether both versions added a field with this id, and never had one name for it.
func (m *columnMatcher) collides(id int) bool {
	isShared := func(name string) bool { return slices.Contains(m.to.names[id], name) }
	return m.from.added(id) && m.to.added(id) && !slices.ContainsFunc(m.from.names[id], isShared)
}

// match returns the fields that read columns from the older version, whose own fields are old. If the older version
// has the wider type, it widens the column.
func (m *columnMatcher) match(columns, old []*field, parent *field, sameIDs bool) []*field {
	matched := make([]*field, len(columns))
	for i, column := range columns {
		byID := sameIDs && !m.collides(column.id)
		at := slices.IndexFunc(old, func(f *field) bool {
			return byID && f.id == column.id || !byID && f.name == column.name
		})
		m.differs = m.differs || !byID
		if at < 0 {
			f := new(*column)
			f.parent, f.children = parent, m.match(column.children, nil, f, byID)
			if !byID {
				f.id = noID
			}
			matched[i] = f
			continue
		}
		matched[i] = m.matchField(column, old[at], parent, byID)
	}
	return matched
}

func (m *columnMatcher) matchField(column, old, parent *field, byID bool) *field {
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
	if !byID {
		f.initial = promote(old.initial, old.typ, column.typ)
	}
	f.children = m.match(column.children, old.children, f, byID)
	return f
}
