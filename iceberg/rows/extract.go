package rows

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/semaphore"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/tableio"
)

// Extraction is the rows that Extract is to move, all in the new files of one step.
type Extraction struct {
	Step Step
	// Files holds the files whose live rows all move. Rows are in other files.
	Files map[manifest.FileID]bool
	Rows  []Location
	// KeepsRowIDs holds the files whose rows keep the ids that they inherit.
	KeepsRowIDs map[manifest.FileID]bool
}

// Extracted is what takes the place of some files. No delete applies to its new files.
type Extracted struct {
	// Replaced holds the files that were rewritten, and the deletes that applied to them alone.
	Replaced []*manifest.File
	// Moved hold the rows that were to move, and Rest the others.
	Moved, Rest []manifest.Addition
}

// Extract rewrites files of the comparison's table, so that some rows lie in files that hold no other row, live or
// deleted. It leaves such a file as it is. Like WriteOnce, it reuses what an earlier attempt wrote.
func (m *Comparison) Extract(ctx context.Context, batch *tableio.Batch, x Extraction) (Extracted, error) {
	const bytesPerFile = 4 << 10
	parts, err := x.parts()
	if err != nil {
		return Extracted{}, err
	}
	inputs := m.fingerprint("extract", m.table.FormatVersion, m.table.Properties, m.table.Location)
	inputs.addVersion(x.Step.after)
	inputs.addLocations(x.Rows)
	var tasks []*scan.Task
	for _, part := range parts {
		tasks = append(tasks, part.Task)
		inputs.addTask(part.Task)
		inputs.add(part.File.FirstRowID == nil)
	}
	if extracted, found := recall[Extracted](m.memo, inputs.sum()); found {
		return extracted, nil
	}

	ctx, c, done := m.begin(ctx)
	defer done()
	if err := c.Admit(tasks); err != nil {
		return Extracted{}, err
	}
	moved := &writer{call: c, table: m.table, out: c.NewOutput(m.table, false)}
	rest := &writer{call: c, table: m.table, out: c.NewOutput(m.table, false)}
	rewrites := semaphore.NewWeighted(rewriteBytes)
	err = datafile.InParallel(ctx, len(parts), datafile.ParallelFiles, func(ctx context.Context, i int) error {
		return divide(ctx, parts[i], moved, rest, rewrites)
	})
	if err != nil {
		return Extracted{}, err
	}
	extracted := Extracted{Replaced: rest.removed}
	if extracted.Moved, err = moved.out.End(batch); err != nil {
		return Extracted{}, err
	}
	if extracted.Rest, err = rest.out.End(batch); err != nil {
		return Extracted{}, err
	}
	m.memo.remember(inputs.sum(), extracted, bytesPerFile*len(parts))
	return extracted, nil
}

// parts returns the files that may need rewriting, each with the positions that move, or with nil if all do.
func (x Extraction) parts() ([]*removal, error) {
	parts, err := removalsOf(x.Rows)
	for _, change := range x.Step.files {
		if change.After != nil && x.Files[change.After.File.ID()] && len(change.After.Deletes) > 0 {
			parts = append(parts, &removal{liveFile: &liveFile{x.Step.after, change.After}})
		}
	}
	for _, part := range parts {
		if file := *part.File; !x.KeepsRowIDs[file.ID()] {
			file.FirstRowID = nil
			part.liveFile = &liveFile{part.version, &scan.Task{File: &file, Deletes: part.Deletes}}
		}
	}
	return parts, err
}

// divide writes the rows of one file that move with one writer, and the others with the other.
func divide(ctx context.Context, part *removal, moved, rest *writer, rewrites *semaphore.Weighted) error {
	d, err := rest.DeletesOf(ctx, part.table, part.Task)
	if err != nil {
		return err
	}
	staying := roaring64.New()
	if part.positions != nil {
		file, err := rest.Open(ctx, part.table, part.File, nil)
		if err != nil {
			return err
		}
		staying = roaring64.Flip(part.positions, 0, uint64(file.Meta.NumRows))
		file.Close()
	}
	if staying.IsEmpty() && d.Positions.IsEmpty() && len(d.Equality) == 0 {
		return nil
	}
	rest.removeFile(part.File)
	rest.removeOwnDeletes(d)
	without := func(positions *roaring64.Bitmap) *datafile.Deletes {
		return &datafile.Deletes{Positions: roaring64.Or(d.Positions, positions), Equality: d.Equality}
	}
	if err := moved.rewrite(ctx, part.liveFile, without(staying), rewrites); err != nil || staying.IsEmpty() {
		return err
	}
	return rest.rewrite(ctx, part.liveFile, without(part.positions), rewrites)
}
