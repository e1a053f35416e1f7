package term

import (
	"errors"
	"time"

	"github.com/icefork/icefork/spec"
)

// DurationFlag is a positive duration that may count days, as in 7d or 1d12h.
type DurationFlag time.Duration

func (d *DurationFlag) Set(text string) error {
	parsed, err := spec.ParseDuration(text)
	if err != nil || parsed == 0 {
		return errors.New("a duration is above zero, with the units s, m, h or d, as in 90s or 1d12h")
	}
	*d = DurationFlag(parsed)
	return nil
}

func (d *DurationFlag) String() string { return spec.Duration(*d).String() }

func (*DurationFlag) Type() string { return "duration" }
