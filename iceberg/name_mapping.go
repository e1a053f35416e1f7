package iceberg

import (
	"encoding/json"
	"slices"

	"github.com/icefork/icefork/spec/fault"
)

// NameMappingProperty holds the names by which engines find the columns of a file that has no field ids.
const NameMappingProperty = "schema.name-mapping.default"

// MappedField gives the id of the column that a file calls by one of the names.
type MappedField struct {
	ID     *int           `json:"field-id,omitempty"`
	Names  []string       `json:"names"`
	Fields []*MappedField `json:"fields,omitempty"`
}

// NameMapping returns the table's name mapping, or nil if it has none.
func (t *Table) NameMapping() ([]*MappedField, error) {
	text := t.Properties[NameMappingProperty]
	if text == "" {
		return nil, nil
	}
	var fields []*MappedField
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return nil, fault.BadRequest.Errorf("the table property %s is not a name mapping: %w", NameMappingProperty, err)
	}
	return fields, nil
}

// UpdateNameMapping does to a mapping what Java does when a schema evolves: an added or renamed column gets its new
// name, which no other column keeps. The result has one spelling, so that equal mappings compare equal.
// A mapping that does not parse is returned as it is.
func UpdateNameMapping(mapping string, from, to *Schema) string {
	var fields []*MappedField
	if json.Unmarshal([]byte(mapping), &fields) != nil {
		return mapping
	}
	updated, err := json.Marshal(updateMapped(fields, to.fields, from))
	if err != nil {
		return mapping
	}
	return string(updated)
}

func updateMapped(mapped []*MappedField, columns []*schemaField, from *Schema) []*MappedField {
	mapped = slices.DeleteFunc(mapped, func(m *MappedField) bool { return m == nil })
	for _, column := range columns {
		old := from.byID[column.ID]
		at := slices.IndexFunc(mapped, func(m *MappedField) bool { return m.id() == column.ID })
		if at < 0 && old != nil {
			// Whoever wrote the mapping left the column out.
			continue
		}
		if at < 0 {
			at, mapped = len(mapped), append(mapped, &MappedField{ID: &column.ID})
		}
		if old == nil || old.ownName != column.ownName {
			for _, other := range mapped {
				other.Names = slices.DeleteFunc(other.Names, func(name string) bool { return name == column.ownName })
			}
			mapped[at].Names = append(mapped[at].Names, column.ownName)
		}
		mapped[at].Fields = updateMapped(mapped[at].Fields, column.children, from)
	}
	for _, m := range mapped {
		m.Names = append([]string{}, m.Names...)
		slices.Sort(m.Names)
	}
	// Readers go by name and id, so the order is free.
	slices.SortStableFunc(mapped, func(a, b *MappedField) int { return a.id() - b.id() })
	return mapped
}

func (m *MappedField) id() int {
	if m.ID == nil {
		return -1
	}
	return *m.ID
}
