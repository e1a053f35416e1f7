package datafile

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

// metricsMode says what a manifest records of a column. A positive mode is the length to which bounds are cut.
type metricsMode int

const (
	noMetrics    metricsMode = -1
	onlyCounts   metricsMode = 0
	usualMetrics metricsMode = 16
	fullMetrics  metricsMode = math.MaxInt32
)

// metricsModeOf takes the field's place among the table's leaves. Like Java, it passes over a mode that is malformed.
func metricsModeOf(properties map[string]string, f *Field, place int) metricsMode {
	const prefix, firstReservedID = "write.metadata.metrics.", math.MaxInt32 - 200
	if f.ID >= firstReservedID {
		return fullMetrics
	}
	for _, property := range []string{prefix + "column." + f.Path, prefix + "default"} {
		if mode, ok := parseMetricsMode(properties[property]); ok {
			return mode
		}
	}
	limit, err := strconv.Atoi(properties[prefix+"max-inferred-column-defaults"])
	if err != nil || limit < 0 {
		limit = 100
	}
	if place >= limit {
		return noMetrics
	}
	return usualMetrics
}

func parseMetricsMode(text string) (metricsMode, bool) {
	switch text = strings.ToLower(text); text {
	case "none":
		return noMetrics, true
	case "counts":
		return onlyCounts, true
	case "full":
		return fullMetrics, true
	}
	digits, isTruncate := strings.CutPrefix(strings.TrimSuffix(text, ")"), "truncate(")
	length, err := strconv.ParseInt(digits, 10, 32)
	return metricsMode(length), isTruncate && err == nil && length > 0
}

// columnMetrics gathers the statistics of one column of a file. Those in Parquet's footer would not do: they count no
// NaN, and leave out long bounds.
type columnMetrics struct {
	leaf
	bytes, values, nulls, nans int64
	lower, upper               value.Value
}

func (m *columnMetrics) add(record arrow.RecordBatch) {
	if m.route == nil || m.mode == noMetrics {
		return
	}
	v := m.vectorIn(record)
	m.values += int64(v.values.Len())
	m.nulls += int64(v.values.NullN())
	var lowest, highest int
	switch values := v.values.(type) {
	case *array.Float32:
		lowest, highest = m.floatExtremes(v, func(i int) float64 { return float64(values.Value(i)) })
	case *array.Float64:
		lowest, highest = m.floatExtremes(v, values.Value)
	case *array.Decimal128:
		lowest, highest = extremes(values.Len(), v.isNull, values.Value, decimal128.Num.Less)
	case *array.String:
		lowest, highest = extremes(values.Len(), v.isNull, values.Value, cmp.Less)
	case interface{ Value(int) []byte }:
		lowest, highest = extremes(v.values.Len(), v.isNull, values.Value, func(a, b []byte) bool {
			return string(a) < string(b)
		})
	default:
		lowest, highest = extremes(values.Len(), v.isNull, wordsOf(values, m.Type), cmp.Less)
	}
	if lowest < 0 {
		return
	}
	if lower := v.valueAt(lowest); m.lower == nil || isBelow(lower, m.lower) {
		m.lower = lower
	}
	if upper := v.valueAt(highest); m.upper == nil || isBelow(m.upper, upper) {
		m.upper = upper
	}
}

func wordsOf(values arrow.Array, t value.Type) func(int) int64 {
	switch {
	case t.IsInteger():
		return integersOf(values)
	case t.Family == "boolean":
		return booleansOf(values)
	}
	return timesOf(values, t)
}

// floatExtremes counts the NaNs that it passes over.
func (m *columnMetrics) floatExtremes(v *Vector, at func(int) float64) (lowest, highest int) {
	return extremes(v.values.Len(), func(i int) bool {
		isNaN := !v.Null(i) && math.IsNaN(at(i))
		if isNaN {
			m.nans++
		}
		return isNaN || v.Null(i)
	}, at, isFloatBelow)
}

// extremes returns the places of the lowest and highest item, or -1. Skips may be nil.
func extremes[T any](count int, skips func(int) bool, at func(int) T, less func(a, b T) bool) (lowest, highest int) {
	lowest, highest = -1, -1
	var low, high T
	for i := range count {
		if skips != nil && skips(i) {
			continue
		}
		item := at(i)
		if lowest < 0 || less(item, low) {
			lowest, low = i, item
		}
		if highest < 0 || less(high, item) {
			highest, high = i, item
		}
	}
	return lowest, highest
}

// isFloatBelow puts -0 below 0, as the format does.
func isFloatBelow(a, b float64) bool { return a < b || a == b && math.Signbit(a) && !math.Signbit(b) }

func isBelow(a, b value.Value) bool {
	if number, ok := a.(float64); ok {
		return isFloatBelow(number, b.(float64))
	}
	return value.Compare(a, b) < 0
}

// report gives only the size of a column within a list or map, whose counts and bounds say nothing about rows.
func (m *columnMetrics) report(to *manifest.Metrics) {
	if m.mode == noMetrics {
		return
	}
	to.ColumnSizes.Set(m.ID, m.bytes)
	if m.route == nil {
		return
	}
	to.ValueCounts.Set(m.ID, m.values)
	to.NullCounts.Set(m.ID, m.nulls)
	if m.Type.IsFloating() {
		to.NaNCounts.Set(m.ID, m.nans)
	}
	if m.mode == onlyCounts || m.lower == nil {
		return
	}
	lower, upper := m.lower, m.upper
	if m.Type.Family == "string" || m.Type.Family == "binary" {
		lower, upper = cutBounds(m.Type, lower.(string), upper.(string), int(m.mode))
	}
	if lower != nil {
		to.LowerBounds.Set(m.ID, m.Type.ToBytes(lower))
	}
	if upper != nil {
		to.UpperBounds.Set(m.ID, m.Type.ToBytes(upper))
	}
}

// cutBounds shortens bounds to so many characters or bytes. It returns nil where there is no such bound.
func cutBounds(t value.Type, lowest, highest string, length int) (lower, upper value.Value) {
	isText := t.Family == "string"
	if isText && (!utf8.ValidString(lowest) || !utf8.ValidString(highest)) {
		return nil, nil
	}
	cut := value.Transform{Name: "truncate", Width: length}
	lower, prefix := cut.Apply(t, lowest), cut.Apply(t, highest).(string)
	switch {
	case prefix == highest:
		return lower, highest
	case isText:
		return lower, textAbove([]rune(prefix))
	}
	return lower, bytesAbove([]byte(prefix))
}

// textAbove returns a string, no longer than prefix, that is above all that start with it.
func textAbove(prefix []rune) value.Value {
	const lastBeforeSurrogates, firstAfterSurrogates = 0xD7FF, 0xE000
	for i, r := range slices.Backward(prefix) {
		switch {
		case r == lastBeforeSurrogates:
			return string(append(prefix[:i], firstAfterSurrogates))
		case r < utf8.MaxRune:
			return string(append(prefix[:i], r+1))
		}
	}
	return nil
}

func bytesAbove(prefix []byte) value.Value {
	for i, b := range slices.Backward(prefix) {
		if b < math.MaxUint8 {
			return string(append(prefix[:i], b+1))
		}
	}
	return nil
}
