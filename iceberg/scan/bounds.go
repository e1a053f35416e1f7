package scan

import (
	"slices"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

// maxRanges bounds the memory of one column. Past it, neighbouring ranges are joined.
const maxRanges = 1 << 16

// Column names a column in the files of one version of a table.
type Column struct {
	ID   int
	Type value.Type
}

// Bounds covers some rows: for each of a few columns, it holds ranges in which all their values lie. It tells which
// files cannot have a row that equals one of them in all those columns. It belongs to one goroutine.
type Bounds struct{ columns []columnBounds }

type columnBounds struct {
	mayBeNull, mayBeNaN, unbounded bool
	// The first so many ranges are sorted, and apart.
	ranges []valueRange
	sorted int
}

type valueRange struct{ lower, upper value.Value }

// NewBounds returns bounds of so many columns that cover no row.
func NewBounds(columns int) *Bounds { return &Bounds{make([]columnBounds, columns)} }

// AddValue covers a value in the column at an index.
func (b *Bounds) AddValue(index int, t value.Type, v value.Value) {
	if t.IsOrdered() {
		b.columns[index].add(spanOfValue(v))
	} else {
		b.columns[index].add(span{})
	}
}

// AddFile covers the rows of a file.
func (b *Bounds) AddFile(columns []Column, file *manifest.Entry) {
	for i, column := range columns {
		b.columns[i].add(spanOfFile(column, file))
	}
}

// MayBeIn reports whether a file may have a row that equals a covered row.
func (b *Bounds) MayBeIn(columns []Column, file *manifest.Entry) bool {
	for i, column := range columns {
		if !b.columns[i].mayShareWith(spanOfFile(column, file)) {
			return false
		}
	}
	return true
}

// spanOfFile prefers an identity partition's value, which is exact, and which the file itself need not hold.
func spanOfFile(column Column, file *manifest.Entry) span {
	for i, f := range file.Partition.Spec.Fields {
		if f.SourceID == column.ID && f.Transform.IsIdentity() && f.Source == column.Type && f.Source.IsOrdered() {
			return spanOfValue(file.Partition.Values[i])
		}
	}
	return spanOfColumn(column.Type, file.Column(column.ID))
}

func (c *columnBounds) add(s span) {
	c.mayBeNull, c.mayBeNaN = c.mayBeNull || !s.noNulls, c.mayBeNaN || !s.noNaNs
	switch {
	case s.noValues || c.unbounded:
	case s.lower == nil || s.upper == nil:
		c.unbounded, c.ranges, c.sorted = true, nil, 0
	default:
		c.ranges = append(c.ranges, valueRange{s.lower, s.upper})
	}
	if len(c.ranges) > 2*maxRanges {
		c.sort()
	}
}

func (c *columnBounds) sort() {
	if c.sorted == len(c.ranges) {
		return
	}
	slices.SortFunc(c.ranges, func(a, b valueRange) int { return value.Compare(a.lower, b.lower) })
	c.join(func(_ int, last, next valueRange) bool { return value.Compare(next.lower, last.upper) <= 0 })
	if len(c.ranges) > maxRanges {
		c.join(func(i int, _, _ valueRange) bool { return i%2 == 1 })
	}
	c.sorted = len(c.ranges)
}

// join extends a range by the next one wherever joins says so.
func (c *columnBounds) join(joins func(i int, last, next valueRange) bool) {
	joined := c.ranges[:1]
	for i, next := range c.ranges[1:] {
		last := &joined[len(joined)-1]
		if !joins(i+1, *last, next) {
			joined = append(joined, next)
		} else if value.Compare(next.upper, last.upper) > 0 {
			last.upper = next.upper
		}
	}
	c.ranges = joined
}

func (c *columnBounds) mayShareWith(s span) bool {
	switch {
	case c.mayBeNull && !s.noNulls || c.mayBeNaN && !s.noNaNs:
		return true
	case s.noValues || c.unbounded:
		return !s.noValues
	case s.lower == nil || s.upper == nil:
		return len(c.ranges) > 0
	}
	c.sort()
	i, _ := slices.BinarySearchFunc(c.ranges, s.lower, func(r valueRange, lower value.Value) int {
		return value.Compare(r.upper, lower)
	})
	return i < len(c.ranges) && value.Compare(c.ranges[i].lower, s.upper) <= 0
}
