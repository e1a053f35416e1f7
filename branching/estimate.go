package branching

import (
	"context"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/spec"
)

// EstimateBranch returns the cost that CreateBranch would answer with, and creates nothing.
func (l *Lake) EstimateBranch(ctx context.Context, request spec.CreateBranchRequest) (cost spec.BranchCost, err error) {
	from, err := l.ResolveReadable(ctx, "from", request.From)
	if err != nil {
		return cost, err
	}
	if cost.ProjectedDeltaBytes, err = l.estimateBytes(ctx, l.VisibleState(ctx, from.Commit), request.WritePlan); err != nil || request.SchemaOnly {
		return cost, err
	}
	if access.Of(ctx).ReadsAll() {
		cost.PinnedBytes = from.Commit.DataBytes
	} else {
		// No branch has the empty name.
		cost.PinnedBytes, err = l.readableBytes(ctx, "", from.Commit)
	}
	return cost, err
}
