package reach

import (
	"context"
	"iter"
)

// PagedIDs yields every id that a paged query of the store finds.
func PagedIDs(
	ctx context.Context, query func(ctx context.Context, after int64, limit int) ([]int64, error),
) iter.Seq2[int64, error] {
	const pageSize = 10_000
	return func(yield func(int64, error) bool) {
		var after int64
		for {
			page, err := query(ctx, after, pageSize)
			if err != nil {
				yield(0, err)
				return
			}
			for _, id := range page {
				if !yield(id, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			after = page[len(page)-1]
		}
	}
}
