package diff

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
)

func (w *warner) warnOfDiscarded(ctx context.Context, since *entry.Entry) error {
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
	discarded := conflict.Discarded(gained, loss)
	lost, err := countLastAlive(ctx, rows.NewCounter(w.files), target, gained, discarded)
	if err != nil {
		// The warning matters more than its figure.
		lost = rows.Count{Rows: manifest.Sum(discarded).Rows, AtMost: true}
	}
	if lost.Rows == 0 {
		return nil
	}
	count := humanize.Comma(lost.Rows) + " " + english.PluralWord(int(lost.Rows), "row", "")
	if lost.AtMost {
		count = "at most " + count
	}
	warning := w.add(spec.WarningRowsDiscarded,
		"drops %s in %s that the branch had gained; earlier commits still hold them",
		count, english.Plural(len(discarded), "file", ""))
	warning.Rows, warning.RowsAtMost, warning.Files = lost.Rows, lost.AtMost, int64(len(discarded))
	return nil
}

// countLastAlive counts the rows that data files have left in a table, or had when a compaction absorbed them.
func countLastAlive(
	ctx context.Context, counter rows.Counter, t *iceberg.Table, gained conflict.Side, files []*manifest.File,
) (sum rows.Count, _ error) {
	uncounted := map[string]bool{}
	for _, f := range files {
		uncounted[f.Path] = true
	}
	countIn := func(s *iceberg.Snapshot) error {
		if found, err := counter.HasDeletes(ctx, t.At(s)); !found || err != nil {
			return err
		}
		return counter.EachFile(ctx, t.At(s), func(file *manifest.Entry, live rows.Count) {
			if uncounted[file.Path] {
				sum.Add(live)
				delete(uncounted, file.Path)
			}
		})
	}
	if len(files) == 0 {
		return sum, nil
	}
	if err := countIn(t.Current()); err != nil {
		return sum, err
	}
	for _, step := range gained.Snapshots {
		absorbs := slices.ContainsFunc(step.Removed, func(f *manifest.File) bool { return uncounted[f.Path] })
		if !absorbs || step.Snapshot.ParentID == nil {
			continue
		}
		if err := countIn(t.Snapshot(*step.Snapshot.ParentID)); err != nil {
			return sum, err
		}
	}
	for _, f := range files {
		if uncounted[f.Path] {
			sum.Rows += f.Rows
		}
	}
	return sum, nil
}
