//go:build conformance

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// report is all that a run found.
type report struct {
	Machine  string    `json:"machine"`
	Size     string    `json:"size"`
	Rounds   int       `json:"rounds"`
	Encoding string    `json:"accept-encoding"`
	Findings []finding `json:"findings"`
}

// digits keeps three that matter, and all before the point.
func digits(value float64) string {
	if value >= 99.5 || value == 0 {
		return humanize.Comma(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(value))), 64)
}

func (s series) figure() string {
	return strings.Replace(digits(s.Figure)+" "+s.Unit, " /", "/", 1)
}

func (t target) describe(unit string) (goal, result string) {
	bound := "≤"
	if t.AtLeast {
		bound = "≥"
	}
	limit := strconv.FormatFloat(t.Limit, 'g', 3, 64)
	if t.Against == "" {
		return fmt.Sprintf("%s %s %s", bound, limit, unit), ""
	}
	if t.Limit != 0 {
		goal = fmt.Sprintf("%s %s× %s", bound, limit, t.Against)
	}
	if t.Ratio != 0 {
		result = fmt.Sprintf("%s× %s", digits(t.Ratio), t.Against)
	}
	return goal, result
}

func (f finding) describe() (goal, result string) {
	var goals, results []string
	for _, t := range f.Targets {
		goal, result := t.describe(f.series(f.Subject).Unit)
		goals, results = append(goals, goal), append(results, result)
	}
	blank := func(text string) bool { return text == "" }
	return strings.Join(slices.DeleteFunc(goals, blank), ", or "), strings.Join(slices.DeleteFunc(results, blank), ", ")
}

func (r report) markdown() string {
	var out strings.Builder
	line := func(cells ...string) { out.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	heading := func(cells ...string) {
		line(cells...)
		out.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
	}
	fmt.Fprintf(&out, "%s. Size %s, %d rounds, `Accept-Encoding: %s`.\n\n", r.Machine, r.Size, r.Rounds, r.Encoding)

	heading("Row", "Work", "Figure", "Ratio", "Target", "Verdict")
	for _, f := range r.Findings {
		goal, result := f.describe()
		line(f.Row, f.Work, f.series(f.Subject).figure(), result, goal, f.Verdict)
	}
	out.WriteString("\n")

	heading("Work", "Contender", "Figure", "Spread of rounds", "Median, ms", "p99, ms", "CPU, ms", "Operations", "409s",
		"Errors")
	var notes []string
	unlessZero := func(value float64) string {
		if value == 0 {
			return ""
		}
		return digits(value)
	}
	for _, f := range r.Findings {
		work := f.Work
		for _, s := range f.Series {
			line(work, s.Name, s.figure(), digits(slices.Min(s.Rounds))+" to "+digits(slices.Max(s.Rounds)),
				unlessZero(s.MedianMS), unlessZero(s.P99MS),
				unlessZero(s.CPUMS), strconv.Itoa(s.Operations), strconv.Itoa(s.Conflicts), strconv.Itoa(s.Errors))
			work = ""
			if s.LoggedBytes > 0 {
				notes = append(notes, fmt.Sprintf("\n%s: a commit of %s adds %s bytes to PostgreSQL's log, and %s to its tables.\n",
					f.Work, s.Name, humanize.Comma(s.LoggedBytes), humanize.Comma(s.StoredBytes)))
			}
			if s.Errors > 0 {
				notes = append(notes, fmt.Sprintf("\n%s: the first error of %s was %q.\n", f.Work, s.Name, s.FirstError))
			}
		}
	}
	return out.String() + strings.Join(notes, "")
}

func (r report) save(folder string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666) }
	return errors.Join(write("results.json", string(data)+"\n"), write("results.md", r.markdown()),
		write("results.svg", r.chart()))
}
