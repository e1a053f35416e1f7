package ui

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// conflictRow is a conflict with the side that the user chose, if any.
type conflictRow struct {
	spec.Conflict
	// Field is the name of its radio buttons.
	Field, Take string
	// Narrow is set if the choice is about the partitions alone, and the rest of the table merges.
	Narrow bool
}

// trial is what a merge would do with the choices that have been made.
type trial struct {
	Conflicts []conflictRow
	// Open counts the conflicts that remain.
	Open int
	// Outcome is nil if the merge would be refused. Violations or Obstacle then say why, unless conflicts do.
	Outcome    *spec.Outcome
	Violations []spec.Violation
	Obstacle   string
	// ReadOnly is set if the obstacle is that this user cannot write to the target.
	ReadOnly bool
}

// Ready reports whether the merge would make a commit.
func (t trial) Ready() bool { return t.Outcome != nil && t.Outcome.Status == spec.StatusApplied }

// try makes dry runs, and gives p the resolutions of the conflicts that it meets. A choice
// in the address that answers no conflict is ignored: the lake would apply it all the same.
func (s *site) try(c echo.Context, p *proposal) (t trial, err error) {
	// A choice of partitions can bring another conflict of that table to light.
	const rounds = 4
	for range rounds {
		t.Outcome, err = s.carryOut(c.Request().Context(), *p, spec.CommitOptions{DryRun: true}, false)
		if !errors.Is(err, fault.MergeConflict) {
			break
		}
		conflicts, chosen := branching.AsFailure(err).Conflicts, len(p.Resolutions)
		for _, conflict := range conflicts {
			t.meet(c, p, conflict)
		}
		if t.Open = len(conflicts); len(p.Resolutions) == chosen {
			break
		}
	}
	if errors.Is(err, fault.MergeConflict) && t.Open > 0 {
		return t, nil
	}
	if t.Open = 0; errors.Is(err, fault.RuleViolation) {
		if t.Violations = branching.AsFailure(err).Violations; len(t.Violations) > 0 {
			return t, nil
		}
	}
	t.ReadOnly = s.statusOf(err) == http.StatusForbidden
	err = s.tolerate(err, &t.Obstacle)
	t.Obstacle = strings.ReplaceAll(t.Obstacle, p.PinnedSource(), labelOf(p.Source))
	return t, err
}

// lastChanges finds, in a conflict's message, the commit in which each side last changed the table.
var lastChanges = regexp.MustCompile(`\([0-9a-f]{8}, `)

func (t *trial) meet(c echo.Context, p *proposal, conflict spec.Conflict) {
	row := conflictRow{
		Conflict: conflict, Narrow: p.Granularity == spec.GranularityPartition && len(conflict.Partitions) > 0,
	}
	// A choice lapses when either side writes to the table again, so it never covers work that was not seen.
	seen := []string{string(row.Kind), dotted(row.Identifier), row.Source, row.Target}
	row.Field = "take-" + digest(slices.Concat(seen, row.Partitions, lastChanges.FindAllString(row.Message, -1))...)
	if slices.ContainsFunc(t.Conflicts, func(met conflictRow) bool { return met.Field == row.Field }) {
		return
	}
	row.Message = strings.ReplaceAll(row.Message, p.PinnedSource(), labelOf(p.Source))
	if take := c.QueryParam(row.Field); take == spec.TakeSource || take == spec.TakeTarget {
		resolution := spec.Resolution{Identifier: row.Identifier, Take: take}
		if row.Take = take; row.Narrow {
			resolution.Partitions = row.Partitions
		}
		p.Resolutions = append(p.Resolutions, resolution)
	}
	t.Conflicts = append(t.Conflicts, row)
}

// resolutionOf is how the merge would settle a change: as the lake names that, or "conflict" while it is open.
func (t trial) resolutionOf(change spec.Change) string {
	name := dotted(change.Identifier)
	if t.Outcome != nil {
		for _, merged := range t.Outcome.Changes {
			if merged.Resolution != "" && merged.Kind == change.Kind && dotted(merged.Identifier) == name {
				return merged.Resolution
			}
		}
	}
	for _, row := range t.Conflicts {
		if row.Kind == change.Kind && dotted(row.Identifier) == name {
			return cmp.Or(row.Take, "conflict")
		}
	}
	return ""
}
