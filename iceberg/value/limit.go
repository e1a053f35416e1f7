package value

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Limit is a value that the bounds in a file's statistics can be compared with.
type Limit struct {
	of    Type
	value Value
}

// ParseLimit reads a JSON literal as a value of an Iceberg type.
func ParseLimit(typeName string, literal json.RawMessage) (Limit, error) {
	decoder := json.NewDecoder(bytes.NewReader(literal))
	decoder.UseNumber()
	var decoded any
	limit := Limit{of: TypeNamed(typeName)}
	if decoder.Decode(&decoded) == nil {
		if v, ok := limit.of.FromJSON(decoded); ok && v != nil {
			limit.value = v
			return limit, nil
		}
	}
	return limit, fmt.Errorf("%.60s is not a value of type %s", literal, typeName)
}

// Above reports whether l is greater than another limit of its type.
func (l Limit) Above(other Limit) bool { return Compare(l.value, other.value) > 0 }

// Place orders a stored bound against the limit, and spells it. Known is false if the bound tells nothing.
func (l Limit) Place(bound []byte) (order int, spelt any, known bool) {
	v := l.of.FromBytes(bound)
	if v == nil || IsNaN(v) {
		return 0, nil, false
	}
	return Compare(v, l.value), l.of.ToJSON(v), true
}
