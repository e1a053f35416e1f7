package branching

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/branching/rules"
	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// RuleError is the error for broken rules, or nil if there are none. Its message
// tells the first few, because that is all that an engine shows.
func RuleError(kind fault.Kind, subject string, violations []spec.Violation) error {
	if len(violations) == 0 {
		return nil
	}
	const told = 3
	var reasons []string
	for _, v := range violations[:min(len(violations), told)] {
		reasons = append(reasons, strings.TrimPrefix(v.Identifier.String()+": "+v.Message, ": "))
	}
	if len(violations) > told {
		reasons = append(reasons, fmt.Sprintf("and %d more", len(violations)-told))
	}
	message := fmt.Sprintf("%s: %s: %s", subject, english.Plural(len(violations), "broken rule", ""), strings.Join(reasons, "; "))
	return &spec.Failure{Detail: spec.ErrorDetail{Type: kind, Message: message}, Violations: violations}
}

func rulesOf(branch *store.Ref) (*spec.Rules, error) {
	if branch.Rules == "" {
		return nil, nil
	}
	var r spec.Rules
	return &r, json.Unmarshal([]byte(branch.Rules), &r)
}

// checkRules refuses a draft that breaks its branch's rules. The draft lands only while those are the same.
func (l *Lake) checkRules(ctx context.Context, d *Draft, changes []state.Change) error {
	r, err := rulesOf(d.Branch)
	if r == nil || err != nil || d.Origin.Kind == Housekeeping || len(changes) == 0 && !d.IsMerge() {
		return err
	}
	if !d.IsMerge() {
		keys := make([]entry.Key, len(changes))
		for i, t := range changes {
			keys[i] = t.Key
		}
		if err := checkDirectWrite(d.Branch, r, keys...); err != nil {
			return err
		}
	}

	// Checks are not part of any tree, so they are looked at again as the draft lands.
	violations, err := missingChecks(ctx, l.store, d, r)
	if err != nil {
		return err
	}
	d.inTx = append(d.inTx, func(tx *store.Tx) error {
		if violations, err := missingChecks(ctx, tx, d, r); err != nil || len(violations) == 0 {
			return err
		}
		return errStale
	})
	surprises, err := forbiddenWarnings(ctx, d, r)
	if err != nil {
		return err
	}
	breaches, err := contractViolations(ctx, d.Batch.Files, r.Contracts, changes)
	if err != nil {
		return err
	}
	violations = slices.Concat(violations, surprises, breaches)
	if slices.ContainsFunc(violations, func(v spec.Violation) bool { return Hides(d.rights, v.Identifier) }) {
		return d.ErrHidden()
	}
	return RuleError(fault.RuleViolation, "cannot change "+string(d.Branch.Name), violations)
}

// checkDirectWrite applies merge-only to a write that is not a merge.
func checkDirectWrite(branch *store.Ref, r *spec.Rules, keys ...entry.Key) error {
	var violations []spec.Violation
	for _, key := range keys {
		if r != nil && r.MergeOnly && !rules.Exempts(*r, key) {
			violations = append(violations, spec.Violation{
				Rule: spec.RuleMergeOnly, Identifier: key.Identifier(),
				Message: "the branch is merge-only: make this change on another branch, or in a run, and merge that",
			})
		}
	}
	return RuleError(fault.Forbidden, "cannot write to "+string(branch.Name), violations)
}

// missingChecks holds whatever takes up another state to the checks of the commit that it comes from.
// An engine's write comes from none, and is for merge-only to refuse.
func missingChecks(ctx context.Context, from CheckReader, d *Draft, r *spec.Rules) (violations []spec.Violation, err error) {
	if len(r.RequiredChecks) == 0 || d.Origin.Kind == Direct {
		return nil, nil
	}
	if d.Origin.Source == nil {
		return []spec.Violation{{Rule: spec.RuleRequiredChecks, Message: "this change comes from no commit that could be checked: make it on another branch, and merge that"}}, nil
	}
	checks, err := from.Checks(ctx, d.Origin.Source.ID)
	for _, name := range r.RequiredChecks {
		verdict := "has not been reported"
		if i := slices.IndexFunc(checks, func(c store.Check) bool { return c.Name == name }); i >= 0 {
			verdict = checks[i].Status
		}
		if verdict != spec.CheckPassed {
			violations = append(violations, spec.Violation{
				Rule: spec.RuleRequiredChecks, Message: fmt.Sprintf("the required check %q %s on %s", name, verdict, d.Origin.Source.Hash.Short()),
			})
		}
	}
	return violations, err
}

// forbiddenWarnings turns the warnings that the rules do not allow into violations.
func forbiddenWarnings(ctx context.Context, d *Draft, r *spec.Rules) (violations []spec.Violation, err error) {
	if r.AllowBreakingChanges && r.AllowTableReplacement {
		return nil, nil
	}
	warnings := d.Origin.Warnings
	if d.Origin.Kind == Direct {
		if _, warnings, err = diff.Report(ctx, d.Batch.Files, d.Head, d.Changes(), nil); err != nil {
			return nil, err
		}
	}
	for _, w := range warnings {
		allowedBy := ""
		if w.Code == spec.WarningBreakingSchemaChange && !r.AllowBreakingChanges {
			allowedBy = "allow-breaking-changes"
		}
		if w.Code == spec.WarningTableReplaced && !r.AllowTableReplacement {
			allowedBy = "allow-table-replacement"
		}
		if allowedBy != "" {
			violations = append(violations, spec.Violation{Rule: w.Code, Identifier: w.Identifier, Message: w.Message + " (" + allowedBy + " would permit this)"})
		}
	}
	return violations, nil
}

// contractViolations judges the tables that the changes change, as they will be.
func contractViolations(ctx context.Context, files *tableio.Files, contracts []spec.Contract, changes []state.Change) (violations []spec.Violation, err error) {
	for _, c := range contracts {
		key, err := entry.Relations.Key(c.Table)
		if err != nil {
			return nil, err
		}
		i, changed := slices.BinarySearchFunc(changes, key, func(t state.Change, key entry.Key) int { return strings.Compare(string(t.Key), string(key)) })
		if !changed || entry.SameContent(changes[i].Before, changes[i].After) {
			continue
		}
		breaches, err := checkContract(ctx, files, c, changes[i])
		if tableio.IsBadFile(err) {
			breaches = []string{"the statistics cannot prove the contract, as a file cannot be read: " + err.Error()}
		} else if err != nil {
			return nil, err
		}
		for _, breach := range breaches {
			violations = append(violations, spec.Violation{Rule: spec.RuleContracts, Identifier: c.Table, Message: breach})
		}
	}
	return violations, nil
}

func checkContract(ctx context.Context, files *tableio.Files, c spec.Contract, t state.Change) (breaches []string, err error) {
	if !t.After.IsTable() {
		if t.After == nil && !t.Before.IsTable() {
			return nil, nil
		}
		return []string{"the name has a contract, and would no longer be a table's"}, nil
	}
	after, err := files.TableOf(ctx, t.After)
	if err != nil {
		return nil, err
	}
	if breaches, err = rules.Judge(c, after, files.LiveFiles(ctx, after, manifest.Everything)); err != nil {
		return nil, err
	}
	if !c.AppendOnly || !t.Before.IsTable() {
		return breaches, nil
	}
	before, err := files.TableOf(ctx, t.Before)
	if err != nil {
		return nil, err
	}
	ctx, done := files.Scope(ctx)
	defer done()
	side, err := diff.ReadSide(ctx, files, t.Before, t.After, before, after)
	if err == nil && !conflict.OnlyAppended(side) {
		breaches = append(breaches, "the table is append-only, and this does more than append or compact")
	}
	return breaches, err
}
