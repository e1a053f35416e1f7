package value

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	icebergo "github.com/apache/iceberg-go"
)

// Transform is a partition transform. The zero one is identity.
type Transform struct {
	Name string
	// Width is the parameter of bucket and truncate.
	Width int
}

// TransformNamed keeps the whole text as the name of a transform that it does not know.
func TransformNamed(text string) Transform {
	text = strings.ToLower(text)
	if text == "identity" {
		return Transform{}
	}
	name, parameter, _ := strings.Cut(text, "[")
	digits, closed := strings.CutSuffix(parameter, "]")
	if width, err := strconv.ParseUint(digits, 10, 31); err == nil && closed && (name == "bucket" || name == "truncate") {
		return Transform{name, int(width)}
	}
	return Transform{Name: text}
}

func (f Transform) IsIdentity() bool { return f.Name == "" }

func (f Transform) IsPeriod() bool {
	return f.Name == "year" || f.Name == "month" || f.Name == "day" || f.Name == "hour"
}

func (f Transform) KeepsOrder() bool { return f.IsIdentity() || f.IsPeriod() || f.Name == "truncate" }

// IsKnown reports whether the result says anything about the source. That of void does not.
func (f Transform) IsKnown() bool { return f.KeepsOrder() || f.Name == "bucket" }

func (f Transform) Takes(t Type) bool {
	switch f.Name {
	case "":
		return true
	case "year", "month", "day":
		return t.IsCalendar()
	case "hour":
		return t.IsTimestamp()
	case "bucket":
		return f.Width > 0 && t.IsOrdered() && !t.IsFloating() && t.Family != "boolean"
	case "truncate":
		return f.Width > 0 && (t.IsInteger() || t.Family == "decimal" || t.Family == "string" || t.Family == "binary")
	}
	return false
}

func (f Transform) ResultType(source Type) Type {
	switch f.Name {
	case "", "truncate", "void":
		return source
	case "day":
		return Type{Family: "date"}
	case "year", "month", "hour", "bucket":
		return Type{Family: "int"}
	}
	// Java's choice for a transform that it does not know.
	return Type{Family: "string"}
}

// Apply transforms a value of a type that f takes. It returns nil for nil, and
// where the result overflows, since writers then disagree or lose the order.
func (f Transform) Apply(t Type, v Value) Value {
	switch {
	case v == nil || f.IsIdentity():
		return v
	case f.Name == "bucket":
		return bucket(f.Width, t, v)
	case f.Name == "truncate":
		return truncate(f.Width, t, v)
	}
	if n := period(f.Name, t, v.(int64)); n == int64(int32(n)) {
		return n
	}
	return nil
}

func bucket(count int, t Type, v Value) Value {
	var literal icebergo.Literal
	switch v := v.(type) {
	case int64:
		if t.inNanos() {
			v = floorDiv(v, 1000)
		}
		literal = icebergo.Int64Literal(v)
	case string:
		literal = icebergo.BinaryLiteral(v)
	case *big.Int:
		literal = icebergo.BinaryLiteral(twosComplement(v))
	}
	hashed := icebergo.BucketTransform{NumBuckets: count}.Apply(
		icebergo.Optional[icebergo.Literal]{Val: literal, Valid: true})
	if !hashed.Valid {
		return nil
	}
	return int64(hashed.Val.Any().(int32))
}

func truncate(width int, t Type, v Value) Value {
	switch v := v.(type) {
	case int64:
		result := floorDiv(v, int64(width)) * int64(width)
		if result > v || t.Family == "int" && result < math.MinInt32 {
			return nil
		}
		return result
	case *big.Int:
		return new(big.Int).Sub(v, new(big.Int).Mod(v, big.NewInt(int64(width))))
	}
	text := v.(string)
	if t.Family != "string" {
		return text[:min(width, len(text))]
	}
	for offset := range text {
		width--
		if width < 0 {
			return text[:offset]
		}
	}
	return text
}

// period counts the years, months, days or hours from 1970 to a date or timestamp.
func period(name string, t Type, n int64) int64 {
	if name == "hour" {
		return floorDiv(n, secondsPerHour*t.TicksPerSecond())
	}
	if t.IsTimestamp() {
		n = floorDiv(n, secondsPerDay*t.TicksPerSecond())
	}
	if name == "day" || n != int64(int32(n)) {
		return n
	}
	year, month, _ := time.Unix(n*secondsPerDay, 0).UTC().Date()
	if name == "year" {
		return int64(year - 1970)
	}
	return int64(year-1970)*12 + int64(month-1)
}
