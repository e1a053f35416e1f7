package iceberg

import (
	"encoding/json"
	"slices"
)

// NameMappingProperty holds the names by which engines find the columns of a file that has no field ids.
const NameMappingProperty = "schema.name-mapping.default"

type mappedField struct {
	ID     *int           `json:"field-id,omitempty"`
	Names  []string       `json:"names"`
	Fields []*mappedField `json:"fields,omitempty"`
}

// UpdateNameMapping does to a mapping what Java does when a schema evolves: an added or renamed column gets its new
// name, which no other column keeps. The result has one spelling, so that equal mappings compare equal.
// A mapping that does not parse is returned as it is.
func UpdateNameMapping(mapping string, from, to *Schema) string {
	var fields []*mappedField
	if json.Unmarshal([]byte(mapping), &fields) != nil {
		return mapping
	}
	updated, err := json.Marshal(updateMapped(fields, to.fields, from))
	if err != nil {
		return mapping
	}
	return string(updated)
}

func updateMapped(mapped []*mappedField, columns []*schemaField, from *Schema) []*mappedField {
	mapped = slices.DeleteFunc(mapped, func(m *mappedField) bool { return m == nil })
	for _, column := range columns {
		old := from.byID[column.ID]
		at := slices.IndexFunc(mapped, func(m *mappedField) bool { return m.id() == column.ID })
		if at < 0 && old != nil {
			// Whoever wrote the mapping left the column out.
			continue
		}
		if at < 0 {
			at, mapped = len(mapped), append(mapped, &mappedField{ID: &column.ID})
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
	slices.SortStableFunc(mapped, func(a, b *mappedField) int { return a.id() - b.id() })
	return mapped
}

func (m *mappedField) id() int {
	if m.ID == nil {
		return -1
	}
	return *m.ID
}
