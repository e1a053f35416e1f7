package query

import (
	"context"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
)

// comparedStates are the two states of a diff, as far as the caller may see them.
type comparedStates struct {
	from, to state.State
	fromHash string
	// mergeBases is set if there are several.
	mergeBases []string
	// first is the first ref itself. Where several merge bases disagree, it is all there is to compare with.
	first state.State
	// files can read the tables of both states.
	files *tableio.Files
}

func (s *Service) statesToCompare(
	ctx context.Context, commits []*store.Commit, mergeBase bool,
) (comparedStates, error) {
	if err := s.lake.CheckNotCollected(ctx, commits[:2]...); err != nil {
		return comparedStates{}, err
	}
	first := s.lake.VisibleState(ctx, commits[0])
	c := comparedStates{
		from: first, to: s.lake.VisibleState(ctx, commits[1]), fromHash: commits[0].Hash.String(),
		first: first, files: s.lake.Files(),
	}
	if !mergeBase {
		return c, nil
	}
	base, err := merge.BaseOf(ctx, s.lake, commits[1], commits[0])
	if err != nil {
		return comparedStates{}, err
	}
	c.from, c.fromHash, c.files = base.State.VisibleTo(access.Of(ctx)), base.Commits[0].Hash.String(), base.Files
	if len(base.Commits) > 1 {
		for _, commit := range base.Commits {
			c.mergeBases = append(c.mergeBases, commit.Hash.String())
		}
	}
	return c, nil
}

// Diff lists the changes that lead from one ref to another, in order of name.
func (s *Service) Diff(ctx context.Context, query spec.DiffQuery, page spec.Page) (spec.Diff, error) {
	commits, after, err := s.lake.StartOfPage(ctx, page, query.From, query.To)
	if err != nil {
		return spec.Diff{}, err
	}
	states, err := s.statesToCompare(ctx, commits, query.MergeBase)
	if err != nil {
		return spec.Diff{}, err
	}
	result := spec.Diff{
		From: states.fromHash, To: commits[1].Hash.String(), MergeBases: states.mergeBases, Changes: []spec.Change{},
	}
	from, to := states.from, states.to

	size := branching.PageSize(page, defaultPageSize)
	for at, err := range from.Diff(ctx, to, after) {
		if err != nil {
			return result, err
		}
		if conflict.IsUndecided(at.Before) {
			if at.Before, err = states.first.Get(ctx, at.Key); err != nil {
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
			if err := c.AddDetails(ctx, states.files); err != nil {
				return result, err
			}
			result.Changes = append(result.Changes, c.Change)
		}
		after = at.Key
	}
	return result, nil
}
