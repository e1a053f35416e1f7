package branching

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/branching/rules"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Refusal is the error for broken rules, or nil if there are none. Its message
// tells the first few, because that is all that an engine shows.
func Refusal(kind fault.Kind, subject string, violations []spec.Violation) error {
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

// guard refuses a draft that breaks its branch's rules. The draft lands only while those are the same.
func (l *Lake) guard(ctx context.Context, d *Draft, transitions []transition) error {
	r, err := rulesOf(d.branch)
	if r == nil || err != nil || d.Housekeeping || len(transitions) == 0 && d.merge == nil {
		return err
	}
	if d.merge == nil {
		keys := make([]entry.Key, len(transitions))
		for i, t := range transitions {
			keys[i] = t.key
		}
		if err := checkDirectWrite(d.branch, r, keys...); err != nil {
			return err
		}
	}

	// Checks are not part of any tree, so they are looked at again as the draft lands.
	violations, err := missingChecks(ctx, l.store, d, r)
	if err != nil {
		return err
	}
	d.also = append(d.also, func(tx *store.Tx) error {
		if violations, err := missingChecks(ctx, tx, d, r); err != nil || len(violations) == 0 {
			return err
		}
		return errStale
	})
	surprises, err := forbiddenSurprises(ctx, d, r)
	if err != nil {
		return err
	}
	breaches, err := breachedContracts(ctx, d.Batch.Files, r.Contracts, transitions)
	if err != nil {
		return err
	}
	violations = slices.Concat(violations, surprises, breaches)
	if slices.ContainsFunc(violations, func(v spec.Violation) bool { return Hides(d.rights, v.Identifier) }) {
		return d.refuseHidden()
	}
	return Refusal(fault.RuleViolation, "cannot change "+string(d.branch.Name), violations)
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
	return Refusal(fault.Forbidden, "cannot write to "+string(branch.Name), violations)
}

// missingChecks holds whatever takes up another state to the checks of the commit that it comes from.
// An engine's write comes from none, and is for merge-only to refuse.
func missingChecks(ctx context.Context, from CheckReader, d *Draft, r *spec.Rules) (violations []spec.Violation, err error) {
	if len(r.RequiredChecks) == 0 || d.outcome == nil {
		return nil, nil
	}
	if d.source == nil {
		return []spec.Violation{{Rule: spec.RuleRequiredChecks, Message: "this change comes from no commit that could be checked: make it on another branch, and merge that"}}, nil
	}
	checks, err := from.Checks(ctx, d.source.ID)
	for _, name := range r.RequiredChecks {
		verdict := "has not been reported"
		if i := slices.IndexFunc(checks, func(c store.Check) bool { return c.Name == name }); i >= 0 {
			verdict = checks[i].Status
		}
		if verdict != spec.CheckPassed {
			violations = append(violations, spec.Violation{
				Rule: spec.RuleRequiredChecks, Message: fmt.Sprintf("the required check %q %s on %s", name, verdict, d.source.Hash.Short()),
			})
		}
	}
	return violations, err
}

// forbiddenSurprises turns the warnings that the rules do not allow into violations.
func forbiddenSurprises(ctx context.Context, d *Draft, r *spec.Rules) (violations []spec.Violation, err error) {
	if r.AllowBreakingChanges && r.AllowTableReplacement {
		return nil, nil
	}
	outcome := d.outcome
	if outcome == nil {
		outcome = &spec.Outcome{}
		if err := report(ctx, d, outcome, nil); err != nil {
			return nil, err
		}
	}
	for _, w := range outcome.Warnings {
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

// breachedContracts judges the tables that the transitions change, as they will be.
func breachedContracts(ctx context.Context, files *tableio.Files, contracts []spec.Contract, transitions []transition) (violations []spec.Violation, err error) {
	for _, c := range contracts {
		key, err := entry.Relations.Key(c.Table)
		if err != nil {
			return nil, err
		}
		i, changed := slices.BinarySearchFunc(transitions, key, func(t transition, key entry.Key) int { return strings.Compare(string(t.key), string(key)) })
		if !changed || entry.SameContent(transitions[i].before, transitions[i].after) {
			continue
		}
		breaches, err := judge(ctx, files, c, transitions[i])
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

func judge(ctx context.Context, files *tableio.Files, c spec.Contract, t transition) (breaches []string, err error) {
	if !t.after.IsTable() {
		if t.after == nil && !t.before.IsTable() {
			return nil, nil
		}
		return []string{"the name has a contract, and would no longer be a table's"}, nil
	}
	after, err := files.TableOf(ctx, t.after)
	if err != nil {
		return nil, err
	}
	if breaches, err = rules.Judge(c, after, files.LiveFiles(ctx, after, manifest.Everything)); err != nil {
		return nil, err
	}
	if !c.AppendOnly || !t.before.IsTable() {
		return breaches, nil
	}
	before, err := files.TableOf(ctx, t.before)
	if err != nil {
		return nil, err
	}
	ctx, done := files.Scope(ctx)
	defer done()
	side, err := readSide(ctx, files, t.before, t.after, before, after)
	if err == nil && !conflict.OnlyAppended(side) {
		breaches = append(breaches, "the table is append-only, and this does more than append or compact")
	}
	return breaches, err
}
