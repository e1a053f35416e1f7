package rows

import (
	"encoding/json"
	"math"
	"math/big"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
)

// exactBits holds any sum of doubles without rounding, so that a sum does not depend on the order of its terms.
const exactBits = 2200

// tally gathers the figures of a column. The zero tally has seen no rows.
type tally struct {
	nulls    int64
	min, max value.Value
	// whole sums integers and unscaled decimals, finite sums finite floats, and other sums infinities and NaN.
	whole  big.Int
	finite big.Float
	other  float64
}

func (t *tally) add(v *datafile.Vector, row int) {
	if v.Null(row) {
		t.nulls++
		return
	}
	if !v.Type.IsOrdered() {
		return
	}
	next := v.Value(row)
	t.bound(next)
	switch next := next.(type) {
	case int64:
		t.whole.Add(&t.whole, big.NewInt(next))
	case *big.Int:
		t.whole.Add(&t.whole, next)
	case float64:
		if math.IsNaN(next) || math.IsInf(next, 0) {
			t.other += next
		} else {
			t.addFinite(big.NewFloat(next))
		}
	}
}

func (t *tally) addFinite(term *big.Float) { t.finite.SetPrec(exactBits).Add(&t.finite, term) }

func (t *tally) bound(v value.Value) {
	if v == nil || value.IsNaN(v) {
		return
	}
	if t.min == nil || value.Compare(v, t.min) < 0 {
		t.min = v
	}
	if t.max == nil || value.Compare(v, t.max) > 0 {
		t.max = v
	}
}

func (t *tally) merge(other *tally) {
	t.nulls += other.nulls
	t.bound(other.min)
	t.bound(other.max)
	t.whole.Add(&t.whole, &other.whole)
	t.addFinite(&other.finite)
	t.other += other.other
}

func (t *tally) figures(of value.Type) spec.ColumnFigures {
	f := spec.ColumnFigures{Nulls: t.nulls, Min: encode(of, t.min), Max: encode(of, t.max)}
	switch {
	case of.IsInteger():
		f.Sum = t.whole.Append(nil, 10)
	case of.IsFloating():
		finite, _ := t.finite.Float64()
		f.Sum = encode(value.Type{Family: "double"}, finite+t.other)
	case of.IsNumber():
		f.Sum = encode(of, &t.whole)
	}
	return f
}

func encode(t value.Type, v value.Value) json.RawMessage {
	if v == nil {
		return nil
	}
	encoded, _ := json.Marshal(t.ToJSON(v)) // a single value always encodes
	return encoded
}
