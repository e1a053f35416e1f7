package rows

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
)

// Find returns the rows of t that have a key of the index. It reads only the key's columns, and only in the files
// whose bounds admit such a key.
func (m *Comparison) Find(ctx context.Context, x *Index, t *iceberg.Table) (Groups, error) {
	return m.findWhere(ctx, x, t, func(*manifest.Entry) bool { return true })
}

// FindBeside is Find in only the files that hold some rows, of whatever version.
func (m *Comparison) FindBeside(ctx context.Context, x *Index, t *iceberg.Table, rows []Member) (Groups, error) {
	paths := map[string]bool{}
	for _, row := range rows {
		paths[row.file.File.Path] = true
	}
	return m.findWhere(ctx, x, t, func(file *manifest.Entry) bool { return paths[file.Path] })
}

func (m *Comparison) findWhere(
	ctx context.Context, x *Index, t *iceberg.Table, wanted func(*manifest.Entry) bool,
) (Groups, error) {
	v, err := m.version(t)
	if err != nil {
		return Groups{}, err
	}
	columns := v.keyColumns()
	tasks, err := v.plan.TasksWhere(ctx, m.files, func(file *manifest.Entry) bool {
		return wanted(file) && x.bounds.MayBeIn(columns, file)
	})
	if err != nil {
		return Groups{}, err
	}
	return m.find(ctx, x, v, tasks)
}

// FindInStep is Find in the files of a step, as each of its versions has them. The step has added the difference.
func (m *Comparison) FindInStep(ctx context.Context, x *Index, step Step) (before, after Groups, err error) {
	var removed, added []*scan.Task
	for _, change := range step.within(x.bounds).files {
		if change.Before != nil {
			removed = append(removed, change.Before)
		}
		if change.After != nil {
			added = append(added, change.After)
		}
	}
	if before, err = m.find(ctx, x, step.before, removed); err != nil {
		return before, after, err
	}
	after, err = m.find(ctx, x, step.after, added)
	return before, after, err
}

// match is a row of a file that belongs to a group of an index.
type match struct {
	position uint32
	group    int32
}

const bytesPerMatch = 8

func (m *Comparison) find(ctx context.Context, x *Index, v *version, tasks []*scan.Task) (Groups, error) {
	ctx, c, done := m.begin(ctx)
	defer done()
	// Versions that store the key under the same ids share what was found in a file.
	search := m.fingerprint("find", x.fingerprint, v.table.Properties[iceberg.NameMappingProperty])
	search.addFields(v.key)
	matches, inputs := make([][]match, len(tasks)), make([]Hash, len(tasks))
	unread := make([]*scan.Task, len(tasks))
	for i, task := range tasks {
		f := m.fingerprint(search.sum())
		f.addTask(task)
		inputs[i] = f.sum()
		var found bool
		if matches[i], found = recall[[]match](m.memo, inputs[i]); !found {
			unread[i] = task
		}
	}
	if err := c.Admit(unread); err != nil {
		return Groups{}, err
	}
	fileAt := func(i int) *manifest.Entry { return tasks[i].File }
	err := datafile.EachFile(ctx, len(tasks), fileAt, func(ctx context.Context, i int) (err error) {
		if unread[i] == nil {
			return nil
		}
		if matches[i], err = c.findInFile(ctx, x, v, tasks[i], search.sum()); err != nil {
			return err
		}
		m.memo.remember(inputs[i], matches[i], bytesPerMatch*len(matches[i]))
		return nil
	})
	if err != nil {
		return Groups{}, err
	}

	var numbers []int32
	var locations []Location
	for i, task := range tasks {
		file := &liveFile{v, task}
		for _, found := range matches[i] {
			numbers, locations = append(numbers, found.group), append(locations, Location{file, found.position})
		}
	}
	return newGroups(x.Len(), numbers, func(i int) Member { return Member{Location: locations[i]} }), nil
}

// findInFile searches a file once for all the versions in which it differs only by position deletes.
func (c *call) findInFile(ctx context.Context, x *Index, v *version, task *scan.Task, search Hash) ([]match, error) {
	d, err := c.DeletesOf(ctx, v.table, task)
	if err != nil {
		return nil, err
	}
	inputs := c.fingerprint(search, "with deleted positions")
	inputs.addTask(&scan.Task{File: task.File, Deletes: slices.DeleteFunc(slices.Clone(task.Deletes),
		func(e *manifest.Entry) bool { return !e.IsEqualityDelete() })})
	matches, found := recall[[]match](c.memo, inputs.sum())
	if !found {
		byEquality := &datafile.Deletes{Positions: roaring64.New(), Equality: d.Equality}
		if matches, err = c.searchFile(ctx, x, v, task, byEquality); err != nil {
			return nil, err
		}
		c.memo.remember(inputs.sum(), matches, bytesPerMatch*len(matches))
	}
	isDeleted := func(m match) bool { return d.Positions.Contains(uint64(m.position)) }
	matches = slices.DeleteFunc(slices.Clone(matches), isDeleted)
	return matches, c.Account.Take(ctx, int64(bytesPerMember*len(matches)))
}

func (c *call) searchFile(
	ctx context.Context, x *Index, v *version, task *scan.Task, deletes *datafile.Deletes,
) ([]match, error) {
	file, err := c.Open(ctx, v.table, task.File, slices.Concat(v.key, deletes.Fields()))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var mu sync.Mutex
	var matches []match
	err = file.Read(ctx, datafile.AllPositions, func(b *datafile.Batch) error {
		_, live, err := differingRows(b, nil, nil, deletes)
		if err != nil {
			return err
		}
		keys, err := b.Hashes(v.key, live)
		if err != nil {
			return err
		}
		var found []match
		for i, key := range keys {
			if group, wanted := x.numberOf(key); wanted {
				found = append(found, match{b.Position(live[i]), group})
			}
		}
		if err := c.Account.Take(ctx, int64(bytesPerMatch*len(found))); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		matches = append(matches, found...)
		return nil
	})
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.position, b.position) })
	return matches, err
}
