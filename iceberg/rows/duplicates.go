package rows

import (
	"context"
	"slices"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
)

// Duplicate is a key that two steps both brought.
type Duplicate struct {
	// First and Second hold the rows with the key in each step's new files.
	First, Second []Member
	// Count is how many times both brought it.
	Count int
}

// Duplicates returns the keys that two steps both brought. Without a key it compares rows, but for the ignored
// columns. It opens no file whose bounds are apart from those of all the new files of the other step.
func (m *Comparison) Duplicates(ctx context.Context, first, second Step, ignored []string) ([]Duplicate, error) {
	// The rows of one step stay in memory. The first is preferred, as it is the same in every attempt of a merge.
	const manyRows = 1 << 20
	first, second = first.byKey(ignored), second.byKey(ignored)
	second = second.within(first.boundsOfNewFiles())
	first = first.within(second.boundsOfNewFiles())
	second = second.within(first.boundsOfNewFiles())
	if len(first.NewFiles()) == 0 || len(second.NewFiles()) == 0 {
		return nil, nil
	}
	if first.rowsToRead() <= max(manyRows, second.rowsToRead()) {
		return m.duplicates(ctx, first, second)
	}
	duplicates, err := m.duplicates(ctx, second, first)
	for i, d := range duplicates {
		duplicates[i].First, duplicates[i].Second = d.Second, d.First
	}
	return duplicates, err
}

func (m *Comparison) duplicates(ctx context.Context, first, second Step) (duplicates []Duplicate, _ error) {
	x, err := m.Index(ctx, first)
	if err != nil {
		return nil, err
	}
	before, after, err := m.FindInStep(ctx, x, second)
	if err != nil {
		return nil, err
	}
	for group := range x.Len() {
		came := x.Came.Of(group)
		if count := min(len(came), len(after.Of(group))-len(before.Of(group))); count > 0 {
			duplicates = append(duplicates, Duplicate{came, after.Of(group), count})
		}
	}
	return duplicates, nil
}

// byKey makes the step compare only the key, without the ignored columns and those that cannot be read.
func (s Step) byKey(ignored []string) Step {
	narrow := func(v version) *version {
		v.key = slices.DeleteFunc(slices.Clone(v.key), func(f *datafile.Field) bool {
			return slices.Contains(ignored, f.Path) || f.HoldsVariant()
		})
		v.compared = v.key
		return &v
	}
	s.before, s.after = narrow(*s.before), narrow(*s.after)
	return s
}

func (s Step) boundsOfNewFiles() *scan.Bounds {
	columns := s.after.keyColumns()
	bounds := scan.NewBounds(len(columns))
	for _, file := range s.NewFiles() {
		bounds.AddFile(columns, file)
	}
	return bounds
}

func (s Step) rowsToRead() int64 {
	var totals manifest.Totals
	for _, change := range s.files {
		totals.Add(&dataFile(change).File)
	}
	return totals.Rows
}
