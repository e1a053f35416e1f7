package value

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

// FromJSON reads a literal in the format's JSON single-value form, or as a client
// that knows no schema writes it: a date or time as a number, a number as a string.
// One that is well formed but has no exact value in the type, like 1.5 for an int, is nil.
func (t Type) FromJSON(literal any) (v Value, ok bool) {
	switch literal := literal.(type) {
	case bool:
		return Bool(literal), t.Family == "boolean"
	case json.Number:
		if t.inNanos() {
			// Java means microseconds by it, and others nanoseconds.
			return nil, true
		}
		if t.IsNumber() || t.IsCalendar() || t.Family == "time" {
			return t.parseNumber(string(literal))
		}
	case string:
		return t.parseText(literal)
	}
	return nil, false
}

func (t Type) parseText(text string) (v Value, ok bool) {
	switch {
	case t.Family == "string":
		return text, true
	case t.IsBinary():
		data, err := hex.DecodeString(text)
		return string(data), err == nil
	case t.Family == "uuid":
		id, err := uuid.Parse(text)
		return string(id[:]), err == nil
	case t.Family == "boolean":
		flag, err := strconv.ParseBool(text)
		return Bool(flag), err == nil
	case t.IsNumber():
		return t.parseNumber(text)
	case t.Family == "time":
		return t.parseInstant("1970-01-01T" + text)
	case t.IsCalendar():
		return t.parseInstant(text)
	}
	return nil, false
}

func (t Type) parseNumber(text string) (v Value, ok bool) {
	if t.IsFloating() {
		number, err := strconv.ParseFloat(text, 64)
		if t.Family == "float" && math.Abs(number) <= math.MaxFloat32 {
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
	case number.IsInt() && t.Family == "decimal":
		return number.Num(), true
	case number.IsInt() && number.Num().IsInt64():
		return number.Num().Int64(), true
	}
	return nil, true
}

func (t Type) scaleFactor() *big.Int {
	const maxScale = 1000
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(t.Scale, maxScale))), nil)
}

// parseInstant takes no zone for UTC, since PyIceberg writes none.
func (t Type) parseInstant(text string) (v Value, ok bool) {
	for _, layout := range []string{
		time.DateOnly, "2006-01-02T15:04:05", time.RFC3339, "2006-01-02T15:04", "2006-01-02T15:04Z07:00",
	} {
		instant, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		seconds, nanos := instant.Unix(), int64(instant.Nanosecond())
		switch {
		case t.Family == "date" && seconds%secondsPerDay == 0 && nanos == 0:
			return seconds / secondsPerDay, true
		case t.inNanos() && time.Unix(0, instant.UnixNano()).Equal(instant):
			return instant.UnixNano(), true
		case t.Family != "date" && !t.inNanos() && nanos%1000 == 0:
			return instant.UnixMicro(), true
		}
		return nil, true
	}
	return nil, false
}

// ToJSON returns what encodes as the format's JSON single-value form of v.
func (t Type) ToJSON(v Value) any {
	switch v := v.(type) {
	case int64:
		return t.integerJSON(v)
	case float64:
		return t.floatJSON(v)
	case *big.Int:
		return new(big.Rat).SetFrac(v, t.scaleFactor()).FloatString(min(t.Scale, math.MaxInt8))
	case string:
		if t.Family == "string" {
			return v
		}
		if id, err := uuid.FromBytes([]byte(v)); t.Family == "uuid" && err == nil {
			return id.String()
		}
		return fmt.Sprintf("%X", v)
	}
	return nil
}

func (t Type) integerJSON(n int64) any {
	instant, clock := t.instant(n), "15:04:05.000000"
	if t.inNanos() {
		clock += "000"
	}
	switch t.Family {
	case "boolean":
		return n != 0
	case "time":
		return instant.Format(clock)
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
	instant = instant.UTC()
	if instant.Year() > 9999 {
		return "+" + instant.Format(layout)
	}
	return instant.Format(layout)
}

// floatJSON spells as Java does what JSON has no number for, and gives a whole number the fraction that Java demands.
func (t Type) floatJSON(number float64) any {
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	bits := 64
	if t.Family == "float" && math.Abs(number) <= math.MaxFloat32 {
		bits = 32
	}
	text := strconv.FormatFloat(number, 'g', -1, bits)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}
