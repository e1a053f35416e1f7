package scan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/value"
)

type column struct {
	field
	name string
	// shortName leaves out the element or value that is a struct: points.x for points.element.x.
	shortName string
	neverNull bool
	// repeated is set within a list or map.
	repeated bool
}

// columns finds the fields of a schema as a request names them.
type columns struct {
	schemaID   int
	ignoreCase bool
	byID       map[int]*column
	// byName holds nil for a name that is ambiguous.
	byName map[string]*column
}

func columnsOf(schema *iceberg.Schema, ignoreCase bool) columns {
	c := columns{schema.ID, ignoreCase, map[int]*column{}, map[string]*column{}}
	var ordered []*column
	for _, source := range schema.Columns() {
		added := &column{
			field: field{source.ID, value.TypeNamed(source.Type)}, name: source.Name, shortName: source.Name,
			neverNull: source.Required,
		}
		if parent := c.byID[source.ParentID]; parent != nil {
			ownName := source.Name[len(parent.name):]
			added.shortName = parent.shortName + ownName
			if parent.Family != "struct" && added.Family == "struct" && ownName != ".key" {
				added.shortName = parent.shortName
			}
			added.neverNull = added.neverNull && parent.neverNull
			added.repeated = parent.repeated || parent.Family != "struct"
		}
		c.byID[source.ID], ordered = added, append(ordered, added)
		if _, taken := c.byName[c.key(added.name)]; taken {
			added = nil
		}
		c.byName[c.key(source.Name)] = added
	}
	for _, column := range ordered {
		if _, taken := c.byName[c.key(column.shortName)]; !taken {
			c.byName[c.key(column.shortName)] = column
		}
	}
	return c
}

func (c columns) key(name string) string {
	if c.ignoreCase {
		return strings.ToLower(name)
	}
	return name
}

func (c columns) named(name string) (*column, error) {
	found, exists := c.byName[c.key(name)]
	switch {
	case !exists:
		return nil, fmt.Errorf("Cannot find field '%.200s' in schema %d", name, c.schemaID)
	case found == nil:
		return nil, fmt.Errorf("more than one field is named '%.200s' when letter case is ignored", name)
	}
	return found, nil
}

// isMetadataColumn reports whether a name is one that readers add to every table. Spark selects those.
func isMetadataColumn(name string) bool {
	top, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{
		"_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number",
		"_change_type", "_change_ordinal", "_commit_snapshot_id",
	}, top)
}

// latestTypes returns the widest type of each column that the table has or had. Files of every age can be read with it.
func latestTypes(t *iceberg.Table) map[int]value.Type {
	types := map[int]value.Type{}
	schemas := slices.SortedFunc(slices.Values(t.Schemas), func(a, b *iceberg.Schema) int { return b.ID - a.ID })
	for _, schema := range slices.Insert(schemas, 0, t.Schema()) {
		for _, c := range schema.Columns() {
			if _, known := types[c.ID]; !known {
				types[c.ID] = value.TypeNamed(c.Type)
			}
		}
	}
	return types
}
