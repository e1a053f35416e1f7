package iceberg

import "slices"

// NoColumn stands for the id of a column that a table does not have.
const NoColumn = -1

// Renumbering holds the ids that another version of a table has for some columns. Two branches that each add a column
// give both the same id, and a merge then gives one of them another.
type Renumbering map[int]int

// Of returns the other version's id for a column, or NoColumn if that version uses the id for something else.
func (r Renumbering) Of(id int) int {
	if other, renumbered := r[id]; renumbered {
		return other
	}
	return id
}

// RenumberingIn returns the ids that other, a version of the same table, has for t's columns, where they differ.
// Nothing records them: a table keeps its old schemas, so an id that never had one name in both is two columns.
func (t *Table) RenumberingIn(other *Table) Renumbering {
	if slices.EqualFunc(
		t.Schemas,
		other.Schemas,
		func(a, b *Schema) bool { return a.retired == b.retired && a.Equal(b) },
	) {
		return nil
	}
	own, others := columnHistoryOf(t), columnHistoryOf(other)
	renumbering := Renumbering{}
	for _, column := range t.Schema().flat {
		if own.agreesWith(others, column.ID) {
			continue
		}
		if others.names[column.ID] != nil {
			renumbering[column.ID] = NoColumn
		}
		// Ids rise, so of two columns that had the name the later wins.
		for id := range others.names {
			if !own.agreesWith(others, id) && own.sharesName(column.ID, others, id) {
				renumbering[column.ID] = max(id, renumbering[column.ID])
			}
		}
	}
	return renumbering
}

// columnHistory lists, for each id, the field's name in every schema of a table that has the field.
type columnHistory struct {
	names   map[int][]string
	schemas int
}

func columnHistoryOf(t *Table) columnHistory {
	h := columnHistory{names: map[int][]string{}}
	for _, schema := range t.Schemas {
		if schema.retired && schema.ID != t.CurrentSchemaID {
			continue
		}
		h.schemas++
		for _, f := range schema.flat {
			h.names[f.ID] = append(h.names[f.ID], f.Name)
		}
	}
	return h
}

func (h columnHistory) sharesName(id int, other columnHistory, otherID int) bool {
	return slices.ContainsFunc(h.names[id], func(name string) bool { return slices.Contains(other.names[otherID], name) })
}

// agreesWith reports whether an id is one column in both histories. A column that is in every schema was not added,
// so another name for it is a rename whose old schemas were removed.
func (h columnHistory) agreesWith(other columnHistory, id int) bool {
	own, others := len(h.names[id]), len(other.names[id])
	return own > 0 && others > 0 && (own == h.schemas || others == other.schemas || h.sharesName(id, other, id))
}
