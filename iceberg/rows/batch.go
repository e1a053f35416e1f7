package rows

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// batch is some rows of a file, in order. It is valid only during its visit.
type batch struct {
	file *parquetFile
	// The rows are at the picked positions in the file. If those are nil, they follow each other from first on.
	picked []uint32
	first  int64
	size   int
	// arrays are parallel to the file's stored fields.
	arrays []arrow.Array
}

// position returns where the file has a row of the batch.
func (b *batch) position(row int) uint32 {
	if b.picked != nil {
		return b.picked[row]
	}
	return uint32(b.first) + uint32(row)
}

// rowAt returns the row with a position from the first row's up to the last row's, if the batch has it.
func (b *batch) rowAt(position uint32) (row int, found bool) {
	if b.picked != nil {
		return slices.BinarySearch(b.picked, position)
	}
	return int(position - uint32(b.first)), true
}

// vector returns a field that the file was opened for. The field is not within a list or map.
func (b *batch) vector(f *field) (*vector, error) {
	if f.parent != nil {
		parent, err := b.vector(f.parent)
		if err != nil {
			return nil, err
		}
		return parent.member(f), nil
	}
	v, err := b.file.bindMember(f, b.file.stored, func(i int) arrow.Array { return b.arrays[i] })
	if err != nil {
		return nil, fault.BadRequest.Errorf("cannot read %.400q: %w", b.file.entry.Path, err)
	}
	return v, nil
}

func (b *batch) vectors(fields []*field) ([]*vector, error) {
	vectors := make([]*vector, len(fields))
	for i, f := range fields {
		var err error
		if vectors[i], err = b.vector(f); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

func (b *batch) allRows() []int {
	rows := make([]int, b.size)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// hashes returns one hash of these fields for each of the rows.
func (b *batch) hashes(fields []*field, rows []int) ([]Hash, error) {
	vectors, err := b.vectors(fields)
	if err != nil {
		return nil, err
	}
	hashes := make([]Hash, len(rows))
	for _, v := range vectors {
		v.addHashes(hashes, rows)
	}
	return hashes, nil
}

// records returns the values of the rows, and counts them against the memory budget.
func (b *batch) records(ctx context.Context, columns []*field, rows []int) ([]spec.Row, error) {
	const bytesPerValue = 64
	vectors, err := b.vectors(columns)
	if err != nil {
		return nil, err
	}
	records := make([]spec.Row, len(rows))
	for i, row := range rows {
		records[i] = make(spec.Row, len(columns))
		size := 0
		for _, v := range vectors {
			encoded, err := json.Marshal(v.json(row))
			if err != nil {
				return nil, err
			}
			records[i][v.name] = encoded
			size += bytesPerValue + len(v.name) + len(encoded)
		}
		if err := b.file.call.account.Take(ctx, int64(size)); err != nil {
			return nil, err
		}
	}
	return records, nil
}
