package branching

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
)

// note is what a merge or an undo knows of a key, beyond its new entry.
type note struct {
	conflict.Merged
	// mayDiscard asks for a warning if rows that the target gained after gainedSince are dropped.
	mayDiscard  bool
	gainedSince *entry.Entry
}

// report fills in the changes and warnings of a draft.
func report(ctx context.Context, d *Draft, outcome *spec.Outcome, notes map[entry.Key]note) error {
	transitions := d.transitions()
	after, err := d.Head.with(ctx, tree.NewScratch(d.Head.tree.Nodes), transitions)
	if err != nil {
		return err
	}
	for _, t := range transitions {
		changes, err := changesAt(ctx, d.Head, after, t)
		if err != nil {
			return err
		}
		n := notes[t.key]
		if changes == nil && n.Resolution == spec.TakeTarget {
			// The entry looks as it did, but the caller should see that the choice was applied.
			kept := spec.Change{Kind: t.after.Kind, Identifier: t.key.Identifier(), Change: spec.ChangeChanged, Resolution: n.Resolution}
			outcome.Changes = append(outcome.Changes, kept)
		}
		for _, c := range changes {
			c.Resolution = n.Resolution
			outcome.Changes = append(outcome.Changes, c.Change)
			w := warner{files: d.Batch.Files, change: c, outcome: outcome}
			// A table whose files are damaged is the very one that someone needs to restore.
			if err := w.warn(ctx, t, n); err != nil && !tableio.IsBadFile(err) {
				return err
			}
		}
	}
	return nil
}

// warner looks at one change for what someone should know of.
type warner struct {
	files   *tableio.Files
	change  change
	outcome *spec.Outcome
}

func (w warner) add(code, format string, args ...any) *spec.Warning {
	w.outcome.Warnings = append(w.outcome.Warnings, spec.Warning{Code: code, Identifier: w.change.Identifier, Message: fmt.Sprintf(format, args...)})
	return &w.outcome.Warnings[len(w.outcome.Warnings)-1]
}

func (w warner) warn(ctx context.Context, t transition, n note) error {
	after := w.change.after
	if after != nil && after.Kind == spec.KindView {
		view, err := w.files.View(ctx, after.MetadataLocation)
		if err == nil && view.NameWithAt() != "" {
			w.add(spec.WarningViewNamesRef, "the view reads %q, and will go on reading that ref from every branch", view.NameWithAt())
		}
		return err
	}
	if n.HistoryReplaced != "" && after != nil {
		w.add(spec.WarningHistoryReplaced, "the table was taken whole, so a stream may not find its last checkpoint: %s", n.HistoryReplaced)
	}
	// Readers of the name see what was under it, even if that was another table.
	if after.IsTable() && t.before.IsTable() {
		if err := w.warnReaders(ctx, t.before, after); err != nil {
			return err
		}
	} else if after.IsTable() && w.change.before != nil {
		if err := w.warnReaders(ctx, w.change.before, after); err != nil {
			return err
		}
	}
	if n.mayDiscard && w.change.before.IsTable() {
		return w.warnOfDiscarded(ctx, n.gainedSince)
	}
	return nil
}

func (w warner) warnReaders(ctx context.Context, before, after *entry.Entry) error {
	switch {
	case before.UUID != after.UUID:
		w.add(spec.WarningTableReplaced, "another table takes this name; the former one stays readable at earlier commits")
	case before.Definition != after.Definition:
		w.add(spec.WarningTableReplaced, "the table was replaced; its former contents stay readable at earlier commits")
	}
	old, current, err := w.files.TablesOf(ctx, before, after)
	if err != nil {
		return err
	}
	var breaking []string
	for _, c := range conflict.CompareColumns(old, current) {
		if c.BreaksReaders {
			breaking = append(breaking, c.String())
		}
	}
	if breaking != nil {
		w.add(spec.WarningBreakingSchemaChange, "%s", strings.Join(breaking, "; "))
	}
	return nil
}

func (w warner) warnOfDiscarded(ctx context.Context, since *entry.Entry) error {
	ctx, done := w.files.Scope(ctx)
	defer done()
	target, result, err := w.files.TablesOf(ctx, w.change.before, w.change.after)
	if err != nil {
		return err
	}
	var base *iceberg.Table
	if since.IsTable() && since.UUID == target.UUID {
		if base, err = w.files.TableOf(ctx, since); err != nil {
			return err
		}
	}
	gained, err := gainedFiles(ctx, w.files, base, target)
	if err != nil {
		return err
	}
	loss, err := w.files.Diff(ctx, target, result)
	if err != nil {
		return err
	}
	if lost := manifest.Sum(conflict.Discarded(gained, loss)); lost.Rows > 0 {
		warning := w.add(spec.WarningRowsDiscarded, "drops %s %s in %s that the branch had gained; earlier commits still hold them",
			humanize.Comma(lost.Rows), english.PluralWord(int(lost.Rows), "row", ""), english.Plural(int(lost.DataFiles), "file", ""))
		warning.Rows, warning.Files = lost.Rows, lost.DataFiles
	}
	return nil
}

// gainedFiles reads what a table did since base, which may be nil. Snapshots are read only if some compacted.
func gainedFiles(ctx context.Context, files *tableio.Files, base, table *iceberg.Table) (side conflict.Side, err error) {
	if side.FromBase, err = files.Diff(ctx, base, table); err != nil || base == nil {
		return side, err
	}
	run := table.Since(base)
	if run.Complete && slices.ContainsFunc(run.Snapshots, func(s *iceberg.Snapshot) bool { return s.Operation() == iceberg.OperationReplace }) {
		side.Snapshots, err = files.SnapshotDiffs(ctx, run, base)
	}
	return side, err
}
