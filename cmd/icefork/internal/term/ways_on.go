package term

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
)

// maxSuggestedTakes keeps a suggested command readable. The conflicts that it leaves are reported again.
const maxSuggestedTakes = 10

// Flag is a flag as it was typed. A switch has no value.
type Flag struct{ Name, Value string }

// Attempt is a command that met conflicts, or one that would do the same.
type Attempt struct {
	// Start is the command up to its flags, ready for a shell.
	Start string
	Flags []Flag
}

// AttemptOf returns a command as it was typed.
func AttemptOf(cmd *cobra.Command) Attempt {
	attempt := Attempt{Start: cmd.CommandPath()}
	for _, arg := range cmd.Flags().Args() {
		attempt.Start += " " + engines.ShellQuote(arg)
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		switch checked, isChecked := f.Value.(*checkedFlag); {
		case isChecked:
			for _, value := range checked.given {
				attempt.Flags = append(attempt.Flags, Flag{f.Name, value})
			}
		case f.Value.Type() == "bool" && f.Value.String() == "true":
			attempt.Flags = append(attempt.Flags, Flag{Name: f.Name})
		case f.Value.Type() != "bool" && f.Value.String() != "":
			attempt.Flags = append(attempt.Flags, Flag{f.Name, f.Value.String()})
		}
	})
	return attempt
}

// Keeping returns the attempt with only the flags that have these names.
func (a Attempt) Keeping(names ...string) Attempt {
	a.Flags = slices.DeleteFunc(slices.Clone(a.Flags), func(f Flag) bool { return !slices.Contains(names, f.Name) })
	return a
}

// With returns the command line with more flags, and without those that they replace.
func (a Attempt) With(more ...Flag) string {
	kept := slices.DeleteFunc(slices.Clone(a.Flags), func(old Flag) bool {
		return slices.ContainsFunc(more, func(f Flag) bool { return f.subject() == old.subject() })
	})
	line := a.Start
	for _, f := range append(kept, more...) {
		line += " --" + f.Name
		if f.Value != "" {
			line += " " + engines.ShellQuote(f.Value)
		}
	}
	return line
}

// subject is what a flag decides: for --take and --take-rows, a table's side.
func (f Flag) subject() string {
	if side := strings.LastIndex(f.Value, "="); side >= 0 && strings.HasPrefix(f.Name, "take") {
		return f.Value[:side+1]
	}
	return f.Name
}

// WaysOn returns rows of a label and a command, for the ways to merge without discarding a whole side.
func (a Attempt) WaysOn(conflicts []spec.Conflict) (ways [][]string) {
	var granularity string
	var takeRows []Flag
	var needsKey, bothAdded bool
	for _, c := range conflicts {
		if granularity != spec.GranularityRow && c.TryGranularity != "" {
			granularity = c.TryGranularity
		}
		isDuplicate := c.Reason == spec.ReasonDuplicateKeys || c.Reason == spec.ReasonDuplicateRows
		take := Flag{"take-rows", DottedName(c.Identifier) + "=" + spec.TakeSource}
		wasTried := slices.ContainsFunc(a.Flags, func(f Flag) bool {
			return f.Name == take.Name && f.subject() == take.subject()
		})
		if !wasTried && (isDuplicate || c.Reason == spec.ReasonRows && hasKey(c)) {
			takeRows = append(takeRows, take)
		}
		needsKey = needsKey || c.Reason == spec.ReasonRows && !hasKey(c)
		inBase := slices.ContainsFunc(c.Rows, func(row spec.RowConflict) bool { return row.Base != nil })
		bothAdded = bothAdded || isDuplicate && !inBase
	}
	add := func(applies bool, label string, flags ...Flag) {
		if applies {
			ways = append(ways, []string{label, a.With(flags[:min(len(flags), maxSuggestedTakes)]...)})
		}
	}
	add(granularity != "", "Merge by "+granularity+":", Flag{"granularity", granularity})
	add(needsKey, "Name the columns of a key:", Flag{"key", "COLUMNS"})
	add(len(takeRows) > 0, "Take the source's rows where they clash:", takeRows...)
	unionAll := Flag{"on-conflict", spec.OnConflictUnionAll}
	add(bothAdded && !slices.Contains(a.Flags, unionAll), "Keep both sides' appends:", unionAll)
	return ways
}

// Takes returns the narrowest --take that resolves each conflict, since taking one side discards the other side's rows.
func (a Attempt) Takes(conflicts []spec.Conflict) (takes []Flag) {
	byPartition := slices.ContainsFunc(a.Flags, func(f Flag) bool { return f.Name == "granularity" })
	for _, c := range conflicts {
		name := DottedName(c.Identifier)
		if !byPartition || len(c.Partitions) == 0 || c.Count > 0 {
			takes = append(takes, Flag{"take", name + "=" + spec.TakeSource})
			continue
		}
		for _, partition := range c.Partitions {
			takes = append(takes, Flag{"take", name + "[" + partition + "]=" + spec.TakeSource})
		}
	}
	return takes[:min(len(takes), maxSuggestedTakes)]
}

type attemptError struct {
	error
	attempt Attempt
}

func (e attemptError) Unwrap() error { return e.error }

// AsAttempt makes the report of err's conflicts build on another command than the one that was typed.
func AsAttempt(attempt Attempt, err error) error { return attemptError{err, attempt} }
