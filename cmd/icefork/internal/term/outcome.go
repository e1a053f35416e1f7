package term

import (
	"fmt"

	"github.com/icefork/icefork/spec"
)

// Action names what a command does, as in {"merge", "Merged", "etl into main"}.
type Action struct {
	Verb, Done, Object string
}

// AnswerOutcome makes an outcome the command's answer.
func (o *Output) AnswerOutcome(action Action, outcome spec.Outcome) error {
	return o.Answer(outcome, func() { o.PrintOutcome(action, outcome) })
}

// PrintOutcome prints an outcome as text, with its changes and warnings.
func (o *Output) PrintOutcome(action Action, outcome spec.Outcome) {
	switch {
	case outcome.Status == spec.StatusUpToDate:
		o.Out.Line("Already up to date (%s).", ShortHash(outcome.Hash))
	case outcome.DryRun:
		o.Out.Line("Would %s %s: %s", action.Verb, action.Object, Count(len(outcome.Changes), "change"))
	default:
		o.Out.Line("%s %s as %s: %s",
			action.Done, action.Object, ShortHash(outcome.Hash), Count(len(outcome.Changes), "change"))
	}
	var rows [][]string
	for _, change := range outcome.Changes {
		rows = append(rows, append(ChangeHeading(change), formatResolution(change.Resolution)))
	}
	if len(rows) > 0 {
		o.Out.Blank()
		o.Out.Table("  ", rows)
	}
	for _, warning := range outcome.Warnings {
		about := DottedName(warning.Identifier)
		if about != "" {
			about += ": "
		}
		o.Notes.Line("warning: %s%s [%s]", about, warning.Message, warning.Code)
	}
	if outcome.ExpectedTables != "" && outcome.Status == spec.StatusApplied {
		o.Out.Blank()
		o.Out.Line("To do only this, replace --dry-run with --expected-tables %s", outcome.ExpectedTables)
	}
}

func formatResolution(resolution string) string {
	switch resolution {
	case "":
		return ""
	case spec.ResolvedByUnion:
		return "(kept the appends of both sides)"
	case spec.ResolvedByPartition:
		return "(combined by partition)"
	case spec.ResolvedByRow:
		return "(combined by row)"
	case spec.ResolvedByProperties:
		return "(combined key by key)"
	}
	return fmt.Sprintf("(took the %s)", resolution)
}

// ChangeHeading returns what happened to an entry, the entry's kind, and its name.
func ChangeHeading(change spec.Change) []string {
	name := DottedName(change.Identifier)
	if change.RenamedFrom != nil {
		name = DottedName(*change.RenamedFrom) + " -> " + name
	}
	return []string{change.Change, string(change.Kind), name}
}
