package datafile

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/icefork/icefork/iceberg"
)

// From format version 3, a row has an id and the sequence number of its last update. Where these columns are null or
// missing, the row inherits them from its file.
const (
	RowIDID       = math.MaxInt32 - 107
	LastUpdatedID = math.MaxInt32 - 108
	// Unassigned stands for a null in either column.
	Unassigned = -1
)

func lineageColumns() []iceberg.Field {
	return []iceberg.Field{
		reservedField(RowIDID, "_row_id", "long", false),
		reservedField(LastUpdatedID, "_last_updated_sequence_number", "long", false),
	}
}

// StoredLineage returns what the file holds in a lineage column.
func (b *Batch) StoredLineage(f *Field, rows []int) ([]int64, error) {
	v, err := b.Vector(f)
	if err != nil {
		return nil, err
	}
	numbers, at := slices.Repeat([]int64{Unassigned}, len(rows)), integersOf(v.values)
	for i, row := range rows {
		if !v.Null(row) {
			numbers[i] = at(row)
		}
	}
	return numbers, nil
}

// Lineage is StoredLineage with what the rows inherit. Just after an upgrade, files have nothing to inherit.
func (b *Batch) Lineage(f *Field, rows []int) ([]int64, error) {
	numbers, err := b.StoredLineage(f, rows)
	file := b.file.Entry
	if err != nil || file.FirstRowID == nil {
		return numbers, err
	}
	for i, row := range rows {
		switch {
		case numbers[i] != Unassigned:
		case f.ID == RowIDID:
			numbers[i] = *file.FirstRowID + int64(b.Position(row))
		default:
			numbers[i] = file.Sequence
		}
	}
	return numbers, nil
}

func lineageArray(numbers []int64) arrow.Array {
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	valid := make([]bool, len(numbers))
	for i, number := range numbers {
		valid[i] = number != Unassigned
	}
	builder.AppendValues(numbers, valid)
	return builder.NewArray()
}

// LineageField reads the lineage column with an id.
func LineageField(id int) *Field {
	return findField(NewFields(lineageColumns(), nil, 0), func(f *Field) bool { return f.ID == id })
}
