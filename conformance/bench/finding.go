//go:build conformance

package main

import (
	"cmp"
	"slices"
)

// series sums up one contender's rounds.
type series struct {
	Name string `json:"name"`
	// Figure is the median of Rounds. A p99 is that of all rounds together, as one has too few operations for it.
	Figure float64   `json:"figure"`
	Unit   string    `json:"unit"`
	Rounds []float64 `json:"rounds"`

	Operations int     `json:"operations"`
	MedianMS   float64 `json:"median-ms"`
	P99MS      float64 `json:"p99-ms"`
	// CPUMS is the catalog's own processor time for an operation, where all its work was timed.
	CPUMS float64 `json:"cpu-ms,omitempty"`
	// LoggedBytes and StoredBytes are what an append adds to PostgreSQL's log and to its tables.
	LoggedBytes int64 `json:"logged-bytes,omitempty"`
	StoredBytes int64 `json:"stored-bytes,omitempty"`
	Conflicts   int   `json:"conflicts,omitempty"`
	// Errors includes those of the warm-up.
	Errors     int    `json:"errors"`
	FirstError string `json:"first-error,omitempty"`
}

func summarize(c contender, warmUps, rounds []sample) series {
	s := series{Name: c.name, Unit: c.figure.unit()}
	var warming, all sample
	for _, one := range warmUps {
		warming.add(one)
	}
	for _, one := range rounds {
		all.add(one)
		s.Rounds = append(s.Rounds, c.figure.of(one))
	}
	s.Operations, s.MedianMS, s.P99MS = len(all.latencies), medianLatency.of(all), p99Latency.of(all)
	s.Figure = median(s.Rounds)
	if c.figure == p99Latency {
		s.Figure = s.P99MS
	}
	count := int64(max(s.Operations, 1))
	s.CPUMS, s.LoggedBytes, s.StoredBytes = milliseconds(all.cpu)/float64(count), all.logged/count, all.stored/count
	s.Conflicts, s.Errors = all.conflicts, warming.errors+all.errors
	if err := cmp.Or(warming.firstError, all.firstError); err != nil {
		s.FirstError = err.Error()
	}
	return s
}

// target bounds the subject's figure divided by another contender's, or with no other the figure itself.
// One without a limit only shows the ratio.
type target struct {
	Against string  `json:"against,omitempty"`
	Limit   float64 `json:"limit,omitempty"`
	AtLeast bool    `json:"at-least,omitempty"`
	// Ratio is 0 unless both were measured.
	Ratio float64 `json:"ratio,omitempty"`
}

func atLeast(limit float64, against string) target {
	return target{Against: against, Limit: limit, AtLeast: true}
}

func atMost(limit float64, against string) target { return target{Against: against, Limit: limit} }

func beside(against string) target { return target{Against: against} }

func (t target) met() bool {
	return t.Limit != 0 && t.Ratio != 0 && (t.Ratio == t.Limit || t.Ratio > t.Limit == t.AtLeast)
}

// The verdicts.
const (
	met       = "met"
	missed    = "missed"
	notJudged = "not judged"
	failed    = "failed"
)

// finding is one line of the results.
type finding struct {
	Row     string   `json:"row"`
	Work    string   `json:"work"`
	Subject string   `json:"subject"`
	Series  []series `json:"series"`
	// Meeting any one of the targets is enough.
	Targets []target `json:"targets"`
	Verdict string   `json:"verdict"`
}

func (f *finding) series(name string) series {
	if i := slices.IndexFunc(f.Series, func(s series) bool { return s.Name == name }); i >= 0 {
		return f.Series[i]
	}
	return series{}
}

// judge fills in the ratios and the verdict. A figure that came with wrong answers proves nothing, whoever gave them.
func (f *finding) judge() {
	for i, t := range f.Targets {
		if t.Against == "" {
			f.Targets[i].Ratio = f.series(f.Subject).Figure
		} else if other := f.series(t.Against).Figure; other != 0 {
			f.Targets[i].Ratio = f.series(f.Subject).Figure / other
		}
	}
	switch {
	case slices.ContainsFunc(f.Series, func(s series) bool { return s.Errors > 0 }):
		f.Verdict = failed
	case slices.ContainsFunc(f.Targets, target.met):
		f.Verdict = met
	case slices.ContainsFunc(f.Targets, func(t target) bool { return t.Limit != 0 && t.Ratio != 0 }):
		f.Verdict = missed
	default:
		f.Verdict = notJudged
	}
}
