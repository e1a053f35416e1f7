package conflict

import (
	"cmp"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Strategy says when a table that changed on both sides merges.
type Strategy struct {
	ByPartition, UnionAppends bool
	// ForBase is set if the result only serves as a merge base. Nobody reads its row ids.
	ForBase bool
}

// NewStrategy reads a request's granularity and on-conflict, either of which may be empty.
func NewStrategy(granularity, onConflict string) (Strategy, error) {
	s := Strategy{ByPartition: granularity == spec.GranularityPartition, UnionAppends: onConflict != spec.OnConflictFail}
	if !s.ByPartition && cmp.Or(granularity, spec.GranularityTable) != spec.GranularityTable {
		return s, fault.BadRequest.Errorf("granularity is table or partition, not %.40q", granularity)
	}
	if s.UnionAppends && cmp.Or(onConflict, spec.OnConflictUnionAppends) != spec.OnConflictUnionAppends {
		return s, fault.BadRequest.Errorf("on-conflict is fail or union-appends, not %.40q", onConflict)
	}
	return s, nil
}

// Allows reports whether the entries alone leave a table a chance of merging.
func (s Strategy) Allows(c TableCase) bool {
	return !c.TargetChanged || s.ByPartition || c.Take != nil ||
		s.UnionAppends && c.Source.RowEpoch == c.Base.RowEpoch && c.Target.RowEpoch == c.Base.RowEpoch
}
