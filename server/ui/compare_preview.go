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
	// PartitionsOnly is set if the choice covers only the conflicting partitions, and the rest of the table merges.
	PartitionsOnly bool
}

// mergePreview is what a merge would do with the user's choices so far.
type mergePreview struct {
	Conflicts []conflictRow
	// Open counts the conflicts that remain.
	Open int
	// Outcome is nil if the merge would be refused. Conflicts, Violations or Error then says why.
	Outcome    *spec.Outcome
	Violations []spec.Violation
	Error      string
	// ReadOnly is set if the error is that the user cannot write to the target.
	ReadOnly bool
}

// Ready reports whether the merge would make a commit.
func (m mergePreview) Ready() bool { return m.Outcome != nil && m.Outcome.Status == spec.StatusApplied }

// previewMerge dry-runs the merge, and adds to p the user's resolution of each conflict that it finds. It ignores a
// choice in the URL that matches no conflict, since the lake would apply the choice anyway.
func (s *site) previewMerge(c echo.Context, p *mergeForm) (m mergePreview, err error) {
	// Resolving some partitions can reveal another conflict in the same table.
	const rounds = 4
	for range rounds {
		m.Outcome, err = s.applyMerge(c.Request().Context(), *p, spec.CommitOptions{DryRun: true}, false)
		if !errors.Is(err, fault.MergeConflict) {
			break
		}
		conflicts := branching.AsFailure(err).Conflicts
		resolved := len(p.Resolutions)
		for _, conflict := range conflicts {
			m.addConflict(c, p, conflict)
		}
		m.Open = len(conflicts)
		if len(p.Resolutions) == resolved {
			break
		}
	}
	if errors.Is(err, fault.MergeConflict) && m.Open > 0 {
		return m, nil
	}
	m.Open = 0
	if errors.Is(err, fault.RuleViolation) {
		m.Violations = branching.AsFailure(err).Violations
	}
	if len(m.Violations) > 0 {
		return m, nil
	}
	m.ReadOnly = s.statusOf(err) == http.StatusForbidden
	err = s.showInline(err, &m.Error)
	m.Error = strings.ReplaceAll(m.Error, p.PinnedSource(), labelOf(p.Source))
	return m, err
}

// lastChanges finds, in a conflict's message, the commit in which each side last changed the table.
var lastChanges = regexp.MustCompile(`\([0-9a-f]{8}, `)

func (m *mergePreview) addConflict(c echo.Context, p *mergeForm, conflict spec.Conflict) {
	row := conflictRow{
		Conflict: conflict, PartitionsOnly: p.Granularity == spec.GranularityPartition && len(conflict.Partitions) > 0,
	}
	// The field's name changes when either side writes to the table again, so a choice never covers unseen work.
	seen := []string{string(row.Kind), dotted(row.Identifier), row.Source, row.Target}
	row.Field = "take-" + digest(slices.Concat(seen, row.Partitions, lastChanges.FindAllString(row.Message, -1))...)
	if slices.ContainsFunc(m.Conflicts, func(other conflictRow) bool { return other.Field == row.Field }) {
		return
	}
	row.Message = strings.ReplaceAll(row.Message, p.PinnedSource(), labelOf(p.Source))
	if take := c.QueryParam(row.Field); take == spec.TakeSource || take == spec.TakeTarget {
		resolution := spec.Resolution{Identifier: row.Identifier, Take: take}
		row.Take = take
		if row.PartitionsOnly {
			resolution.Partitions = row.Partitions
		}
		p.Resolutions = append(p.Resolutions, resolution)
	}
	m.Conflicts = append(m.Conflicts, row)
}

// resolutionOf returns how the merge would resolve a change, or "conflict" if it is still unresolved.
func (m mergePreview) resolutionOf(change spec.Change) string {
	name := dotted(change.Identifier)
	if m.Outcome != nil {
		for _, merged := range m.Outcome.Changes {
			if merged.Resolution != "" && merged.Kind == change.Kind && dotted(merged.Identifier) == name {
				return merged.Resolution
			}
		}
	}
	for _, row := range m.Conflicts {
		if row.Kind == change.Kind && dotted(row.Identifier) == name {
			return cmp.Or(row.Take, "conflict")
		}
	}
	return ""
}
