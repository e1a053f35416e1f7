package query

import (
	"context"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/spec"
)

// Diff lists the changes that lead from one ref to another, in order of name.
func (s *Service) Diff(ctx context.Context, query spec.DiffQuery, page spec.Page) (spec.Diff, error) {
	commits, after, err := s.lake.StartOfPage(ctx, page, query.From, query.To)
	if err != nil {
		return spec.Diff{}, err
	}
	if err := s.lake.CheckNotCollected(ctx, commits[:2]...); err != nil {
		return spec.Diff{}, err
	}
	result := spec.Diff{From: commits[0].Hash.String(), To: commits[1].Hash.String(), Changes: []spec.Change{}}
	first, to := s.lake.VisibleState(ctx, commits[0]), s.lake.VisibleState(ctx, commits[1])
	from, files := first, s.lake.Files()
	if query.MergeBase {
		base, err := merge.BaseOf(ctx, s.lake, commits[1], commits[0])
		if err != nil {
			return result, err
		}
		from, files = base.State.VisibleTo(access.Of(ctx)), base.Files
		result.From = base.Commits[0].Hash.String()
	}

	size := branching.PageSize(page, defaultPageSize)
	for at, err := range from.Diff(ctx, to, after) {
		if err != nil {
			return result, err
		}
		if conflict.IsUndecided(at.Before) {
			// The merge bases disagree here, so the first ref itself is all there is to compare with.
			if at.Before, err = first.Get(ctx, at.Key); err != nil {
				return result, err
			}
		}
		changes, err := diff.ChangesAt(ctx, from, to, at)
		if err != nil {
			return result, err
		}
		if len(changes) > 0 && len(result.Changes) > 0 && len(result.Changes)+len(changes) > size {
			result.NextPageToken = branching.PageToken(after, commits...)
			break
		}
		for _, c := range changes {
			if err := c.AddDetails(ctx, files); err != nil {
				return result, err
			}
			result.Changes = append(result.Changes, c.Change)
		}
		after = at.Key
	}
	return result, nil
}
