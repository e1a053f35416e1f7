package scan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/icefork/icefork/iceberg/value"
)

// term is a column, or a transform of one.
type term struct {
	column    *column
	transform value.Transform
}

// parseTerm reads an operand. It returns nil for a valid one that statistics say
// nothing about: a constant, a function that is not a transform, a metadata column.
func (c columns) parseTerm(node any, textIsName bool) (*term, error) {
	if name, ok := node.(string); ok && textIsName {
		return c.termNamed(name)
	}
	if isLiteral(node) && !textIsName {
		_, err := parseLiterals(node, false)
		return nil, err
	}
	o, _ := node.(object)
	switch kindOf(o) {
	case "reference":
		return c.parseReference(o)
	case "transform":
		if name, _ := o["transform"].(string); name != "" {
			return c.parseTransformed(value.TransformNamed(name), o["term"], true)
		}
	case "apply":
		return c.parseApply(o)
	}
	return nil, fmt.Errorf("%s is not a reference, a transform or a function call", excerpt(node))
}

func (c columns) termNamed(name string) (*term, error) {
	found, err := c.named(name)
	if err != nil && isMetadataColumn(name) {
		return nil, nil
	}
	return termOf(found), err
}

// termOf is nil within a list or map, where a row has many values.
func termOf(c *column) *term {
	if c == nil || c.repeated {
		return nil
	}
	return &term{column: c}
}

func (c columns) parseReference(o object) (*term, error) {
	for _, member := range []string{"name", "term"} {
		if name, ok := o[member].(string); ok {
			return c.termNamed(name)
		}
	}
	number, _ := o["id"].(json.Number)
	id, err := strconv.Atoi(string(number))
	if err != nil {
		return nil, fmt.Errorf("the reference %s has neither a name nor an id", excerpt(o))
	}
	if c.byID[id] == nil {
		return nil, fmt.Errorf("schema %d has no field with id %d", c.schemaID, id)
	}
	return termOf(c.byID[id]), nil
}

func (c columns) parseTransformed(f value.Transform, source any, textIsName bool) (*term, error) {
	t, err := c.parseTerm(source, textIsName)
	if t == nil || !f.IsKnown() || !t.transform.IsIdentity() {
		return nil, err
	}
	if (f.Name == "bucket" || f.Name == "truncate") && f.Width == 0 {
		return nil, fmt.Errorf("%s needs a positive 32-bit width", f.Name)
	}
	if !f.Takes(t.column.Type) {
		return nil, fmt.Errorf("%s does not take %s, which is of type %s", f.Name, t.column.name, t.column.Family)
	}
	return &term{t.column, f}, nil
}

func (c columns) parseApply(o object) (*term, error) {
	arguments, ok := o["arguments"].([]any)
	if !ok || o["function"] == nil {
		return nil, fmt.Errorf("apply needs a function and a list of arguments, unlike %s", excerpt(o))
	}
	name, count := icebergFunction(o["function"]), 1
	switch name {
	case "identity", "year", "month", "day", "hour":
	case "bucket", "truncate":
		count = 2
	default:
		return nil, nil
	}
	if len(arguments) != count {
		return nil, fmt.Errorf("%s takes %d arguments, not %d", name, count, len(arguments))
	}
	f := value.TransformNamed(name)
	if count == 2 {
		if !isLiteral(arguments[0]) {
			return nil, fmt.Errorf("%s takes its width first, not %s", name, excerpt(arguments[0]))
		}
		width, err := parseLiterals(arguments[0], false)
		if err != nil {
			return nil, err
		}
		f.Width = value.TransformNamed(fmt.Sprintf("%s[%v]", name, width[0].json)).Width
	}
	return c.parseTransformed(f, arguments[count-1], false)
}

// icebergFunction returns the name of a function of Iceberg's own, or "". A bare
// name can be no other, since every function in a lake has a namespace.
func icebergFunction(reference any) string {
	const catalog = "iceberg_functions"
	if o, ok := reference.(object); ok && (o["catalog"] == nil || o["catalog"] == catalog) {
		reference = o["identifier"]
	}
	if parts, ok := reference.([]any); ok && (len(parts) == 1 || len(parts) == 2 && parts[0] == catalog) {
		reference = parts[len(parts)-1]
	}
	name, _ := reference.(string)
	return name
}

// test returns a predicate that takes no value, or its result if the schema gives that.
func (t *term) test(op string) filter {
	switch {
	case t.column.neverNull && (op == opIsNull || op == opNotNull):
		return constant(op == opNotNull)
	case !t.column.IsFloating() && op == opIsNaN:
		return never
	}
	return predicate{op: op, field: t.column.field, transform: t.transform}
}

func (t *term) bind(op string, literals []literal) (filter, error) {
	result := t.transform.ResultType(t.column.Type)
	fits := result.IsOrdered()
	switch op {
	case opIsNull, opNotNull:
		return t.test(op), nil
	case opIsNaN, opNotNaN:
		fits = result.IsFloating()
		if fits {
			return t.test(op), nil
		}
	case opStartsWith, opNotStartsWith:
		fits = result.Family == "string"
	case opEqual:
		op = opIn
	case opNotEqual:
		op = opNotIn
	}
	if !fits {
		return nil, fmt.Errorf("it does not apply to %s, which is of type %s", t.column.name, result.Family)
	}
	values := make([]value.Value, len(literals))
	for i, l := range literals {
		var ok bool
		if values[i], ok = l.as(result); !ok {
			return nil, fmt.Errorf("%s cannot be compared with %s: it is not a valid %s",
				excerpt(l.json), t.column.name, result.Family)
		}
	}
	switch {
	case len(values) == 0:
		return constant(op == opNotIn), nil
	case slices.Contains(values, nil):
		return always, nil
	}
	slices.SortFunc(values, value.Compare)
	return predicate{op, t.column.field, t.transform, values}, nil
}
