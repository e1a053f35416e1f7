package rows

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Query names two versions of a table to compare. One of them may be nil, for a table that does not exist.
type Query struct {
	From, To *iceberg.Table
	// Key names the columns that identify a row. Without it, the key is To's KeyProperty or identifier fields.
	Key []string
	// Filter keeps only the rows of each version for which a condition holds, such as: total > 5 AND day IS NULL.
	Filter string
}

// Delta is the rows that left a table and the rows that came, as multisets. A row that was only rewritten is in
// neither. A Delta holds no values, and is immutable.
type Delta struct {
	// Columns are those of the newer version. Both versions are read with them.
	Columns []spec.RowColumn
	// Key is empty if rows have no identity but their values.
	Key []string
	// Left and Came are in the order of their files, oldest first.
	Left, Came []Row

	before, after *version
	files         []scan.Change
}

// Row is a row of a Delta.
type Row struct {
	// Hash is equal for rows with equal values.
	Hash Hash
	// file is an index into the delta's files.
	file, position uint32
}

const bytesPerRow = 24

func compareRows(a, b Row) int {
	return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.position, b.position))
}

// Delta compares two versions of a table. It opens only the data files that differ, or whose deletes differ.
func (r *Reader) Delta(ctx context.Context, query Query) (*Delta, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	d, err := c.planDelta(ctx, query)
	if err != nil {
		return nil, err
	}
	return d, withFilterHint(c.readDelta(ctx, d))
}

// readDelta finds the rows of a delta that has its files.
func (c *call) readDelta(ctx context.Context, d *Delta) error {
	var tasks []*scan.Task
	for _, change := range d.files {
		tasks = append(tasks, change.Before, change.After)
	}
	if err := c.Admit(tasks); err != nil {
		return err
	}
	candidates := &candidates{account: c.Account}
	fileAt := func(i int) *manifest.Entry { return dataFile(d.files[i]) }
	err := datafile.EachFile(ctx, len(d.files), fileAt, func(ctx context.Context, file int) error {
		return c.hashFile(ctx, d, file, candidates)
	})
	if err != nil {
		return err
	}
	d.Left, d.Came, err = candidates.cancel(ctx)
	return err
}

func (c *call) planDelta(ctx context.Context, query Query) (*Delta, error) {
	from, to := query.From, query.To
	newest := cmp.Or(to, from)
	columns := datafile.NewFields(newest.Schema().Fields(), nil, c.seed)
	oldColumns, matcher := columns, &columnMatcher{}
	if from != nil && to != nil {
		matcher = newColumnMatcher(to, from)
		oldColumns = matcher.match(columns, datafile.NewFields(from.Schema().Fields(), nil, c.seed), nil)
	}
	key, keyOrigin := keyOf(newest, query.Key)
	d := &Delta{Columns: datafile.ColumnsOf(columns), Key: key}
	var err error
	if d.after, err = newVersion(to, columns, query.Filter); err != nil {
		return nil, err
	}
	if d.before, err = newVersion(from, oldColumns, query.Filter); err != nil {
		return nil, err
	}
	for _, v := range []*version{d.after, d.before} {
		if err := v.setKey(key); err != nil {
			return nil, fault.BadRequest.Errorf("%s: %w", keyOrigin, err)
		}
	}

	changes, err := scan.Changes(ctx, c.files, d.before.plan, d.after.plan)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		if matcher.differs && change.Before != nil && change.After != nil {
			d.files = append(d.files, scan.Change{Before: change.Before})
			change.Before = nil
		}
		d.files = append(d.files, change)
	}
	slices.SortStableFunc(d.files, oldestFirst)
	return d, nil
}

func oldestFirst(a, b scan.Change) int {
	x, y := dataFile(a), dataFile(b)
	return cmp.Or(cmp.Compare(x.Sequence, y.Sequence), strings.Compare(x.Path, y.Path))
}

// Locate returns where rows of the delta are stored.
func (d *Delta) Locate(rows []Row) []Location {
	files := make([]liveFile, len(d.files))
	for i, change := range d.files {
		files[i] = liveFile{d.versionOf(change), cmp.Or(change.After, change.Before)}
	}
	locations := make([]Location, len(rows))
	for i, row := range rows {
		locations[i] = Location{&files[row.file], row.position}
	}
	return locations
}

func dataFile(change scan.Change) *manifest.Entry { return cmp.Or(change.After, change.Before).File }

// versionOf returns the version by which a file is read. A file of both versions is read once.
func (d *Delta) versionOf(change scan.Change) *version {
	if change.After == nil {
		return d.before
	}
	return d.after
}

// hashFile adds the rows of a file that only one of the versions has.
func (c *call) hashFile(ctx context.Context, d *Delta, index int, candidates *candidates) error {
	change := d.files[index]
	before, err := c.DeletesOf(ctx, d.before.table, change.Before)
	if err != nil {
		return err
	}
	after, err := c.DeletesOf(ctx, d.after.table, change.After)
	if err != nil {
		return err
	}
	var differing *roaring64.Bitmap
	if change.SharesDeletes(manifest.EqualityDeletes) {
		if differing = roaring64.Xor(before.Positions, after.Positions); differing.IsEmpty() {
			return nil
		}
	}
	v := d.versionOf(change)
	file, err := c.Open(ctx, v.table, dataFile(change), slices.Concat(v.compared, before.Fields(), after.Fields()))
	if err != nil {
		return err
	}
	defer file.Close()
	return file.ReadIn(ctx, differing, func(b *datafile.Batch) error {
		left, came, err := differingRows(b, v.filter, before, after)
		if err != nil {
			return err
		}
		for side, rows := range [...][]int{leftSide: left, cameSide: came} {
			hashes, err := b.Hashes(v.compared, rows)
			if err != nil {
				return err
			}
			err = candidates.add(ctx, side, hashes, func(i int) Row {
				return Row{hashes[i], uint32(index), b.Position(rows[i])}
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// differingRows returns the rows of a batch that pass the filter, and are live only before or only after.
func differingRows(b *datafile.Batch, f *filter, before, after *datafile.Deletes) (left, came []int, err error) {
	wasLive, err := before.Live(b)
	if err != nil {
		return nil, nil, err
	}
	isLive, err := after.Live(b)
	if err != nil {
		return nil, nil, err
	}
	matches, err := f.matcher(b)
	if err != nil {
		return nil, nil, err
	}
	if before == nil {
		came = make([]int, 0, b.Size)
	} else if after == nil {
		left = make([]int, 0, b.Size)
	}
	for row := range b.Size {
		switch {
		case wasLive[row] == isLive[row] || !matches(row):
		case wasLive[row]:
			left = append(left, row)
		default:
			came = append(came, row)
		}
	}
	return left, came, nil
}

// Bytes estimates the memory that the delta holds.
func (d *Delta) Bytes() int {
	size := bytesPerRow * (len(d.Left) + len(d.Came))
	for _, change := range d.files {
		for _, task := range []*scan.Task{change.Before, change.After} {
			if task != nil {
				size += (1 + len(task.Deletes)) * (600 + 200*len(task.File.ValueCounts))
			}
		}
	}
	for _, v := range []*version{d.before, d.after} {
		if v.table != nil {
			size += 2 * len(v.table.JSON())
		}
	}
	return size
}
