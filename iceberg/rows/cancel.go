package rows

import (
	"context"
	"slices"
	"sync"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/memory"
)

const (
	leftSide = iota
	cameSide
)

// shardCount splits the rows by hash, so that the table which counts one shard fits in the processor's cache.
const shardCount = 256

func shardOf(h Hash) int { return int(h.Hi % shardCount) }

// candidates collects the rows that may have left or come. It is safe for concurrent use.
type candidates struct {
	account *memory.Account

	mu     sync.Mutex
	blocks []*block
	held   int64
}

// block is the rows that one batch gave to one side, in order of shard.
type block struct {
	side   int
	rows   []Row
	starts [shardCount + 1]uint16
}

func (b *block) shard(i int) []Row { return b.rows[b.starts[i]:b.starts[i+1]] }

// add takes up to 65,535 rows, which no batch exceeds.
func (c *candidates) add(ctx context.Context, side int, hashes []Hash, rowAt func(i int) Row) error {
	if len(hashes) == 0 {
		return nil
	}
	size := int64(bytesPerRow*len(hashes) + 2*shardCount)
	if err := c.account.Take(ctx, size); err != nil {
		return err
	}
	b := &block{side: side, rows: make([]Row, len(hashes))}
	for _, h := range hashes {
		b.starts[shardOf(h)+1]++
	}
	for shard := range shardCount {
		b.starts[shard+1] += b.starts[shard]
	}
	next := b.starts
	for i, h := range hashes {
		b.rows[next[shardOf(h)]] = rowAt(i)
		next[shardOf(h)]++
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks = append(c.blocks, b)
	c.held += size
	return nil
}

// cancel returns the rows of each side that have no equal row on the other side.
func (c *candidates) cancel(ctx context.Context) (left, came []Row, err error) {
	var kept [2][shardCount][]Row
	const workers = 4
	err = datafile.InParallel(ctx, workers, workers, func(ctx context.Context, worker int) error {
		var surplus counter
		for shard := worker; shard < shardCount; shard += workers {
			surplus.clear()
			left, came := c.cancelShard(shard, &surplus)
			// The rows are held twice while the shards are joined.
			if err := c.account.Take(ctx, int64(2*bytesPerRow*(len(left)+len(came)))); err != nil {
				return err
			}
			kept[leftSide][shard], kept[cameSide][shard] = left, came
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	c.blocks = nil
	left, came = slices.Concat(kept[leftSide][:]...), slices.Concat(kept[cameSide][:]...)
	c.account.Release(c.held + int64(bytesPerRow*(len(left)+len(came))))
	slices.SortFunc(left, compareRows)
	slices.SortFunc(came, compareRows)
	return left, came, nil
}

// cancelShard counts in surplus, which is empty, how many more times each row came than it left.
func (c *candidates) cancelShard(shard int, surplus *counter) (left, came []Row) {
	signs := [...]int{leftSide: -1, cameSide: 1}
	for _, b := range c.blocks {
		for _, row := range b.shard(shard) {
			*surplus.of(row.Hash) += signs[b.side]
		}
	}
	var kept [2][]Row
	for _, b := range c.blocks {
		for _, row := range b.shard(shard) {
			if *surplus.of(row.Hash)*signs[b.side] > 0 {
				kept[b.side] = append(kept[b.side], row)
			}
		}
	}
	// Of equal rows the first are kept, so that the result does not depend on the order in which batches arrived.
	for side, sign := range signs {
		slices.SortFunc(kept[side], compareRows)
		kept[side] = slices.DeleteFunc(kept[side], func(row Row) bool {
			if *surplus.of(row.Hash) == 0 {
				return true
			}
			*surplus.of(row.Hash) -= sign
			return false
		})
	}
	return kept[leftSide], kept[cameSide]
}
