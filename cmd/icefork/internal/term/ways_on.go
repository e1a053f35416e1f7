package term

import (
	"slices"

	"github.com/icefork/icefork/spec"
)

// LosslessWays returns rows of a label and a command, for the strategies that may keep the work of both sides.
func (a Attempt) LosslessWays(conflicts []spec.Conflict) (ways [][]string) {
	var granularity string
	var needsKey, bothAdded bool
	finer := a
	for _, c := range conflicts {
		finer = finer.withoutTakesOf(c.Identifier) // the take of one partition keeps its table from merging by row
		if granularity != spec.GranularityRow && c.TryGranularity != "" {
			granularity = c.TryGranularity
		}
		needsKey = needsKey || c.Reason == spec.ReasonRows && !hasKey(c)
		inBase := slices.ContainsFunc(c.Rows, func(row spec.RowConflict) bool { return row.Base != nil })
		bothAdded = bothAdded || isDuplicate(c) && !inBase
	}
	if granularity != "" {
		ways = append(ways, []string{"Merge by " + granularity + ":", finer.With(Flag{"granularity", granularity})})
	}
	if needsKey {
		ways = append(ways, []string{"Merge by key:", "add --key, with the columns that identify a row"})
	}
	if unionAll := (Flag{"on-conflict", spec.OnConflictUnionAll}); bothAdded && !slices.Contains(a.Flags, unionAll) {
		ways = append(ways, []string{"Keep both sides' rows, duplicates too:", a.With(unionAll)})
	}
	return ways
}

func (a Attempt) withoutTakesOf(table spec.Identifier) Attempt {
	whole := Flag{"take", DottedName(table) + "=" + spec.TakeSource}
	a.Flags = slices.DeleteFunc(slices.Clone(a.Flags), func(f Flag) bool { return f.yieldsTo(whole) })
	return a
}

func isDuplicate(c spec.Conflict) bool {
	return c.Reason == spec.ReasonDuplicateKeys || c.Reason == spec.ReasonDuplicateRows
}

// TakeRowsWay returns a row for --take-rows if that can settle a conflict, and otherwise none.
func (a Attempt) TakeRowsWay(conflicts []spec.Conflict) [][]string {
	var takes []Flag
	for _, c := range conflicts {
		take := Flag{"take-rows", DottedName(c.Identifier) + "=" + spec.TakeSource}
		wasTried := slices.ContainsFunc(a.Flags, func(f Flag) bool { return f.Name == take.Name && f.yieldsTo(take) })
		if !wasTried && (isDuplicate(c) || c.Reason == spec.ReasonRows && hasKey(c)) {
			takes = append(takes, take)
		}
	}
	if takes == nil {
		return nil
	}
	return [][]string{{"Discard the target's rows that clash:", a.With(takes...)}}
}

// TakeWay returns a row with the narrowest --take that settles each conflict.
func (a Attempt) TakeWay(conflicts []spec.Conflict) []string {
	var takes []Flag
	for _, c := range conflicts {
		name := DottedName(c.Identifier)
		if c.Identifier.Name == "" {
			name += ".*"
		}
		if len(c.Partitions) == 0 || c.Count > 0 {
			takes = append(takes, Flag{"take", name + "=" + spec.TakeSource})
			continue
		}
		for _, partition := range c.Partitions {
			takes = append(takes, Flag{"take", name + "[" + partition + "]=" + spec.TakeSource})
		}
	}
	return []string{"Discard the target's changes:", a.With(takes...)}
}
