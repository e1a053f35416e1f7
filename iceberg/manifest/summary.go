package manifest

import (
	"math"
	"slices"

	"github.com/icefork/icefork/iceberg/value"
)

// summarize returns the bounds by which readers skip a manifest, or nil if readers would not agree on them.
func summarize(spec *Spec, entries []*Entry) []Summary {
	summaries := make([]Summary, len(spec.Fields))
	for i, field := range spec.Fields {
		s := Summary{ContainsNaN: new(false)}
		var values []value.Value
		for _, e := range entries {
			switch v := e.Partition.Values[i]; {
			case v == nil:
				s.ContainsNull = true
			case value.IsNaN(v):
				*s.ContainsNaN = true
			default:
				values = append(values, v)
			}
		}
		if len(values) > 0 {
			t, lower, upper := field.Type(), slices.MinFunc(values, compareBounds), slices.MaxFunc(values, compareBounds)
			isOutside := func(v value.Value) bool { return compareSigned(v, lower) < 0 || compareSigned(v, upper) > 0 }
			if t.Family == "uuid" && slices.ContainsFunc(values, isOutside) {
				return nil
			}
			s.Lower, s.Upper = t.ToBytes(lower), t.ToBytes(upper)
		}
		summaries[i] = s
	}
	return summaries
}

// compareBounds puts -0.0 below 0.0, as the format asks.
func compareBounds(a, b value.Value) int {
	if x, isFloat := a.(float64); isFloat && x == 0 && b == 0.0 {
		return value.Compare(math.Copysign(1, x), math.Copysign(1, b.(float64)))
	}
	return value.Compare(a, b)
}

// compareSigned orders UUIDs as Java does, as two signed numbers. Other libraries compare their bytes.
func compareSigned(a, b value.Value) int {
	flipSigns := func(v value.Value) []byte {
		id := []byte(v.(string))
		id[0] ^= 0x80
		id[8] ^= 0x80
		return id
	}
	return slices.Compare(flipSigns(a), flipSigns(b))
}
