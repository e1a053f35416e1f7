package main

import (
	"fmt"

	"github.com/icefork/icefork/spec"
)

// action words what a command does, as in "Merged" or "Would merge", "etl into main".
type action struct {
	verb, done, object string
}

func (a *app) printOutcome(did action, outcome spec.Outcome) error {
	return a.answer(outcome, func() { a.describeOutcome(did, outcome) })
}

func (a *app) describeOutcome(did action, outcome spec.Outcome) {
	switch {
	case outcome.Status == spec.StatusUpToDate:
		a.out.line("Already up to date (%s).", shortHash(outcome.Hash))
	case outcome.DryRun:
		a.out.line("Would %s %s: %s", did.verb, did.object, count(len(outcome.Changes), "change"))
	default:
		a.out.line("%s %s as %s: %s", did.done, did.object, shortHash(outcome.Hash), count(len(outcome.Changes), "change"))
	}
	var rows [][]string
	for _, change := range outcome.Changes {
		rows = append(rows, append(changeHeading(change), formatResolution(change.Resolution)))
	}
	if len(rows) > 0 {
		a.out.blank()
		a.out.table("  ", rows)
	}
	for _, warning := range outcome.Warnings {
		about := dottedName(warning.Identifier)
		if about != "" {
			about += ": "
		}
		a.notes.line("warning: %s%s [%s]", about, warning.Message, warning.Code)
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
