package rows

import (
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec/fault"
)

// KeyProperty is the table property that names the columns of a table's key, separated by commas.
const KeyProperty = "icefork.merge.key"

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

// FollowKeyRenames keeps KeyProperty on the same columns when an edit renames them. An old name would otherwise name
// no column, or the next column to take it.
func FollowKeyRenames(before *iceberg.Table, edit *iceberg.TableEdit) error {
	property, schema := before.Properties[KeyProperty], edit.Schema()
	if strings.TrimSpace(property) == "" || edit.Properties[KeyProperty] != property || schema == nil ||
		schema == before.Schema() {
		return nil
	}
	ids, newNames := map[string]int{}, map[int]string{}
	for _, column := range before.Schema().Columns() {
		ids[column.Name] = column.ID
	}
	for _, column := range schema.Columns() {
		newNames[column.ID] = column.Name
	}
	old, _ := keyOf(before, nil)
	key := slices.Clone(old)
	for i, name := range old {
		id, existed := ids[name]
		if renamed, exists := newNames[id]; existed && exists {
			key[i] = renamed
		}
		if strings.Contains(key[i], ",") || key[i] != strings.TrimSpace(key[i]) {
			return fault.BadRequest.Errorf("cannot rename the key column %.200q to %.200q: the table property %s cannot "+
				"hold a comma or surrounding spaces", name, key[i], KeyProperty)
		}
	}
	if !slices.Equal(key, old) {
		edit.Properties[KeyProperty] = strings.Join(key, ",")
	}
	return nil
}
