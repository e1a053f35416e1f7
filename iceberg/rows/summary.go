package rows

import (
	"context"
	"slices"
	"sync"

	"github.com/icefork/icefork/spec"
)

// NoRow is the Before of an added row, and the After of a removed row.
const NoRow = -1

// Change is an added, removed or changed row. Before is an index into a delta's Left, and After into its Came.
type Change struct{ Before, After int }

// Summary is a delta as a reviewer sees it. It is immutable.
type Summary struct {
	Added, Removed, Changed int
	// Changes has the rows that left, in the delta's order, and then the added rows.
	Changes []Change
	// Columns has an item for each column of the delta.
	Columns []spec.ColumnDiff
}

// Summarize reads the rows of a delta. A row that left and a row that came with the same key are one changed row.
// If a key is there several times, its rows are paired in order.
func (r *Reader) Summarize(ctx context.Context, d *Delta) (*Summary, error) {
	const bytesPerChange, bytesPerKey, bytesPerCell = 64, 80, 8
	ctx, c, done := r.begin(ctx)
	defer done()
	count, pairs := len(d.Left)+len(d.Came), len(d.Key) > 0 && len(d.Left) > 0 && len(d.Came) > 0
	size := bytesPerChange
	if pairs {
		size += bytesPerKey + bytesPerCell*len(d.Columns)
	}
	if err := c.Account.Take(ctx, int64(size*count)); err != nil {
		return nil, err
	}
	s := &summarizer{delta: d, tallies: make([][2]tally, len(d.Columns))}
	if pairs {
		s.keys, s.cells = make([]Hash, count), make([]uint64, count*len(d.Columns))
	}
	if err := c.visit(ctx, d.Locate(slices.Concat(d.Left, d.Came)), nil, s.add); err != nil {
		return nil, err
	}
	return s.summary(), nil
}

// summarizer numbers the rows of a delta through Left and then Came.
type summarizer struct {
	delta *Delta
	// keys and cells are nil if no rows can be paired. A cell is compared with only one other, so half of its hash
	// is enough.
	keys  []Hash
	cells []uint64

	mu sync.Mutex
	// tallies are by column and side.
	tallies [][2]tally
}

func (s *summarizer) cellsOf(index int) []uint64 {
	width := len(s.delta.Columns)
	return s.cells[index*width : (index+1)*width]
}

func (s *summarizer) add(_ context.Context, selected selection) error {
	vectors, err := selected.batch.Vectors(selected.version.columns)
	if err != nil {
		return err
	}
	if s.keys != nil {
		keys, err := selected.batch.Hashes(selected.version.key, selected.rows)
		if err != nil {
			return err
		}
		for i, index := range selected.indexes {
			s.keys[index] = keys[i]
			for column, v := range vectors {
				s.cellsOf(index)[column] = v.Hash(selected.rows[i]).Lo
			}
		}
	}
	for column, v := range vectors {
		var tallies [2]tally
		for i, index := range selected.indexes {
			side := leftSide
			if index >= len(s.delta.Left) {
				side = cameSide
			}
			tallies[side].add(v, selected.rows[i])
		}
		s.mu.Lock()
		for side := range tallies {
			s.tallies[column][side].merge(&tallies[side])
		}
		s.mu.Unlock()
	}
	return nil
}

func (s *summarizer) summary() *Summary {
	d := s.delta
	result := &Summary{Columns: make([]spec.ColumnDiff, len(d.Columns))}
	for i, column := range d.Columns {
		result.Columns[i].RowColumn = column
		result.Columns[i].Before = s.tallies[i][leftSide].figures(d.before.columns[i].Type)
		result.Columns[i].After = s.tallies[i][cameSide].figures(d.after.columns[i].Type)
	}
	partners, paired := s.pair(), make([]bool, len(d.Came))
	for before, after := range partners {
		result.Changes = append(result.Changes, Change{before, after})
		if after == NoRow {
			continue
		}
		paired[after] = true
		result.Changed++
		old := s.cellsOf(before)
		for column, cell := range s.cellsOf(len(d.Left) + after) {
			if cell != old[column] {
				result.Columns[column].Changed++
			}
		}
	}
	for after := range d.Came {
		if !paired[after] {
			result.Changes = append(result.Changes, Change{NoRow, after})
		}
	}
	result.Added, result.Removed = len(d.Came)-result.Changed, len(d.Left)-result.Changed
	return result
}

// pair returns, for each row that left, the row that came with its key, or NoRow.
func (s *summarizer) pair() []int {
	partners := slices.Repeat([]int{NoRow}, len(s.delta.Left))
	if s.keys == nil {
		return partners
	}
	unpaired := map[Hash][]int{}
	for after, key := range s.keys[len(partners):] {
		unpaired[key] = append(unpaired[key], after)
	}
	for before, key := range s.keys[:len(partners)] {
		if same := unpaired[key]; len(same) > 0 {
			partners[before], unpaired[key] = same[0], same[1:]
		}
	}
	return partners
}
