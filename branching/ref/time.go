package ref

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

// timeSyntax captures the date, hour and minute, second, fraction and zone. It
// is needed because time.Parse lets through much that RFC 3339 does not.
var timeSyntax = regexp.MustCompile(
	`^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d):(\d\d)(\.\d+)?([Zz]|[-+ ](?:[01]\d|2[0-3]):[0-5]\d)?)?$`)

// ParseTime reads an RFC 3339 time in either letter case, and returns it in UTC. A space may stand for the T, or for a
// + that URL decoding has replaced. No zone means UTC, and a date alone means midnight. The result is never the zero
// time.
func ParseTime(text string) (time.Time, error) {
	t, err := parseTime(text)
	if err != nil {
		return time.Time{}, invalid("time", text, err)
	}
	return t, nil
}

func parseTime(text string) (time.Time, error) {
	parts := timeSyntax.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, errors.New("a time looks like 2025-05-19T06:11:33Z, 2025-05-19T08:11:33+02:00 or 2025-05-19")
	}
	date, minute, second := parts[1], cmp.Or(parts[2], "00:00"), cmp.Or(parts[3], "00")
	fraction, zone := parts[4], cmp.Or(strings.ToUpper(parts[5]), "Z")
	if second == "60" {
		// Go has no leap seconds; this is the last instant before one.
		second, fraction = "59", ".999999999"
	}
	t, err := time.Parse(time.RFC3339, date+"T"+minute+":"+second+fraction+strings.Replace(zone, " ", "+", 1))
	if err != nil {
		return time.Time{}, errors.New("there is no such date or time of day")
	}
	t = t.UTC()
	// The zero time marks a count step, and a five-digit year would not parse again.
	if !t.After(time.Time{}) || t.Year() > 9999 {
		return time.Time{}, errors.New("a time must be after 0001-01-01T00:00:00Z and before the year 10000")
	}
	return t, nil
}
