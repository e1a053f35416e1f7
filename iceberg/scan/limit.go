package scan

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Limit is a value that the bounds in a file's statistics can be compared with.
type Limit struct {
	of    valueType
	value value
}

// ParseLimit reads a JSON literal as a value of an Iceberg type.
func ParseLimit(typeName string, literal json.RawMessage) (Limit, error) {
	decoder := json.NewDecoder(bytes.NewReader(literal))
	decoder.UseNumber()
	var decoded any
	limit := Limit{of: typeNamed(typeName)}
	if decoder.Decode(&decoded) == nil {
		if v, ok := limit.of.fromJSON(decoded); ok && v != nil {
			limit.value = v
			return limit, nil
		}
	}
	return limit, fmt.Errorf("%.60s is not a value of type %s", literal, typeName)
}

// Above reports whether l is greater than another limit of its type.
func (l Limit) Above(other Limit) bool { return compare(l.value, other.value) > 0 }

// Place orders a stored bound against the limit, and spells it. Known is false if the bound tells nothing.
func (l Limit) Place(bound []byte) (order int, spelt any, known bool) {
	v := l.of.fromBytes(bound)
	if v == nil || isNaN(v) {
		return 0, nil, false
	}
	return compare(v, l.value), l.of.toJSON(v), true
}
