package value

import (
	"bytes"
	"encoding/json"
)

// ParseLiteral reads JSON as a value of the type, which is never nil.
func (t Type) ParseLiteral(literal json.RawMessage) (v Value, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(literal))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return nil, false
	}
	v, ok = t.FromJSON(decoded)
	return v, ok && v != nil
}
