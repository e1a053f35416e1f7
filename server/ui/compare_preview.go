package ui

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// mergePreview is what a merge would do with the user's choices so far.
type mergePreview struct {
	Conflicts []conflictCard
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
	// Resolving a part of a table can reveal another conflict in it.
	const rounds = 4
	for range rounds {
		m.Outcome, err = s.applyMerge(c.Request().Context(), *p, spec.CommitOptions{DryRun: true}, false)
		if !errors.Is(err, fault.MergeConflict) {
			break
		}
		conflicts := branching.AsFailure(err).Conflicts
		chosen := false
		for _, conflict := range conflicts {
			chosen = m.addConflict(c, p, conflict) || chosen
		}
		m.Open = len(conflicts)
		if !chosen {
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

// addConflict reports whether it found a new choice of the user's.
func (m *mergePreview) addConflict(c echo.Context, p *mergeForm, conflict spec.Conflict) (chosen bool) {
	card := newConflictCard(conflict)
	if slices.ContainsFunc(m.Conflicts, func(other conflictCard) bool { return other.Field == card.Field }) {
		return false
	}
	card.Message = strings.ReplaceAll(card.Message, p.PinnedSource(), labelOf(p.Source))
	resolution, chosen := card.resolution(c.QueryParam(card.Field))
	if chosen {
		card.Choice = c.QueryParam(card.Field)
		p.addResolution(resolution)
	}
	m.Conflicts = append(m.Conflicts, card)
	return chosen
}

// resolutionOf returns how the merge would resolve a change, or "conflict" if it is still unresolved.
func (m mergePreview) resolutionOf(change spec.Change) string {
	name := dotted(change.Identifier)
	// The user's own choice says more than the outcome, and the last one for a table decides.
	for _, card := range slices.Backward(m.Conflicts) {
		if card.Kind == change.Kind && dotted(card.Identifier) == name {
			return cmp.Or(card.Choice, "conflict")
		}
	}
	if m.Outcome == nil {
		return ""
	}
	for _, merged := range m.Outcome.Changes {
		if merged.Resolution != "" && merged.Kind == change.Kind && dotted(merged.Identifier) == name {
			return merged.Resolution
		}
	}
	return ""
}
