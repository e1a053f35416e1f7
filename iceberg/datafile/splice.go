package datafile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// splicer makes an array out of items of other arrays of its type. It copies each run of adjacent items at once.
type splicer struct {
	runs []arrow.Array
	// The last run is still open.
	from       arrow.Array
	start, end int
}

func (s *splicer) add(from arrow.Array, i int) {
	if from != s.from || i != s.end {
		s.closeRun()
		s.from, s.start = from, i
	}
	s.end = i + 1
}

func (s *splicer) closeRun() {
	if s.from != nil {
		s.runs = append(s.runs, array.NewSlice(s.from, int64(s.start), int64(s.end)))
	}
}

// array needs at least one item. The result outlives the arrays that it was made of.
func (s *splicer) array() (arrow.Array, error) {
	if len(s.runs) == 0 && s.end-s.start == s.from.Len() {
		s.from.Retain()
		return s.from, nil
	}
	s.closeRun()
	return array.Concatenate(s.runs, memory.DefaultAllocator)
}

func take(values arrow.Array, rows []int) (arrow.Array, error) {
	var s splicer
	for _, row := range rows {
		s.add(values, row)
	}
	return s.array()
}

// sizeOf returns the bytes in the buffers of arrays.
func sizeOf(arrays ...arrow.Array) (size int64) {
	for _, values := range arrays {
		size += int64(values.Data().SizeInBytes())
	}
	return size
}
