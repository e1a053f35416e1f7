package datafile

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/spec/fault"
)

// These bound how many files, and how many row groups of each, are read at a time.
const (
	ParallelFiles     = 8
	parallelRowGroups = 4
)

// InParallel calls do for each index below count, at most limit at a time, until one call fails.
func InParallel(ctx context.Context, count, limit int, do func(ctx context.Context, i int) error) error {
	if count == 1 && ctx.Err() == nil {
		return do(ctx, 0)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < count && groupCtx.Err() == nil; i++ {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return do(groupCtx, i)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
