package rows

import (
	"strings"

	"github.com/icefork/icefork/iceberg"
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
