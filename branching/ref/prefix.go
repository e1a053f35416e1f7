package ref

import (
	"encoding/base64"
	"errors"
	"strings"
)

// prefixMark starts every prefix. No fixed segment of a route starts with it.
const prefixMark = "r-"

// Prefix is r as the prefix of Iceberg REST routes: one path segment of
// [A-Za-z0-9_-], the only form that every client leaves alone. Engines keep it
// for as long as they run, so the encoding must not change.
func (r Ref) Prefix() string {
	r.Name = Name(r.Name.Key())
	return prefixMark + base64.RawURLEncoding.EncodeToString([]byte(r.String()))
}

// FromPrefix undoes Prefix. The name comes back as its Key.
func FromPrefix(prefix string) (Ref, error) {
	if text, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(prefix, prefixMark)); err == nil {
		if r, err := parse(string(text)); err == nil && r.Prefix() == prefix {
			return r, nil
		}
	}
	return Ref{}, invalid("prefix", prefix, errors.New("use the one that GET /v1/config?warehouse=<ref> answers with"))
}
