package branching

import (
	"context"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/branching/rules"
	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
)

// contractViolations checks each changed table that has a contract, as the table will be.
func contractViolations(
	ctx context.Context, files *tableio.Files, contracts []spec.Contract, changes []state.Change,
) (violations []spec.Violation, err error) {
	for _, c := range contracts {
		key, err := entry.Relations.Key(c.Table)
		if err != nil {
			return nil, err
		}
		i, changed := slices.BinarySearchFunc(changes, key, func(t state.Change, key entry.Key) int {
			return strings.Compare(string(t.Key), string(key))
		})
		if !changed || entry.SameContent(changes[i].Before, changes[i].After) {
			continue
		}
		broken, err := checkContract(ctx, files, c, changes[i])
		if tableio.IsBadFile(err) {
			broken = []string{"the statistics cannot prove the contract, as a file cannot be read: " + err.Error()}
		} else if err != nil {
			return nil, err
		}
		for _, message := range broken {
			violations = append(violations, spec.Violation{Rule: spec.RuleContracts, Identifier: c.Table, Message: message})
		}
	}
	return violations, nil
}

func checkContract(
	ctx context.Context, files *tableio.Files, c spec.Contract, change state.Change,
) (broken []string, err error) {
	if !change.After.IsTable() {
		if change.After == nil && !change.Before.IsTable() {
			return nil, nil
		}
		return []string{"the name has a contract, and would no longer be a table's"}, nil
	}
	after, err := files.TableOf(ctx, change.After)
	if err != nil {
		return nil, err
	}
	if broken, err = rules.CheckContract(c, after, files.LiveFiles(ctx, after, manifest.Everything)); err != nil {
		return nil, err
	}
	if !c.AppendOnly || !change.Before.IsTable() {
		return broken, nil
	}
	before, err := files.TableOf(ctx, change.Before)
	if err != nil {
		return nil, err
	}
	ctx, done := files.Scope(ctx)
	defer done()
	side, err := diff.ReadSide(ctx, files, change.Before, change.After, before, after)
	if err == nil && !conflict.OnlyAppended(side) {
		broken = append(broken, "the table is append-only, and this does more than append or compact")
	}
	return broken, err
}
