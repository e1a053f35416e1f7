package diff

import (
	"context"
	"slices"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
)

// Discarded counts the rows that a version of a table has gained since another, and that the result lacks. Since and
// result may be nil. Partitions, unless nil, narrows the count. The warning is yet to get its table, side and message.
func Discarded(
	ctx context.Context, files *tableio.Files, since, version, result *entry.Entry, partitions []string,
) (none spec.Warning, _ error) {
	ctx, done := files.Scope(ctx)
	defer done()
	table, remaining, err := files.TablesOf(ctx, version, result)
	if err != nil {
		return none, err
	}
	var base *iceberg.Table
	if since.IsTable() && since.UUID == table.UUID {
		if base, err = files.TableOf(ctx, since); err != nil {
			return none, err
		}
	}
	gained, err := gainedFiles(ctx, files, base, table)
	if err != nil {
		return none, err
	}
	loss, err := files.Diff(ctx, table, remaining)
	if err != nil {
		return none, err
	}
	discarded := slices.DeleteFunc(conflict.Discarded(gained, loss), func(f *manifest.File) bool {
		return partitions != nil && !slices.Contains(partitions, f.Partition.String())
	})
	lost, err := countLastAlive(ctx, rows.NewCounter(files), table, gained, discarded)
	if err != nil {
		// The warning matters more than its figure.
		lost = rows.Count{Rows: manifest.Sum(discarded).Rows, AtMost: true}
	}
	return spec.Warning{
		Code: spec.WarningRowsDiscarded, Rows: lost.Rows, RowsAtMost: lost.AtMost, Files: int64(len(discarded)),
	}, nil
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
