package ui

import (
	"context"
	"slices"

	"github.com/icefork/icefork/spec"
)

// checkRow is a check on the source. One that is required and was never reported has no status.
type checkRow struct {
	spec.Check
	Required bool
}

// contractRow is a contract of the target on a table that the merge changes.
type contractRow struct {
	Table    spec.Identifier
	Breaches []string
	// Judged is false while the merge does not get as far as its rules.
	Judged bool
}

// judge sets the target's rules beside what the trial found.
// It leaves in the trial only the violations that have no row.
func (s *site) judge(ctx context.Context, view *compareView) error {
	// A target that is no branch has no rules, and the trial tells of whatever else is refused.
	rules, err := s.Lake.Rules(ctx, view.Target)
	if err := s.tolerate(err, new("")); err != nil {
		return err
	}
	checks, err := s.Lake.Checks(ctx, "@"+view.SourceHash)
	if err := s.tolerate(err, new("")); err != nil {
		return err
	}
	for _, check := range checks.Checks {
		view.Checks = append(view.Checks, checkRow{check, slices.Contains(rules.RequiredChecks, check.Name)})
	}
	for _, name := range rules.RequiredChecks {
		if !slices.ContainsFunc(checks.Checks, func(check spec.Check) bool { return check.Name == name }) {
			view.Checks = append(view.Checks, checkRow{spec.Check{CheckRequest: spec.CheckRequest{Name: name}}, true})
		}
	}

	changes := view.Changes.Changes
	if view.Outcome != nil {
		changes = view.Outcome.Changes
	}
	changed := map[string]bool{}
	for _, change := range changes {
		changed[dotted(change.Identifier)] = true
	}
	judged := view.Outcome != nil || len(view.Violations) > 0
	for _, contract := range rules.Contracts {
		row, name := contractRow{Table: contract.Table, Judged: judged}, dotted(contract.Table)
		view.Violations = slices.DeleteFunc(view.Violations, func(v spec.Violation) bool {
			breach := v.Rule == spec.RuleContracts && dotted(v.Identifier) == name
			if breach {
				row.Breaches = append(row.Breaches, v.Message)
			}
			return breach
		})
		if changed[name] || row.Breaches != nil {
			view.Contracts = append(view.Contracts, row)
		}
	}
	if len(rules.RequiredChecks) > 0 {
		view.Violations = slices.DeleteFunc(view.Violations, func(v spec.Violation) bool {
			return v.Rule == spec.RuleRequiredChecks
		})
	}
	return nil
}
