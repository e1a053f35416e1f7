package scan

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	icebergo "github.com/apache/iceberg-go"
)

// transform is a partition transform. The zero one is identity.
type transform struct {
	name string
	// width is the parameter of bucket and truncate.
	width int
}

// transformNamed keeps the whole text as the name of a transform that it does not know.
func transformNamed(text string) transform {
	text = strings.ToLower(text)
	if text == "identity" {
		return transform{}
	}
	name, parameter, _ := strings.Cut(text, "[")
	digits, closed := strings.CutSuffix(parameter, "]")
	if width, err := strconv.ParseUint(digits, 10, 31); err == nil && closed && (name == "bucket" || name == "truncate") {
		return transform{name, int(width)}
	}
	return transform{name: text}
}

func (f transform) isIdentity() bool { return f.name == "" }

func (f transform) isPeriod() bool {
	return f.name == "year" || f.name == "month" || f.name == "day" || f.name == "hour"
}

func (f transform) keepsOrder() bool { return f.isIdentity() || f.isPeriod() || f.name == "truncate" }

// isKnown reports whether the result says anything about the source. That of void does not.
func (f transform) isKnown() bool { return f.keepsOrder() || f.name == "bucket" }

func (f transform) takes(t valueType) bool {
	switch f.name {
	case "":
		return true
	case "year", "month", "day":
		return t.isCalendar()
	case "hour":
		return t.isTimestamp()
	case "bucket":
		return f.width > 0 && t.isOrdered() && !t.isFloating() && t.family != "boolean"
	case "truncate":
		return f.width > 0 && (t.isInteger() || t.family == "decimal" || t.family == "string" || t.family == "binary")
	}
	return false
}

func (f transform) resultType(source valueType) valueType {
	switch f.name {
	case "", "truncate", "void":
		return source
	case "day":
		return valueType{family: "date"}
	case "year", "month", "hour", "bucket":
		return valueType{family: "int"}
	}
	// Java's choice for a transform that it does not know.
	return valueType{family: "string"}
}

// apply transforms a value of a type that f takes. It returns nil for nil, and
// where the result overflows, since writers then disagree or lose the order.
func (f transform) apply(t valueType, v value) value {
	switch {
	case v == nil || f.isIdentity():
		return v
	case f.name == "bucket":
		return bucket(f.width, t, v)
	case f.name == "truncate":
		return truncate(f.width, t, v)
	}
	if n := period(f.name, t, v.(int64)); n == int64(int32(n)) {
		return n
	}
	return nil
}

func bucket(count int, t valueType, v value) value {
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
	hashed := icebergo.BucketTransform{NumBuckets: count}.Apply(icebergo.Optional[icebergo.Literal]{Val: literal, Valid: true})
	if !hashed.Valid {
		return nil
	}
	return plainValue(hashed.Val.Any())
}

func truncate(width int, t valueType, v value) value {
	switch v := v.(type) {
	case int64:
		result := floorDiv(v, int64(width)) * int64(width)
		if result > v || t.family == "int" && result < math.MinInt32 {
			return nil
		}
		return result
	case *big.Int:
		return new(big.Int).Sub(v, new(big.Int).Mod(v, big.NewInt(int64(width))))
	}
	text := v.(string)
	if t.family != "string" {
		return text[:min(width, len(text))]
	}
	for offset := range text {
		if width--; width < 0 {
			return text[:offset]
		}
	}
	return text
}

// period counts the years, months, days or hours from 1970 to a date or timestamp.
func period(name string, t valueType, n int64) int64 {
	if name == "hour" {
		return floorDiv(n, secondsPerHour*t.ticksPerSecond())
	}
	if t.isTimestamp() {
		n = floorDiv(n, secondsPerDay*t.ticksPerSecond())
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
