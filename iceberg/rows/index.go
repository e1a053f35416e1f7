package rows

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/icefork/icefork/iceberg/scan"
)

// Index is the rows of a delta, grouped by their key. The groups are numbered in the order of the delta's files.
// It is immutable.
type Index struct {
	// Left are rows of the earlier version, and Came of the later.
	Left, Came Groups

	fingerprint Hash
	numbers     map[Hash]int32
	// sieve has a bit for each key. It spares most other keys the look into numbers.
	sieve  []uint64
	bounds *scan.Bounds
}

// Len returns the number of groups.
func (x *Index) Len() int { return len(x.numbers) }

func (x *Index) sieveBit(key Hash) (word *uint64, bit uint64) {
	at, _ := bits.Mul64(key.Hi, uint64(len(x.sieve)))
	return &x.sieve[at], 1 << (key.Lo % 64)
}

func (x *Index) numberOf(key Hash) (number int32, found bool) {
	if word, bit := x.sieveBit(key); *word&bit != 0 {
		number, found = x.numbers[key]
	}
	return number, found
}

// Member is a row in a group. Only the rows of a delta have their Hash.
type Member struct {
	Location
	Hash Hash
}

// Groups is some rows, by the numbers of an Index.
type Groups struct {
	starts  []int32
	members []Member
}

// bytesPerMember includes what a row takes while it is being grouped.
const bytesPerMember = 64

// Of returns the rows of one group.
func (g Groups) Of(group int) []Member { return g.members[g.starts[group]:g.starts[group+1]] }

// All returns the rows of all groups.
func (g Groups) All() []Member { return g.members }

// newGroups sorts members by their numbers, which are below count, and otherwise keeps their order.
func newGroups(count int, numbers []int32, memberAt func(i int) Member) Groups {
	g := Groups{make([]int32, count+1), make([]Member, len(numbers))}
	for _, number := range numbers {
		g.starts[number+1]++
	}
	for group := range count {
		g.starts[group+1] += g.starts[group]
	}
	next := slices.Clone(g.starts)
	for i, number := range numbers {
		g.members[next[number]] = memberAt(i)
		next[number]++
	}
	return g
}

// Index reads the delta of a step.
func (m *Comparison) Index(ctx context.Context, step Step) (*Index, error) {
	const bytesPerKey = 64
	inputs := m.fingerprint("index")
	inputs.addVersion(step.before)
	inputs.addVersion(step.after)
	for _, change := range step.files {
		inputs.addTask(change.Before)
		inputs.addTask(change.After)
	}
	if x, found := recall[*Index](m.memo, inputs.sum()); found {
		return x, nil
	}

	ctx, c, done := m.begin(ctx)
	defer done()
	d := step.delta()
	if err := c.readDelta(ctx, d); err != nil {
		return nil, err
	}
	rows := slices.Concat(d.Left, d.Came)
	size := (bytesPerMember + bytesPerKey) * len(rows)
	if err := c.Account.Take(ctx, int64(size)); err != nil {
		return nil, err
	}
	x := &Index{fingerprint: inputs.sum(), numbers: map[Hash]int32{}, bounds: scan.NewBounds(len(step.after.key))}
	locations := d.Locate(rows)
	keys, err := c.keysOf(ctx, step, rows, locations, x.bounds)
	if err != nil {
		return nil, err
	}
	numbers := make([]int32, len(rows))
	x.sieve = make([]uint64, 1+len(rows)/2)
	for i, key := range keys {
		word, bit := x.sieveBit(key)
		*word |= bit
		if _, known := x.numbers[key]; !known {
			x.numbers[key] = int32(len(x.numbers))
		}
		numbers[i] = x.numbers[key]
	}
	groupsOf := func(first, end int) Groups {
		return newGroups(x.Len(), numbers[first:end], func(i int) Member {
			return Member{locations[first+i], rows[first+i].Hash}
		})
	}
	x.Left, x.Came = groupsOf(0, len(d.Left)), groupsOf(len(d.Left), len(rows))
	m.memo.remember(x.fingerprint, x, size)
	return x, nil
}

// keysOf returns the hashes of the keys of a delta's rows, and covers the keys with bounds.
func (c *call) keysOf(
	ctx context.Context, step Step, rows []Row, locations []Location, bounds *scan.Bounds,
) ([]Hash, error) {
	keys := make([]Hash, len(rows))
	if slices.Equal(step.after.key, step.after.compared) {
		covered := map[*liveFile]bool{}
		for i, l := range locations {
			keys[i] = rows[i].Hash
			if !covered[l.file] {
				covered[l.file] = true
				bounds.AddFile(l.file.keyColumns(), l.file.File)
			}
		}
		return keys, nil
	}

	// The bounds of the files would not do: a small file of updated rows can span the whole table.
	var mu sync.Mutex
	return keys, c.visit(ctx, withColumns(locations, keyOfVersion), nil, func(_ context.Context, s selection) error {
		hashes, err := s.batch.Hashes(s.version.columns, s.rows)
		if err != nil {
			return err
		}
		vectors, err := s.batch.Vectors(s.version.columns)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for i, row := range s.rows {
			keys[s.indexes[i]] = hashes[i]
			for column, v := range vectors {
				bounds.AddValue(column, v.Type, v.Value(row))
			}
		}
		return nil
	})
}
