package scan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxFilterBytes = 1 << 20
	// Engines write a long OR as a chain, one level for each term.
	maxFilterDepth = 2000
)

type object = map[string]any

// parseFilter reads a predicate in either JSON form, and binds it to the columns. No text means every row.
func parseFilter(text []byte, columns columns, negated bool) (filter, error) {
	if len(text) == 0 {
		return constant(!negated), nil
	}
	if len(text) > maxFilterBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxFilterBytes>>20)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var node any
	if err := decoder.Decode(&node); err != nil {
		return nil, err
	}
	return columns.parseNode(node, negated, 1)
}

// parseNode moves each negation down to the predicates.
func (c columns) parseNode(node any, negated bool, depth int) (filter, error) {
	if depth > maxFilterDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxFilterDepth)
	}
	if flag, ok := node.(bool); ok {
		return constant(flag != negated), nil
	}
	o, _ := node.(object)
	kind := kindOf(o)
	switch kind {
	case "":
		return nil, fmt.Errorf("a predicate is true, false or an object with a type, not %s", excerpt(node))
	case "true", "false":
		return constant((kind == "true") != negated), nil
	case "literal":
		return c.parseNode(o["value"], negated, depth+1)
	case "not":
		if o["child"] == nil {
			return nil, errors.New("not has no child")
		}
		return c.parseNode(o["child"], !negated, depth+1)
	case "and", "or":
		if o["left"] == nil || o["right"] == nil {
			return nil, fmt.Errorf("%s needs left and right", kind)
		}
		left, err := c.parseNode(o["left"], negated, depth+1)
		if err != nil {
			return nil, err
		}
		right, err := c.parseNode(o["right"], negated, depth+1)
		if err != nil {
			return nil, err
		}
		return join((kind == "and") != negated, left, right), nil
	}
	if opposite(kind) == "" {
		return nil, fmt.Errorf("%.40q is not a type of predicate", kind)
	}
	result, err := c.parsePredicate(kind, o, negated)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kind, err)
	}
	return result, nil
}

func kindOf(o object) string {
	kind, _ := o["type"].(string)
	return strings.ToLower(kind)
}

func excerpt(node any) string {
	text, _ := json.Marshal(node) // it was decoded from JSON
	return fmt.Sprintf("%.80s", text)
}

// partner returns the operator that is paired with op, or "".
func partner(op string, pairs ...string) string {
	if i := slices.Index(pairs, op); i >= 0 {
		return pairs[i^1]
	}
	return ""
}

func opposite(op string) string {
	return partner(op, opIsNull, opNotNull, opIsNaN, opNotNaN, opLess, opAtLeast, opGreater, opAtMost,
		opEqual, opNotEqual, opIn, opNotIn, opStartsWith, opNotStartsWith)
}

// mirrored returns the operator that holds with the operands swapped, or "".
func mirrored(op string) string {
	return partner(op, opLess, opGreater, opAtMost, opAtLeast, opEqual, opEqual, opNotEqual, opNotEqual)
}

// operandNames returns the members that hold a predicate's operands. A test has no second.
func operandNames(op string, termForm bool) (first, second string) {
	switch op {
	case opIsNull, opNotNull, opIsNaN, opNotNaN:
		first = "child"
	case opIn, opNotIn:
		first, second = "child", "values"
	default:
		first, second = "left", "right"
		if termForm {
			second = "value"
		}
	}
	if termForm {
		first = "term"
	}
	return first, second
}

func (c columns) parsePredicate(op string, o object, negated bool) (filter, error) {
	_, termForm := o["term"]
	first, second := operandNames(op, termForm)
	for _, name := range []string{"term", "child", "left", "right", "value", "values"} {
		switch wanted := name == first || name == second; {
		case wanted && o[name] == nil:
			return nil, fmt.Errorf("%s is missing or null", name)
		case !wanted && o[name] != nil:
			return nil, fmt.Errorf("%s does not go with %s", name, first)
		}
	}
	subject, other := o[first], o[second]
	if second == "right" && isLiteral(subject) && mirrored(op) != "" {
		op, subject, other = mirrored(op), other, subject
	}
	t, err := c.parseTerm(subject, termForm)
	if err != nil {
		return nil, err
	}
	if second == "right" && !isLiteral(other) {
		_, err := c.parseTerm(other, false)
		return always, err
	}
	var literals []literal
	if second != "" {
		if literals, err = parseLiterals(other, second == "values"); err != nil {
			return nil, err
		}
	}
	if t == nil {
		return always, nil
	}
	if !negated {
		return t.bind(op, literals)
	}
	result, err := t.bind(opposite(op), literals)
	// In the newer form, "not x < 5" holds for null and NaN too. Clients of the term form mean x >= 5.
	if err == nil && !termForm && slices.Contains([]string{opLess, opAtMost, opGreater, opAtLeast}, op) {
		result = or(result, or(t.test(opIsNull), t.test(opIsNaN)))
	}
	return result, err
}
