package spec

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time that may count days, as in 7d or 1d12h. In JSON it is a string.
type Duration time.Duration

const day = 24 * time.Hour

var leadingDays = regexp.MustCompile(`^(\d{1,5}(?:\.\d+)?)d(.*)$`)

// ParseDuration reads a duration that is not negative.
func ParseDuration(text string) (Duration, error) {
	const maxDays = 36_500
	var days float64
	rest := strings.ToLower(strings.TrimSpace(text))
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64)
		rest = "0s" + match[2]
	}
	short, err := time.ParseDuration(rest)
	// Refuse M: a user who writes 6M may mean months, and must not get six minutes of history.
	if err != nil || strings.Contains(text, "M") || short < 0 || days+short.Hours()/24 > maxDays {
		return 0, fmt.Errorf("%.40q is not a duration of at most 100 years in the units s, m, h or d, such as 90s or 1d12h",
			text)
	}
	return Duration(time.Duration(days*float64(day)) + short), nil
}

func (d Duration) String() string {
	length := time.Duration(d)
	for i, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if length > 0 && length%unit == 0 {
			return fmt.Sprintf("%d%c", length/unit, "dhm"[i])
		}
	}
	return length.String()
}

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
