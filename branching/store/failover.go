package store

import (
	"context"
	"errors"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec/fault"
)

// A database can go back in time, as in a failover to a standby that lagged. It then gives the
// ids of what it lost to other rows. So what a server knows by id alone holds for one era of the
// database. Tree nodes need no such care, as they are known by their hashes too.

type commitKey struct{ era, id int64 }

func (s *Store) commitKey(id int64) commitKey { return commitKey{s.backend.era(), id} }

// checkReservation gives up the ids that the database may have forgotten reserving. The counter
// tells of a loss within an era, as when a dump is loaded, unless another server has raised it since.
func (s *Store) checkReservation(opened opening) {
	if era := s.backend.era(); era != s.batchEra {
		s.batchEra, s.ids = era, idRange{}
	}
	if opened.NextID < s.ids.end {
		s.ids = idRange{}
		s.commits.InvalidateAll()
	}
}

// checkCachedHead is the readers' way to notice a loss within an era.
func (s *Store) checkCachedHead(r *Ref) {
	if cached, ok := s.commits.GetIfPresent(s.commitKey(r.HeadID)); ok && cached.Hash != ref.Hash(r.HeadHash) {
		s.commits.InvalidateAll()
	}
}

// CheckStored refuses a commit that was read before the transaction, if the database has lost it since.
func (tx *Tx) CheckStored(ctx context.Context, c *Commit) error {
	stored, err := tx.Commit(ctx, c.ID)
	if errors.Is(err, ErrNoCommit) || err == nil && stored.Hash != c.Hash {
		return fault.Unavailable.Errorf(
			"the database has lost the commit %s, as in a failover to a standby that lagged; nothing was changed",
			c.Hash.Short())
	}
	return err
}
