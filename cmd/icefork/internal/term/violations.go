package term

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/icefork/icefork/spec"
)

func (o *Output) reportViolations(failure *spec.Failure) {
	o.Notes.Line("%s", Headline(failure.Detail.Message, failure.Violations))
	o.Notes.Blank()
	o.Notes.Table("  ", ViolationRows(failure.Violations))
	o.Notes.Blank()
	o.Notes.Line("Nothing was changed. %s", remedy(failure.Violations[0].Rule))
}

// Headline drops the violations from the end of a message.
// The server repeats them there for engines, which show nothing else.
func Headline(message string, violations []spec.Violation) string {
	if len(violations) == 0 {
		return message
	}
	first := violations[0]
	for _, repeated := range []string{first.Identifier.String() + ": " + first.Message, first.Message} {
		if before, _, found := strings.Cut(message, ": "+repeated); found {
			return before
		}
	}
	return message
}

// ViolationRows returns violations as rows for Printer.Table.
func ViolationRows(violations []spec.Violation) [][]string {
	named := slices.ContainsFunc(violations, func(v spec.Violation) bool { return DottedName(v.Identifier) != "" })
	var rows [][]string
	for _, violation := range violations {
		row := []string{fmt.Sprintf("%s [%s]", violation.Message, violation.Rule)}
		if named {
			row = []string{cmp.Or(DottedName(violation.Identifier), "-"), row[0]}
		}
		rows = append(rows, row)
	}
	return rows
}

func remedy(rule string) string {
	switch rule {
	case spec.RuleMergeOnly:
		return "Make the change on another branch, and merge that."
	case spec.RuleRequiredChecks, spec.RuleStrictRun:
		return "A check counts only on the commit that is merged: see icefork checks --help."
	case spec.RuleProtected:
		return "Remove the branch's rules first, with icefork rules delete."
	}
	return "Correct the work on its branch, or change the rules with icefork rules apply."
}
