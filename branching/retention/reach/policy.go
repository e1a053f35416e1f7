package reach

import (
	"time"

	"github.com/icefork/icefork/spec"
)

// What GC keeps unless a request says otherwise.
const (
	DefaultRetainHistory = 30 * 24 * time.Hour
	DefaultMinFileAge    = 3 * 24 * time.Hour
)

// RetainHistory returns how much history a request keeps.
func RetainHistory(r spec.Retention) time.Duration {
	if r.RetainHistory == nil {
		return DefaultRetainHistory
	}
	return time.Duration(*r.RetainHistory)
}

// YoungSince returns the time from which a file is too young to delete.
func YoungSince(now time.Time, r spec.Retention) time.Time {
	minAge := DefaultMinFileAge
	if r.MinFileAge != nil {
		minAge = time.Duration(*r.MinFileAge)
	}
	// File times come from a coarser clock than ours, so they can lie a little in the past.
	const clockTick = 20 * time.Millisecond
	return now.Add(-max(minAge, clockTick))
}
