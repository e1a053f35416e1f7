package retention

import (
	"context"

	"github.com/icefork/icefork/branching/store"
)

// idSet holds ids that lie close together.
type idSet map[int64]uint64

func (s idSet) add(id int64) { s[id/64] |= 1 << (id % 64) }

func (s idSet) all(yield func(int64) bool) {
	for word, bits := range s {
		for bit := range int64(64) {
			if bits&(1<<bit) != 0 && !yield(word*64+bit) {
				return
			}
		}
	}
}

// eachID visits all that a paged query of ids finds.
func eachID(
	ctx context.Context, fetch func(ctx context.Context, after int64, limit int) ([]int64, error), visit func(int64) error,
) error {
	const run = 10_000
	for after := int64(0); ; {
		ids, err := fetch(ctx, after, run)
		for _, after = range ids {
			if err == nil {
				err = visit(after)
			}
		}
		if err != nil || len(ids) < run {
			return err
		}
	}
}

func storedNodes(ctx context.Context, s *store.Store) (idSet, error) {
	nodes := idSet{}
	return nodes, eachID(ctx, s.NodeIDs, func(id int64) error {
		nodes.add(id)
		return nil
	})
}
