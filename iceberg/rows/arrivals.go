package rows

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
)

// Arrivals are the stored rows that To has and From lacks: those of new files, and those that are no longer deleted.
// They include rewritten rows, since to tell those takes every column. With a nil From they are all of To's rows.
type Arrivals struct{ From, To *iceberg.Table }

// arrivalReader reads some columns of arrivals, as the table To has them.
type arrivalReader struct {
	*call
	*version
	from *iceberg.Table
	// fieldsOf returns the fields to read from a file, or none to skip it. It is called by one goroutine.
	fieldsOf func(*manifest.Entry) []*datafile.Field
	// visit is called in parallel.
	visit func(context.Context, arrived) error
}

// arrived is the arrivals in one batch.
type arrived struct {
	file *liveFile
	// isNewFile is set if all the file's rows are arrivals.
	isNewFile bool
	batch     *datafile.Batch
	rows      []int
}

func (a arrived) location(row int) Location { return Location{a.file, a.batch.Position(row)} }

func (c *call) wholeVersion(t *iceberg.Table) (*version, error) {
	return newVersion(t, datafile.NewFields(t.Schema().Fields(), nil, c.seed), "")
}

func (r *arrivalReader) read(ctx context.Context) error {
	if r.from == nil {
		return r.readAll(ctx)
	}
	before, err := scan.New(r.from, "", scan.Request{})
	if err != nil {
		return err
	}
	changes, err := scan.Changes(ctx, r.files, before, r.plan)
	if err != nil {
		return err
	}
	return r.readChanges(ctx, changes)
}

// readAll holds only some of the table's tasks at a time.
func (r *arrivalReader) readAll(ctx context.Context) error {
	for tasks, err := range r.plan.AllTasks(ctx, r.files, tasksAtOnce) {
		if err != nil {
			return err
		}
		if err := r.readTasks(ctx, tasks); err != nil {
			return err
		}
	}
	return nil
}

func (r *arrivalReader) readTasks(ctx context.Context, tasks []*scan.Task) error {
	changes := make([]scan.Change, len(tasks))
	for i, task := range tasks {
		changes[i].After = task
	}
	return r.readChanges(ctx, changes)
}

func (r *arrivalReader) readChanges(ctx context.Context, changes []scan.Change) error {
	var wanted []scan.Change
	var fields [][]*datafile.Field
	var work []*scan.Task
	for _, change := range changes {
		if change.After == nil || change.Before != nil && len(extraDeletes(change.Before, change.After)) == 0 {
			continue
		}
		if needed := r.fieldsOf(change.After.File); len(needed) > 0 {
			wanted, fields = append(wanted, change), append(fields, needed)
			work = append(work, sizedFor(change.After, needed))
		}
	}
	if err := r.Admit(work); err != nil {
		return err
	}
	fileAt := func(i int) *manifest.Entry { return wanted[i].After.File }
	return datafile.EachFile(ctx, len(wanted), fileAt, func(ctx context.Context, i int) error {
		return r.readFile(ctx, wanted[i], fields[i])
	})
}

// sizedFor returns a task whose file has only the size of some columns, if its manifest gives that.
func sizedFor(task *scan.Task, fields []*datafile.Field) *scan.Task {
	file := *task.File
	file.Bytes = 0
	for _, f := range fields {
		size, known := file.ColumnSizes.Get(f.Root().ID)
		if !known || size < 0 || size > task.File.Bytes-file.Bytes {
			return task
		}
		file.Bytes += size
	}
	return &scan.Task{File: &file, Deletes: task.Deletes}
}

func (r *arrivalReader) readFile(ctx context.Context, change scan.Change, fields []*datafile.Field) error {
	before, err := r.DeletesOf(ctx, r.from, change.Before)
	if err != nil {
		return err
	}
	after, err := r.DeletesOf(ctx, r.table, change.After)
	if err != nil {
		return err
	}
	var revived *roaring64.Bitmap
	isEquality := (*manifest.Entry).IsEqualityDelete
	if before != nil && !slices.ContainsFunc(extraDeletes(change.Before, change.After), isEquality) {
		if revived = roaring64.AndNot(before.Positions, after.Positions); revived.IsEmpty() {
			return nil
		}
	}
	file, err := r.Open(ctx, r.table, change.After.File, slices.Concat(fields, before.Fields(), after.Fields()))
	if err != nil {
		return err
	}
	defer file.Close()
	live := &liveFile{r.version, change.After}
	return file.ReadIn(ctx, revived, func(b *datafile.Batch) error {
		_, came, err := differingRows(b, nil, before, after)
		if err != nil {
			return err
		}
		return r.visit(ctx, arrived{live, before == nil, b, came})
	})
}
