package branching

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
)

// storedRules is a branch's rules as its row holds them.
//
// Invariant: every row of a proven table meets the table's contract at the branch's head. Setting a contract checks
// nothing, so the next change to the table is judged whole, and proves it. Each later change keeps the invariant by
// judging the rows that it brings, and those whose references it takes away.
type storedRules struct {
	spec.Rules
	Proven []spec.Identifier `json:"proven,omitempty"`
}

func storedRulesOf(branch *store.Ref) (stored storedRules, err error) {
	if branch.Rules == "" {
		return stored, nil
	}
	err = json.Unmarshal([]byte(branch.Rules), &stored)
	return stored, err
}

func (s storedRules) proves(table spec.Identifier) bool {
	return slices.ContainsFunc(s.Proven, func(id spec.Identifier) bool { return reflect.DeepEqual(id, table) })
}

// withProofsOf returns new rules, given as JSON, with the proofs of those of a branch's contracts that stay the same.
func withProofsOf(branch *store.Ref, encoded string) (string, error) {
	old, err := storedRulesOf(branch)
	if err != nil || encoded == "" || len(old.Proven) == 0 {
		return encoded, err
	}
	var next storedRules
	if err := json.Unmarshal([]byte(encoded), &next); err != nil {
		return "", err
	}
	contracts := map[string]spec.Contract{}
	for _, c := range old.Contracts {
		contracts[c.Table.String()] = c
	}
	for _, c := range next.Contracts {
		if reflect.DeepEqual(c, contracts[c.Table.String()]) && old.proves(c.Table) {
			next.Proven = append(next.Proven, c.Table)
		}
	}
	stored, err := json.Marshal(next)
	return string(stored), err
}

// dropProofs keeps the invariant for a draft that is not judged: it drops the proofs that the changes could break.
func dropProofs(ctx context.Context, d *Draft, rules *storedRules, changes []state.Change) {
	for _, c := range rules.Contracts {
		k := contractCheck{Contract: c, changes: changes}
		if _, changed := k.changeOf(c.Table); changed || k.refersToChange() {
			rules.Proven = slices.DeleteFunc(rules.Proven, func(id spec.Identifier) bool {
				return reflect.DeepEqual(id, c.Table)
			})
		}
	}
	keepProofs(ctx, d, rules)
}

// keepProofs makes a draft's commit store its rules, with the tables that the draft has proved.
func keepProofs(ctx context.Context, d *Draft, rules *storedRules) {
	d.InTx(func(tx *store.Tx) error {
		encoded, err := json.Marshal(rules)
		if err != nil {
			return err
		}
		branch, err := tx.Ref(ctx, d.Branch.Name)
		if err != nil {
			return err
		}
		updated := *branch
		updated.Rules = string(encoded)
		_, err = tx.PutRef(updated)
		return err
	})
}
