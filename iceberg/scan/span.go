package scan

import (
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

// span is what is known of one field over a set of rows. The zero span knows nothing.
type span struct {
	noNulls, noNaNs bool
	// noValues is set if every row is null or NaN.
	noValues bool
	// The bounds leave out null and NaN. Nil is no bound.
	lower, upper value.Value
	// ofPartitions is set if the bounds are partition values. From equal column
	// bounds most clients do not conclude that a file has one value only.
	ofPartitions bool
}

// bounded distrusts NaN, and bounds in the wrong order, which Java's signed order of UUIDs gives.
func (s span) bounded(lower, upper value.Value) span {
	if value.IsNaN(lower) || value.IsNaN(upper) || lower != nil && upper != nil && value.Compare(lower, upper) > 0 {
		lower, upper = nil, nil
	}
	s.lower, s.upper = lower, upper
	return s
}

// through returns the span of the transformed values.
func (s span) through(f value.Transform, source value.Type) span {
	if !f.KeepsOrder() {
		return s.bounded(nil, nil)
	}
	return s.bounded(f.Apply(source, s.lower), f.Apply(source, s.upper))
}

// mayShareWith reports whether a row of each span may have the same value, counting null and NaN.
func (s span) mayShareWith(other span) bool {
	if !s.noNulls && !other.noNulls || !s.noNaNs && !other.noNaNs {
		return true
	}
	below := func(upper, lower value.Value) bool {
		return upper != nil && lower != nil && value.Compare(upper, lower) < 0
	}
	return !s.noValues && !other.noValues && !below(s.upper, other.lower) && !below(other.upper, s.lower)
}

func spanOfValue(v value.Value) span {
	switch {
	case v == nil:
		return span{noNaNs: true, noValues: true}
	case value.IsNaN(v):
		return span{noNulls: true, noValues: true}
	}
	return span{noNulls: true, noNaNs: true, lower: v, upper: v, ofPartitions: true}
}

func spanOfSummary(t value.Type, summary manifest.Summary) span {
	hasNaN := summary.ContainsNaN != nil && *summary.ContainsNaN
	s := span{
		noNulls:      !summary.ContainsNull,
		noNaNs:       !t.IsFloating() || summary.ContainsNaN != nil && !hasNaN,
		ofPartitions: true,
	}
	// Missing bounds do not prove that there are no values: DuckDB writes none for some types.
	if summary.Lower == nil || summary.Upper == nil {
		return s
	}
	return s.bounded(t.FromBytes(summary.Lower), t.FromBytes(summary.Upper))
}

func spanOfColumn(t value.Type, c manifest.Column) span {
	if !t.IsOrdered() {
		return span{}
	}
	onlyNulls := c.Values >= 0 && c.Nulls == c.Values
	onlyNaNs := c.Values > 0 && c.NaNs == c.Values
	s := span{
		noNulls:  c.Nulls == 0 || onlyNaNs,
		noNaNs:   !t.IsFloating() || c.NaNs == 0 || onlyNulls,
		noValues: onlyNulls || onlyNaNs,
	}
	return s.bounded(t.FromBytes(c.Lower), t.FromBytes(c.Upper))
}
