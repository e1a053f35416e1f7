package scan

import (
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg/value"
)

// The operators, as the protocol names them.
const (
	opIsNull        = "is-null"
	opNotNull       = "not-null"
	opIsNaN         = "is-nan"
	opNotNaN        = "not-nan"
	opLess          = "lt"
	opAtMost        = "lt-eq"
	opGreater       = "gt"
	opAtLeast       = "gt-eq"
	opEqual         = "eq"
	opNotEqual      = "not-eq"
	opIn            = "in"
	opNotIn         = "not-in"
	opStartsWith    = "starts-with"
	opNotStartsWith = "not-starts-with"
)

// filter decides which files can be skipped. It holds for every row that the
// client's filter holds for, and maybe more: it has no negation, so whatever
// cannot be evaluated is simply true.
type filter interface {
	// mayMatch reports whether the filter can hold for a row, given the span of each field.
	mayMatch(spanOf func(field) span) bool
	// rewrite replaces each predicate.
	rewrite(func(predicate) filter) filter
}

const (
	always = constant(true)
	never  = constant(false)
)

type constant bool

func (c constant) mayMatch(func(field) span) bool        { return bool(c) }
func (c constant) rewrite(func(predicate) filter) filter { return c }

// junction is "and" if both sides must hold, and otherwise "or".
type junction struct {
	both        bool
	left, right filter
}

func and(left, right filter) filter { return join(true, left, right) }
func or(left, right filter) filter  { return join(false, left, right) }

func join(both bool, left, right filter) filter {
	if _, ok := right.(constant); ok {
		left, right = right, left
	}
	c, ok := left.(constant)
	switch {
	case !ok:
		return junction{both, left, right}
	case bool(c) == both:
		return right
	}
	return c
}

func (j junction) mayMatch(spanOf func(field) span) bool {
	if j.both {
		return j.left.mayMatch(spanOf) && j.right.mayMatch(spanOf)
	}
	return j.left.mayMatch(spanOf) || j.right.mayMatch(spanOf)
}

func (j junction) rewrite(replace func(predicate) filter) filter {
	return join(j.both, j.left.rewrite(replace), j.right.rewrite(replace))
}

// field is a column by its id or, once projected, a partition field by its position.
type field struct {
	id int
	value.Type
}

// predicate tests a transform of a field. Equality is a set of one, so op is never eq or not-eq.
type predicate struct {
	op        string
	field     field
	transform value.Transform
	// values are in order.
	values []value.Value
}

func (p predicate) rewrite(replace func(predicate) filter) filter { return replace(p) }

func (p predicate) mayMatch(spanOf func(field) span) bool {
	s := spanOf(p.field).through(p.transform, p.field.Type)
	switch p.op {
	case opIsNull:
		return !s.noNulls
	case opNotNull:
		return !s.noValues || !s.noNaNs
	case opIsNaN:
		return !s.noNaNs
	case opNotNaN:
		return !s.noValues || !s.noNulls
	case opNotIn:
		single := s.ofPartitions && s.noNulls && s.noNaNs && s.lower != nil && s.upper != nil &&
			value.Compare(s.lower, s.upper) == 0
		return !single || !p.hasValueWithin(s)
	case opNotStartsWith:
		return !s.noNulls || !p.isPrefixOf(s.lower) || !p.isPrefixOf(s.upper)
	}
	return !s.noValues && p.mayMatchBounds(s)
}

func (p predicate) mayMatchBounds(s span) bool {
	switch p.op {
	case opLess:
		return s.lower == nil || value.Compare(s.lower, p.values[0]) < 0
	case opAtMost:
		return s.lower == nil || value.Compare(s.lower, p.values[0]) <= 0
	case opGreater:
		return s.upper == nil || value.Compare(s.upper, p.values[0]) > 0
	case opAtLeast:
		return s.upper == nil || value.Compare(s.upper, p.values[0]) >= 0
	case opStartsWith:
		return (s.lower == nil || value.Compare(s.lower, p.values[0]) <= 0 || p.isPrefixOf(s.lower)) &&
			(s.upper == nil || value.Compare(s.upper, p.values[0]) >= 0)
	}
	return p.hasValueWithin(s)
}

func (p predicate) hasValueWithin(s span) bool {
	first := 0
	if s.lower != nil {
		first, _ = slices.BinarySearchFunc(p.values, s.lower, value.Compare)
	}
	return first < len(p.values) && (s.upper == nil || value.Compare(p.values[first], s.upper) <= 0)
}

func (p predicate) isPrefixOf(v value.Value) bool {
	return v != nil && strings.HasPrefix(v.(string), p.values[0].(string))
}
