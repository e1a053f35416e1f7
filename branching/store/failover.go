package store

import (
	"context"
	"errors"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec/fault"
)

// A database can lose committed writes, as in a failover to a lagging standby. It then reuses the lost ids for other
// rows. So cached commits and reserved ids are valid for one server epoch only. Cached tree nodes are safe, since their
// cache key includes their hash.

type commitKey struct{ serverEpoch, id int64 }

func (s *Store) commitKey(id int64) commitKey { return commitKey{s.backend.serverEpoch(), id} }

// checkReservation drops the reserved ids if the database may have lost the reservation. The id counter reveals a loss
// within an epoch, as when a dump is loaded, unless another server has raised the counter since.
func (s *Store) checkReservation(state txState) {
	if epoch := s.backend.serverEpoch(); epoch != s.batchServerEpoch {
		s.batchServerEpoch, s.ids = epoch, idRange{}
	}
	if state.NextID < s.ids.end {
		s.ids = idRange{}
		s.commits.InvalidateAll()
	}
}

// checkCachedHead lets reads notice a loss within an epoch. It empties the cache if a cached head has the wrong hash.
func (s *Store) checkCachedHead(r *Ref) {
	if cached, ok := s.commits.GetIfPresent(s.commitKey(r.HeadID)); ok && cached.Hash != ref.Hash(r.HeadHash) {
		s.commits.InvalidateAll()
	}
}

// CheckStored fails if the database has lost a commit that was read before the transaction began.
func (tx *Tx) CheckStored(ctx context.Context, c *Commit) error {
	stored, err := tx.Commit(ctx, c.ID)
	if errors.Is(err, ErrNoCommit) || err == nil && stored.Hash != c.Hash {
		return fault.Unavailable.Errorf(
			"the database has lost the commit %s, as in a failover to a standby that lagged; nothing was changed",
			c.Hash.Short())
	}
	return err
}
