package scan

import (
	"sync"

	icebergo "github.com/apache/iceberg-go"
)

// span is what is known of one field over a set of rows. The zero span knows nothing.
type span struct {
	noNulls, noNaNs bool
	// noValues is set if every row is null or NaN.
	noValues bool
	// The bounds leave out null and NaN. Nil is no bound.
	lower, upper value
	// ofPartitions is set if the bounds are partition values. From equal column
	// bounds most clients do not conclude that a file has one value only.
	ofPartitions bool
}

// bounded distrusts NaN, and bounds in the wrong order, which Java's signed order of UUIDs gives.
func (s span) bounded(lower, upper value) span {
	if isNaN(lower) || isNaN(upper) || lower != nil && upper != nil && compare(lower, upper) > 0 {
		lower, upper = nil, nil
	}
	s.lower, s.upper = lower, upper
	return s
}

// through returns the span of the transformed values.
func (s span) through(f transform, source valueType) span {
	if !f.keepsOrder() {
		return s.bounded(nil, nil)
	}
	return s.bounded(f.apply(source, s.lower), f.apply(source, s.upper))
}

// mayShareWith reports whether a row of each span may have the same value, counting null and NaN.
func (s span) mayShareWith(other span) bool {
	if !s.noNulls && !other.noNulls || !s.noNaNs && !other.noNaNs {
		return true
	}
	below := func(upper, lower value) bool { return upper != nil && lower != nil && compare(upper, lower) < 0 }
	return !s.noValues && !other.noValues && !below(s.upper, other.lower) && !below(other.upper, s.lower)
}

func spanOfValue(t valueType, stored any) span {
	v := t.fromPartition(stored)
	switch {
	case stored == nil:
		return span{noNaNs: true, noValues: true}
	case v == nil:
		return span{noNulls: true}
	case isNaN(v):
		return span{noNulls: true, noValues: true}
	}
	return span{noNulls: true, noNaNs: true, lower: v, upper: v, ofPartitions: true}
}

func spanOfSummary(t valueType, summary icebergo.FieldSummary) span {
	hasNaN := summary.ContainsNaN != nil && *summary.ContainsNaN
	s := span{
		noNulls:      !summary.ContainsNull,
		noNaNs:       !t.isFloating() || summary.ContainsNaN != nil && !hasNaN,
		ofPartitions: true,
	}
	if summary.LowerBound == nil || summary.UpperBound == nil {
		// With neither null nor NaN to explain it, the writer just left the bounds out.
		// And iceberg-go writes no bound for an empty string.
		s.noValues = summary.LowerBound == summary.UpperBound && (summary.ContainsNull || hasNaN) && !t.isBytes()
		return s
	}
	return s.bounded(t.fromBytes(*summary.LowerBound), t.fromBytes(*summary.UpperBound))
}

// metrics are a file's statistics, by column id.
type metrics struct {
	values, nulls, nans map[int]int64
	lower, upper        map[int][]byte
}

// metricsOf fetches them once, and only when asked: iceberg-go copies them on every call.
func metricsOf(file icebergo.DataFile) func() metrics {
	return sync.OnceValue(func() metrics {
		return metrics{file.ValueCounts(), file.NullValueCounts(), file.NaNValueCounts(), file.LowerBoundValues(), file.UpperBoundValues()}
	})
}

func (m metrics) span(id int, t valueType) span {
	if !t.isOrdered() {
		return span{}
	}
	values, countsValues := m.values[id]
	nulls, countsNulls := m.nulls[id]
	nans, countsNaNs := m.nans[id]
	onlyNulls := countsValues && countsNulls && nulls == values && values >= 0
	onlyNaNs := countsValues && countsNaNs && nans == values && values > 0
	s := span{
		noNulls:  countsNulls && nulls == 0 || onlyNaNs,
		noNaNs:   !t.isFloating() || countsNaNs && nans == 0 || onlyNulls,
		noValues: onlyNulls || onlyNaNs,
	}
	return s.bounded(t.fromBytes(m.lower[id]), t.fromBytes(m.upper[id]))
}
