package main

import (
	"errors"
	"time"

	"github.com/icefork/icefork/spec"
)

// durationFlag is a positive duration that may count days, as in 7d or 1d12h.
type durationFlag time.Duration

func (d *durationFlag) Set(text string) error {
	parsed, err := spec.ParseDuration(text)
	if err != nil || parsed == 0 {
		return errors.New("a duration is above zero, with the units s, m, h or d, as in 90s or 1d12h")
	}
	*d = durationFlag(parsed)
	return nil
}

func (d *durationFlag) String() string { return spec.Duration(*d).String() }

func (*durationFlag) Type() string { return "duration" }
