package scan

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// The limits on digits keep a hostile number from costing much.
var numberPattern = regexp.MustCompile(`^[+-]?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,3})?$`)

// fromJSON reads a literal in the format's JSON single-value form, or as a client
// that knows no schema writes it: a date or time as a number, a number as a string.
// One that is well formed but has no exact value in the type, like 1.5 for an int, is nil.
func (t valueType) fromJSON(literal any) (v value, ok bool) {
	switch literal := literal.(type) {
	case bool:
		return plainValue(literal), t.family == "boolean"
	case json.Number:
		if t.inNanos() {
			// Java means microseconds by it, and others nanoseconds.
			return nil, true
		}
		if t.isNumber() || t.isCalendar() || t.family == "time" {
			return t.parseNumber(string(literal))
		}
	case string:
		return t.parseText(literal)
	}
	return nil, false
}

func (t valueType) parseText(text string) (v value, ok bool) {
	switch {
	case t.family == "string":
		return text, true
	case t.isBinary():
		data, err := hex.DecodeString(text)
		return string(data), err == nil
	case t.family == "uuid":
		id, err := uuid.Parse(text)
		return string(id[:]), err == nil
	case t.family == "boolean":
		flag, err := strconv.ParseBool(text)
		return plainValue(flag), err == nil
	case t.isNumber():
		return t.parseNumber(text)
	case t.family == "time":
		return t.parseInstant("1970-01-01T" + text)
	case t.isCalendar():
		return t.parseInstant(text)
	}
	return nil, false
}

func (t valueType) parseNumber(text string) (v value, ok bool) {
	if t.isFloating() {
		number, err := strconv.ParseFloat(text, 64)
		if t.family == "float" && math.Abs(number) <= math.MaxFloat32 {
			number = float64(float32(number))
		}
		return number, err == nil && !math.IsNaN(number)
	}
	if !numberPattern.MatchString(text) {
		return nil, false
	}
	number, _ := new(big.Rat).SetString(text)
	number.Mul(number, new(big.Rat).SetInt(t.scaleFactor()))
	switch {
	case number.IsInt() && t.family == "decimal":
		return number.Num(), true
	case number.IsInt() && number.Num().IsInt64():
		return number.Num().Int64(), true
	}
	return nil, true
}

func (t valueType) scaleFactor() *big.Int {
	const maxScale = 1000
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(t.scale, maxScale))), nil)
}

// parseInstant takes no zone for UTC, since PyIceberg writes none.
func (t valueType) parseInstant(text string) (v value, ok bool) {
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339, "2006-01-02T15:04", "2006-01-02T15:04Z07:00"} {
		instant, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		seconds, nanos := instant.Unix(), int64(instant.Nanosecond())
		switch {
		case t.family == "date" && seconds%secondsPerDay == 0 && nanos == 0:
			return seconds / secondsPerDay, true
		case t.inNanos() && time.Unix(0, instant.UnixNano()).Equal(instant):
			return instant.UnixNano(), true
		case t.family != "date" && !t.inNanos() && nanos%1000 == 0:
			return instant.UnixMicro(), true
		}
		return nil, true
	}
	return nil, false
}

// toJSON returns what encodes as the format's JSON single-value form of v.
func (t valueType) toJSON(v value) any {
	switch v := v.(type) {
	case int64:
		return t.integerJSON(v)
	case float64:
		return t.floatJSON(v)
	case *big.Int:
		return new(big.Rat).SetFrac(v, t.scaleFactor()).FloatString(min(t.scale, math.MaxInt8))
	case string:
		if t.family == "string" {
			return v
		}
		if id, err := uuid.FromBytes([]byte(v)); t.family == "uuid" && err == nil {
			return id.String()
		}
		return upperHex([]byte(v))
	}
	return nil
}

func upperHex(data []byte) string { return fmt.Sprintf("%X", data) }

func (t valueType) integerJSON(n int64) any {
	instant, clock := time.UnixMicro(n), "15:04:05.000000"
	if t.inNanos() {
		instant, clock = time.Unix(0, n), "15:04:05.000000000"
	}
	switch t.family {
	case "boolean":
		return n != 0
	case "time":
		return instant.UTC().Format(clock)
	case "date":
		return isoFormat(time.Unix(n*secondsPerDay, 0), time.DateOnly)
	case "timestamp", "timestamp_ns":
		return isoFormat(instant, "2006-01-02T"+clock)
	case "timestamptz", "timestamptz_ns":
		return isoFormat(instant, "2006-01-02T"+clock) + "+00:00"
	}
	return n
}

// isoFormat signs a year of five digits, as ISO 8601 asks.
func isoFormat(instant time.Time, layout string) string {
	if instant = instant.UTC(); instant.Year() > 9999 {
		return "+" + instant.Format(layout)
	}
	return instant.Format(layout)
}

// floatJSON spells as Java does what JSON has no number for, and gives a whole number the fraction that Java demands.
func (t valueType) floatJSON(number float64) any {
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	bits := 64
	if t.family == "float" && math.Abs(number) <= math.MaxFloat32 {
		bits = 32
	}
	text := strconv.FormatFloat(number, 'g', -1, bits)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}
