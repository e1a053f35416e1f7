package value

import (
	"encoding/base64"
	"fmt"
	"time"
)

// Text spells the result of a transform as people write it: 2025-03 for a month, and null for nil.
func (f Transform) Text(source Type, v Value) string {
	if n, isInteger := v.(int64); isInteger && f.IsPeriod() {
		start, layout := f.PeriodStart(n)
		return start.Format(layout)
	}
	return f.ResultType(source).text(v)
}

func (t Type) text(v Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case float64:
		if t.Family == "float" {
			return fmt.Sprint(float32(v))
		}
		return fmt.Sprint(v)
	case string:
		if t.IsBinary() {
			return base64.StdEncoding.EncodeToString([]byte(v))
		}
		if t.Family != "uuid" {
			return v
		}
	case int64:
		if t.Family == "time" {
			return t.instant(v).Format("15:04:05.999999")
		}
		if t.IsTimestamp() {
			return t.instant(v).Format("2006-01-02T15:04:05.999999999")
		}
	}
	return fmt.Sprint(t.ToJSON(v))
}

func (t Type) instant(ticks int64) time.Time {
	if t.inNanos() {
		return time.Unix(0, ticks).UTC()
	}
	return time.UnixMicro(ticks).UTC()
}

// PeriodStart returns when the nth year, month, day or hour since 1970 begins, and the layout that names it.
func (f Transform) PeriodStart(n int64) (start time.Time, layout string) {
	switch f.Name {
	case "year":
		return time.Date(1970+int(n), 1, 1, 0, 0, 0, 0, time.UTC), "2006"
	case "month":
		return time.Date(1970, time.Month(1+n), 1, 0, 0, 0, 0, time.UTC), "2006-01"
	case "day":
		return time.Unix(n*secondsPerDay, 0).UTC(), "2006-01-02"
	}
	return time.Unix(n*secondsPerHour, 0).UTC(), "2006-01-02-15"
}
