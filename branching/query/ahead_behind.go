package query

import (
	"context"
	"errors"

	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/store"
)

// Commits are the commits that one ref has and another lacks.
type Commits struct {
	// Hashes names them, each before its ancestors.
	Hashes []string
	// More is set if the list was cut short.
	More bool
}

// AheadBehind lists up to limit commits that at has and other lacks, and the other way round.
// Its cost follows the limit, and not how far either ref has moved on.
func (s *Service) AheadBehind(ctx context.Context, at, other string, limit int) (ahead, behind Commits, err error) {
	source, err := s.lake.Resolve(ctx, at)
	if err != nil {
		return ahead, behind, err
	}
	target, err := s.lake.Resolve(ctx, other)
	if err != nil {
		return ahead, behind, err
	}
	if ahead, err = s.only(ctx, source.Commit, target.Commit, limit); err != nil {
		return ahead, behind, err
	}
	behind, err = s.only(ctx, target.Commit, source.Commit, limit)
	return ahead, behind, err
}

func (s *Service) only(ctx context.Context, head, exclude *store.Commit, limit int) (Commits, error) {
	var hashes []string
	for c, err := range history.Only(ctx, s.lake.Store(), []*store.Commit{head}, []*store.Commit{exclude}) {
		if errors.Is(err, history.ErrTooFar) || err == nil && len(hashes) == limit {
			return Commits{hashes, true}, nil
		}
		if err != nil {
			return Commits{}, err
		}
		hashes = append(hashes, c.Hash.String())
	}
	return Commits{Hashes: hashes}, nil
}
