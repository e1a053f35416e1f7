package scan

import (
	"fmt"
	"strings"

	"github.com/icefork/icefork/iceberg/value"
)

// literal is a constant as the client wrote it. Its declared type may be zero.
type literal struct {
	json     any
	declared value.Type
}

func isLiteral(node any) bool {
	o, isObject := node.(object)
	return !isObject || kindOf(o) == "literal"
}

// parseLiterals reads one literal, or the set of an in or not-in.
func parseLiterals(node any, set bool) ([]literal, error) {
	nodes, dataType := []any{node}, any(nil)
	if set {
		if o, _ := node.(object); kindOf(o) == "literals" {
			node, dataType = o["values"], o["data-type"]
		}
		var ok bool
		if nodes, ok = node.([]any); !ok {
			return nil, fmt.Errorf("values is a list, not %s", excerpt(node))
		}
	}
	literals := make([]literal, len(nodes))
	for i, node := range nodes {
		var err error
		if o, _ := node.(object); kindOf(o) == "literal" {
			literals[i], err = newLiteral(o["value"], o["data-type"])
		} else {
			literals[i], err = newLiteral(node, dataType)
		}
		if err != nil {
			return nil, err
		}
	}
	return literals, nil
}

func newLiteral(node, dataType any) (literal, error) {
	l := literal{json: node}
	switch node.(type) {
	case nil, object, []any:
		return l, fmt.Errorf("a literal is a boolean, a number or a string, not %s", excerpt(node))
	}
	if dataType == nil {
		return l, nil
	}
	name, _ := dataType.(string)
	l.declared = value.TypeNamed(strings.ToLower(name))
	if _, ok := l.declared.FromJSON(node); !ok {
		return l, fmt.Errorf("%s is not a literal of data-type %s", excerpt(node), excerpt(dataType))
	}
	return l, nil
}

// as returns the literal as a value of type t. That is nil if t has no such value.
func (l literal) as(t value.Type) (v value.Value, ok bool) {
	d := l.declared
	switch {
	case d.IsFloating() && t.IsFloating():
		return d.FromJSON(l.json)
	case d.IsCalendar() && t.IsCalendar():
		// A number would count in the declared type's units.
		if v, _ = d.FromJSON(l.json); v == nil || d.Family == t.Family {
			return v, true
		}
		return t.FromJSON(d.ToJSON(v))
	case d.Family == "", d.Family == t.Family, d.Family == "string", d.IsBinary() && t.IsBinary(),
		d.IsNumber() && t.IsNumber(), d.IsInteger() && (t.IsCalendar() || t.Family == "time"):
		return t.FromJSON(l.json)
	}
	return nil, false
}
