package term

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/icefork/icefork/spec"
)

// PrintVerification prints the problems that verify found, and what it checked.
func PrintVerification(out *Printer, v spec.Verification) {
	for _, problem := range v.Problems {
		out.Line("%s", problem.Message)
		rows := [][]string{{"refs:", "none, only past commits"}}
		if len(problem.Refs) > 0 {
			rows[0][1] = SomeOf(problem.Refs, len(problem.Refs))
		}
		var tables []string
		for _, table := range problem.Tables {
			tables = append(tables, DottedName(table))
		}
		if len(tables) > 0 {
			rows = append(rows, []string{"tables:", SomeOf(tables, len(tables))})
		}
		out.Table("  ", rows)
		out.Blank()
	}
	found := Count(v.ProblemCount, "problem")
	if v.ProblemCount == 0 {
		found = "no problems"
	} else if v.ProblemCount > len(v.Problems) {
		found += ", of which " + humanize.Comma(int64(len(v.Problems))) + " are shown"
	}
	out.Line("Checked %s, %s and %s: %s.",
		Count(v.Commits, "commit"), Count(v.TreeNodes, "tree node"), Count(v.Files, "file"), found)
}

// GCWarnings describes the garbage that a job did not free.
func GCWarnings(job spec.GCJob) (warnings []string) {
	for _, folder := range job.Spared {
		warnings = append(warnings, fmt.Sprintf("%s is left alone, since %s", folder.Location, folder.Reason))
	}
	if more := job.SparedCount - int64(len(job.Spared)); more > 0 {
		warnings = append(warnings, fmt.Sprintf("the same goes for %s", Count(more, "more folder")))
	}
	for _, left := range job.Left {
		warnings = append(warnings, fmt.Sprintf("%s is left for the next collection: %s", left.Location, left.Error))
	}
	if more := job.LeftCount - int64(len(job.Left)); more > 0 {
		warnings = append(warnings, fmt.Sprintf("the same goes for %s more", humanize.Comma(more)))
	}
	return warnings
}

// AnswerCredential prints nothing but the credential on standard output, for a script to keep.
func (o *Output) AnswerCredential(p spec.Principal) error {
	return o.Answer(p, func() {
		o.Notes.Line("The credential of %s, with the roles %s. It is not shown again:", p.Name, WordsOrNone(p.Roles))
		o.Out.Line("%s:%s", p.Name, p.Secret)
	})
}
