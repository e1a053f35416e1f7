package term

import (
	"fmt"

	"github.com/icefork/icefork/spec"
)

// Action words what a command does, as in "Merged" or "Would merge", "etl into main".
type Action struct {
	Verb, Done, Object string
}

func (o *Output) AnswerOutcome(did Action, outcome spec.Outcome) error {
	return o.Answer(outcome, func() { o.PrintOutcome(did, outcome) })
}

func (o *Output) PrintOutcome(did Action, outcome spec.Outcome) {
	switch {
	case outcome.Status == spec.StatusUpToDate:
		o.Out.Line("Already up to date (%s).", ShortHash(outcome.Hash))
	case outcome.DryRun:
		o.Out.Line("Would %s %s: %s", did.Verb, did.Object, Count(len(outcome.Changes), "change"))
	default:
		o.Out.Line("%s %s as %s: %s", did.Done, did.Object, ShortHash(outcome.Hash), Count(len(outcome.Changes), "change"))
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
}

func formatResolution(resolution string) string {
	switch resolution {
	case "":
		return ""
	case spec.ResolvedByUnion:
		return "(kept the appends of both sides)"
	case spec.ResolvedByPartition:
		return "(combined by partition)"
	case spec.ResolvedByProperties:
		return "(combined key by key)"
	}
	return fmt.Sprintf("(took the %s)", resolution)
}

// ChangeHeading is what happened, to what kind of entry, and to which.
func ChangeHeading(change spec.Change) []string {
	name := DottedName(change.Identifier)
	if change.RenamedFrom != nil {
		name = DottedName(*change.RenamedFrom) + " -> " + name
	}
	return []string{change.Change, string(change.Kind), name}
}
