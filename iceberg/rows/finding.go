package rows

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
)

// Finding is the rows that a search found.
type Finding struct {
	Count int64
	// Example holds the values, of the columns that were searched, in the first of the rows.
	Example []value.Value
	// Rows has up to spec.MaxShownRows of them, in the order of those values. It is empty if their other columns cannot
	// be read.
	Rows    []spec.Row
	Columns []spec.RowColumn
}

// finder counts rows, and keeps the first few. It is safe for concurrent use.
type finder struct {
	mu    sync.Mutex
	count int64
	first []foundRow
}

type foundRow struct {
	Location
	values []value.Value
}

// compareFound does not depend on the order in which files were read, and puts rows with equal values together.
func compareFound(a, b foundRow) int {
	byValues := slices.CompareFunc(a.values, b.values, func(x, y value.Value) int {
		if x == nil || y == nil {
			return 0
		}
		return value.Compare(x, y)
	})
	x, y := a.file.File, b.file.File
	return cmp.Or(byValues, cmp.Compare(x.Sequence, y.Sequence), strings.Compare(x.Path, y.Path),
		cmp.Compare(a.position, b.position))
}

func (f *finder) add(at Location, values ...value.Value) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count++
	row := foundRow{at, values}
	if place, _ := slices.BinarySearchFunc(f.first, row, compareFound); place < spec.MaxShownRows {
		f.first = slices.Insert(f.first[:min(len(f.first), spec.MaxShownRows-1)], place, row)
	}
}

func (f *finder) finding(ctx context.Context, r *Reader) Finding {
	if f.count == 0 {
		return Finding{}
	}
	found := Finding{Count: f.count, Example: f.first[0].values}
	var locations []Location
	for _, row := range f.first {
		locations = append(locations, row.Location)
	}
	if records, err := r.ValuesAt(ctx, locations); err == nil {
		found.Rows, found.Columns = records, datafile.ColumnsOf(locations[0].file.columns)
	}
	return found
}
