package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// durationFlag is a positive duration that may count days, as in 7d or 1d12h.
type durationFlag time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)d(.*)$`)

func (d *durationFlag) Set(text string) error {
	const day = 24 * time.Hour
	var days float64
	text = strings.ToLower(strings.TrimSpace(text))
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64)
		text = "0s" + match[2]
	}
	rest, err := time.ParseDuration(text)
	total := time.Duration(days*float64(day)) + rest
	if err != nil || total <= 0 {
		return errors.New("a duration is above zero, with the units s, m, h or d, as in 90s or 1d12h")
	}
	*d = durationFlag(total)
	return nil
}

func (d *durationFlag) String() string {
	duration := time.Duration(*d)
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}} {
		if duration > 0 && duration%unit.length == 0 {
			return strconv.FormatInt(int64(duration/unit.length), 10) + unit.name
		}
	}
	return duration.String()
}

func (*durationFlag) Type() string { return "duration" }
