//go:build conformance && unix

package robustness

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icefork/icefork/spec"
)

// tally counts what happened in a run, by name.
type tally map[string]int

// What a run must have seen, besides its faults, to show anything.
const (
	seenSettled     = "commits whose COMMIT met a fault, acknowledged by the same request"
	seenKeyedRepeat = "repeats with a key, acknowledged for an earlier attempt's commit"
	seenPlainRepeat = "repeats without a key, acknowledged for an earlier attempt's commit"
	seenMerge       = "merges that made a commit"
	seenExpiry      = "commits of snapshot expiry"
	seenSweep       = "runs failed by a sweep"
)

func faultLine(kind string) string { return "fault: " + kind }

func outcomeLine(kind, outcome string) string { return "operation: " + kind + ", " + outcome }

func count(h *history) tally {
	t, c := tally{"events": len(h.Feed)}, newChecker(h)
	for _, f := range h.Faults {
		t[faultLine(f.Kind)]++
		for _, label := range f.Labels {
			if c.authors[label].attempt.succeeded() {
				t[seenSettled]++
			}
		}
	}
	for _, o := range h.Operations {
		l, landed := c.landings[o]
		_, exists := h.Heads[o.Branch]
		outcome := o.outcome()
		switch {
		case outcome == unknown && (landed || o.Kind == opCreate && exists):
			outcome += ", landed"
		case outcome == acknowledged && landed && !l.attempt.succeeded() && o.Keyed:
			t[seenKeyedRepeat]++
		case outcome == acknowledged && landed && !l.attempt.succeeded():
			t[seenPlainRepeat]++
		}
		t[outcomeLine(o.Kind, outcome)]++
		if landed && o.Kind == opMerge {
			t[seenMerge]++
		}
		for _, a := range o.Attempts {
			t[strings.TrimSpace(fmt.Sprintf("status: %03d %s", a.Status, a.Type))]++
		}
	}
	for _, commit := range h.Commits {
		if isExpiry(commit) {
			t[seenExpiry]++
		}
	}
	for _, e := range h.Feed {
		if e.Type == spec.EventRunFailed {
			t[seenSweep]++
		}
	}
	return t
}

func (t tally) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&text, "%7d  %s\n", t[name], name)
	}
	return text.String()
}
