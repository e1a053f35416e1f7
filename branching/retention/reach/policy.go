package reach

import (
	"cmp"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
)

// What GC keeps unless a request or the lake says otherwise.
const (
	DefaultRetainHistory = 30 * 24 * time.Hour
	DefaultMinFileAge    = 3 * 24 * time.Hour
)

// RetainHistory returns how much history a request keeps.
func RetainHistory(lake *branching.Lake, r spec.Retention) time.Duration {
	return time.Duration(*cmp.Or(r.RetainHistory, lake.Retention.RetainHistory, new(spec.Duration(DefaultRetainHistory))))
}

// YoungSince returns the time from which a file is too young to delete.
func YoungSince(lake *branching.Lake, now time.Time, r spec.Retention) time.Time {
	minAge := time.Duration(*cmp.Or(r.MinFileAge, lake.Retention.MinFileAge, new(spec.Duration(DefaultMinFileAge))))
	// File times come from a coarser clock than ours, so they can lie a little in the past.
	const clockTick = 20 * time.Millisecond
	return now.Add(-max(minAge, clockTick))
}
