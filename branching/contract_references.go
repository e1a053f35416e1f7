package branching

import (
	"context"
	"slices"

	"github.com/icefork/icefork/branching/rules"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
)

func (k *contractCheck) refersToChange() bool {
	return slices.ContainsFunc(k.Columns, func(c spec.ColumnContract) bool {
		if c.References == nil {
			return false
		}
		_, changed := k.changeOf(c.References.Table)
		return changed
	})
}

// tableAfter returns a table as the draft leaves it, or nil. The draft then commits only if no one else has changed it.
func (k *contractCheck) tableAfter(ctx context.Context, name spec.Identifier) (*iceberg.Table, error) {
	change, _ := k.changeOf(name)
	e, err := k.draft.Get(ctx, change.Key)
	if err != nil || !e.IsTable() {
		return nil, err
	}
	return k.files.TableOf(ctx, e)
}

// checkUnchanged checks a table that the draft leaves alone, against the changed tables that it refers to.
func (k *contractCheck) checkUnchanged(ctx context.Context) error {
	table, err := k.tableAfter(ctx, k.Table)
	if table == nil {
		return err
	}
	demands, _ := rules.CheckSchema(k.Contract, table)
	affected := slices.DeleteFunc(demands.References, func(r rules.Reference) bool {
		change, changed := k.changeOf(r.To.Table)
		return !changed || !change.Before.IsTable()
	})
	return k.checkReferences(ctx, affected, rows.Arrivals{From: table, To: table})
}

func (k *contractCheck) checkReferences(ctx context.Context, references []rules.Reference, in rows.Arrivals) error {
	for _, r := range references {
		if err := k.reportUnproven(k.checkReference(ctx, r, in), r.To.Table); err != nil {
			return err
		}
	}
	return nil
}

// checkReference looks up the values that arrived, and those that the other table lost.
func (k *contractCheck) checkReference(ctx context.Context, r rules.Reference, in rows.Arrivals) error {
	after, err := k.tableAfter(ctx, r.To.Table)
	if err != nil {
		return err
	}
	unmatchable := r.Unmatchable(after)
	if unmatchable != "" {
		after = nil
	}
	var before *iceberg.Table
	if change, changed := k.changeOf(r.To.Table); changed && change.Before.IsTable() {
		if before = k.earlierVersion(ctx, change.Before, after, r.To.Column); before == nil {
			// Nothing tells which values are gone, so all are looked up.
			in.From = nil
		}
	}
	other := rows.Referenced{Before: before, After: after, Column: r.To.Column}
	found, err := k.reader.Unmatched(ctx, in, r.From.Name, other)
	if found.Count > 0 {
		k.report(r.Describe(found.Count, found.Example[0], unmatchable), found, r.To.Table)
	}
	return err
}
