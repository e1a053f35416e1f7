package merge

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// preparedTable is a table whose rows an engine has merged: the versions that it read, and the one that it wrote.
type preparedTable struct{ base, source, target, result *entry.Entry }

// readPrepared returns the request's prepared tables by their UUIDs.
func readPrepared(
	ctx context.Context, lake *branching.Lake, d *branching.Draft, s settings,
) (map[string]preparedTable, error) {
	tables := map[string]preparedTable{}
	if s.prepared == nil {
		return tables, nil
	}
	// The checks have passed on the source, and nothing shows that the engine wrote only the source's rows.
	for _, check := range s.rules.RequiredChecks {
		if rights := access.Of(ctx); !rights.Checks(check) {
			return nil, rights.Refuse("bring rows that an engine merged into "+string(d.Branch.Name),
				"the check privilege for its required check "+strconv.Quote(check))
		}
	}
	var states []state.State
	for _, at := range [...][2]string{
		{"base", s.prepared.Base}, {"source", s.prepared.Source}, {"target", s.prepared.Target},
		{"result", s.prepared.Result},
	} {
		found, err := lake.ResolveReadable(ctx, "prepared."+at[0], at[1])
		if err != nil {
			return nil, err
		}
		states = append(states, lake.VisibleState(ctx, found.Commit))
	}
	for _, name := range s.prepared.Tables {
		table, err := findPrepared(ctx, states, name)
		if err != nil {
			return nil, err
		}
		tables[table.result.UUID] = table
	}
	return tables, nil
}

// findPrepared takes the states in the order of preparedTable's fields, and the table's name in the last.
func findPrepared(ctx context.Context, states []state.State, name spec.Identifier) (none preparedTable, _ error) {
	key, err := entry.Relations.Key(name)
	if err != nil {
		return none, err
	}
	result, err := states[len(states)-1].Get(ctx, key)
	if err != nil {
		return none, err
	}
	if !result.IsTable() {
		return none, fault.BadRequest.Errorf("prepared.result has no table %s", key)
	}
	var versions []*entry.Entry
	for _, s := range states {
		items, err := s.WithUUID(ctx, result.UUID)
		if err != nil {
			return none, err
		}
		if len(items) != 1 {
			return none, fault.BadRequest.Errorf("each ref of prepared must have the table %s once", key)
		}
		versions = append(versions, items[0].Entry)
	}
	return preparedTable{versions[0], versions[1], versions[2], result}, nil
}

func outdated(why string) error {
	return fault.HeadMoved.Errorf("%s while an engine merged its rows; nothing was changed, so merge again", why)
}

// takePrepared merges the metadata as usual, and repeats the engine's snapshot on top of the target's. The target may
// have gained appends since the engine read it.
func (t tableMerger) takePrepared(
	p preparedTable, c conflict.TableCase, v conflict.Versions, strategy conflict.Strategy,
) (none conflict.Merged, _ error) {
	if !entry.Unchanged(p.base, c.Base) || !entry.Unchanged(p.source, c.Source) {
		return none, outdated("the source or the merge base changed")
	}
	start, result, err := t.batch.TablesOf(t.ctx, p.target, p.result)
	if err != nil {
		return none, err
	}
	gained, err := t.batch.Diff(t.ctx, start, v.Target)
	if err != nil {
		return none, err
	}
	onlyAppended := p.target.RowEpoch == c.Target.RowEpoch && gained.OnlyAddsData()
	if !onlyAppended || !sameLayout(start, v.Target) || !start.Schema().Equal(v.Target.Schema()) {
		return none, outdated("the target had more than appends")
	}
	edit, err := conflict.MergeMetadata(v, true, false)
	if err != nil {
		return none, err
	}
	if !sameLayout(start, result) || edit.FormatVersion != result.FormatVersion || !edit.Schema().Equal(result.Schema()) {
		return none, fault.BadRequest.Errorf(
			"prepared.result must have the merged schema and format version, and the target's partition specs")
	}
	change, err := t.preparedChange(start, result)
	if err != nil {
		return none, err
	}
	published := publication{
		edit: edit, v: v, source: c.Source, target: c.Target, change: change,
		isPartial: c.TakeRows != "", needsSnapshot: true,
	}
	merged := conflict.Merged{Resolution: spec.ResolvedByRow, ByHand: published.isPartial}
	if err := t.publish(published, &merged); err != nil {
		return none, asConflict(err)
	}
	// The source's rows are in other files now, so no later merge of files may count on the two histories.
	merged.Entry.Epochs = c.Target.Epochs.After(entry.NewLineage)
	if strategy.Unchecked || len(change.Add) == 0 {
		return merged, nil
	}
	m, err := t.rowReader().Compare(&edit.Table, t.settings.Key)
	if err != nil {
		return none, err
	}
	if err := t.checkAppends(m, start, v.Target, &edit.Table); err != nil {
		return none, err
	}
	warnings, err := combiner{tableMerger: t, c: c, v: v}.warnOfPrepared(m)
	merged.Warnings = append(merged.Warnings, warnings...)
	return merged, err
}

func sameLayout(a, b *iceberg.Table) bool {
	return a.FormatVersion == b.FormatVersion && slices.EqualFunc(a.Specs, b.Specs, (*iceberg.PartitionSpec).Equal)
}

// preparedChange returns the engine's snapshot. Its files can share one sequence number above later appends, since it
// is the only one, and names the rows that it deletes by position.
func (t tableMerger) preparedChange(start, result *iceberg.Table) (change manifest.Change, _ error) {
	written, err := t.batch.Diff(t.ctx, start, result)
	if err != nil {
		return change, err
	}
	if !result.DescendsFrom(start) || len(result.Unshared(start).Snapshots) > 1 ||
		slices.ContainsFunc(written.Added, (*manifest.File).IsEqualityDelete) {
		return change, fault.BadRequest.Errorf(
			"prepared.result must be at most one snapshot ahead of prepared.target, and add no equality deletes")
	}
	change = manifest.Change{Operation: iceberg.OperationOverwrite, Remove: written.Removed}
	for _, file := range written.Added {
		change.Add = append(change.Add, manifest.Addition{File: file, Rank: 1})
	}
	return change, nil
}

// checkAppends makes sure that the merge brings no key or row which the target has appended since start.
func (t tableMerger) checkAppends(m *rows.Comparison, start, target, merged *iceberg.Table) error {
	_, err := combiner{tableMerger: t, v: conflict.Versions{Base: start, Target: target}}.findDoubles(m, merged)
	if _, isConflict := errors.AsType[*conflict.Cause](err); isConflict {
		// Only the engine can tell whether that is a conflict: both sides may have inserted the same row.
		return outdated("the target appended keys or rows that the merge brings too")
	}
	if errors.Is(err, fault.TooLarge) {
		return outdated("the target gained appends, which are past the limit for a check (union-all skips it),")
	}
	return err
}

// warnOfPrepared warns of a possible rerun as a merge by row does, unless a resolution has dealt with doubled rows.
func (k combiner) warnOfPrepared(m *rows.Comparison) ([]spec.Warning, error) {
	if len(m.Key) > 0 || k.c.TakeRows != "" {
		return nil, nil
	}
	source, err := k.readLoad(m, k.v.Base, k.v.Source)
	if err != nil {
		return nil, err
	}
	target, err := k.readLoad(m, k.v.Base, k.v.Target)
	if err != nil {
		return nil, err
	}
	return k.warnOfRerun(source, target)
}
