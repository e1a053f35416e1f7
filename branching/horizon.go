package branching

import (
	"cmp"
	"context"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// GC records what it gives up before it deletes anything. Whatever takes up
// older state asks here inside its own transaction, so it either comes before
// that record, and GC keeps the state, or after it, and is refused.

func checkNotCollected(ctx context.Context, v store.View, c *store.Commit) error {
	if collected, err := v.Collected(ctx, c); err != nil || !collected {
		return err
	}
	horizon, err := v.Horizon(ctx)
	if err != nil {
		return err
	}
	return fault.Gone.Errorf("the state of commit %s, of %s, has been garbage-collected: history is kept from %s, and before that only what a branch or tag needed",
		c.Hash.Short(), c.CommitDate.Format(time.RFC3339), time.UnixMicro(horizon.At).UTC().Format(time.RFC3339))
}

func (l *Lake) checkNoneCollected(ctx context.Context, commits ...*store.Commit) (err error) {
	for _, c := range commits {
		if err == nil {
			err = checkNotCollected(ctx, l.store.View(), c)
		}
	}
	return err
}

// checkReadable refuses a ref whose state GC has given up. The heads that GC keeps cost no query.
func (l *Lake) checkReadable(ctx context.Context, found resolved) error {
	if found.named != nil && found.named.HeadID == found.commit.ID && found.named.State == spec.StateActive {
		return nil
	}
	return checkNotCollected(ctx, l.store.View(), found.commit)
}

// CheckNotErased refuses a version of a table whose history was shortened.
func (l *Lake) CheckNotErased(ctx context.Context, item entry.Item) error {
	return checkNotErased(ctx, l.store.View(), item)
}

func checkNotErased(ctx context.Context, v store.View, item entry.Item) error {
	for e := item.Entry; e != nil; e = e.Original {
		erased, err := v.Erased(ctx, store.Version{UUID: e.UUID, Location: e.MetadataLocation})
		if erased {
			return fault.Gone.Errorf("that version of %s has been garbage-collected: the table's history was shortened", item.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkWhole refuses a commit that GC has given up, or in which it has erased one of the tables with these UUIDs. Nil means any table.
func checkWhole(ctx context.Context, tx *store.Tx, c *store.Commit, uuids map[string]bool) error {
	if tx.Horizon().SetAt == 0 {
		return nil
	}
	if err := checkNotCollected(ctx, tx.View(), c); err != nil {
		return err
	}
	erased, err := tx.View().ErasedTables(ctx)
	for _, uuid := range erased {
		if err != nil || uuids != nil && !uuids[uuid] {
			continue
		}
		var items []entry.Item
		items, err = State{tree: tree.Tree{Nodes: tx.Nodes(), Root: c.Tree}}.WithUUID(ctx, uuid)
		for _, item := range items {
			if err == nil {
				err = checkNotErased(ctx, tx.View(), item)
			}
		}
	}
	return err
}

// withinHorizon keeps a new commit from passing for a collected one when the clock is behind that of the last GC.
func withinHorizon(horizon store.Horizon, date time.Time) time.Time {
	if date.UnixMicro() < horizon.At {
		return time.UnixMicro(horizon.At).UTC()
	}
	return date
}

// checkAgainstGC is the draft's turn to ask.
func (l *Lake) checkAgainstGC(ctx context.Context, tx *store.Tx, d *Draft, transitions []transition) error {
	switch horizon := tx.Horizon(); {
	case horizon.SetAt != d.horizonSetAt && len(transitions) > 0:
		// That GC may have listed the draft's files while nothing referred to them. Those of the next attempt are too new for it.
		l.horizonSetAt.Store(horizon.SetAt)
		return errStale
	case horizon.SetAt == 0:
		return nil
	case d.source == nil && d.takenUp == nil:
		// GC does not look into an erased version, so none may come back by its location.
		for _, t := range transitions {
			if err := checkNotErased(ctx, tx.View(), entry.Item{Key: t.key, Entry: t.after}); err != nil {
				return err
			}
		}
		return nil
	}
	uuids := map[string]bool{}
	for _, t := range transitions {
		uuids[uuidOf(t.after)] = true
	}
	return checkWhole(ctx, tx, cmp.Or(d.source, d.takenUp), uuids)
}

// lostToGC reports whether a draft may have failed only because something was collected while it was read.
func (l *Lake) lostToGC(ctx context.Context, d *Draft, failure error) bool {
	if kind := fault.KindOf(failure); kind != fault.Internal && kind != fault.NotFound && kind != fault.MergeConflict {
		return false
	}
	if horizon, err := l.store.View().Horizon(ctx); err == nil && horizon.SetAt != d.horizonSetAt {
		l.horizonSetAt.Store(horizon.SetAt)
		return true
	}
	collected, _ := l.store.View().Collected(ctx, d.head)
	return collected
}

// WithUUID returns the entries of a table, under whatever names it has.
func (s State) WithUUID(ctx context.Context, uuid string) ([]entry.Item, error) {
	keys, err := s.keysOf(ctx, uuid)
	items := make([]entry.Item, len(keys))
	for i, key := range keys {
		if items[i].Key = key; err == nil {
			items[i].Entry, err = s.Get(ctx, key)
		}
	}
	return items, err
}

// MergeBases returns the best common ancestors of two commits and, where there are several, all that merging those needs in turn.
func (l *Lake) MergeBases(ctx context.Context, a, b *store.Commit) ([]*store.Commit, error) {
	var all []*store.Commit
	seen := map[int64]bool{}
	var visit func(source *store.Commit, targets ...*store.Commit) error
	visit = func(source *store.Commit, targets ...*store.Commit) error {
		parted, err := findFork(ctx, l.store, source, targets...)
		fresh := false
		for _, base := range parted.bases {
			if !seen[base.ID] {
				all, seen[base.ID], fresh = append(all, base), true, true
			}
		}
		for i := 1; fresh && err == nil && i < len(parted.bases); i++ {
			err = visit(parted.bases[i], parted.bases[:i]...)
		}
		return err
	}
	err := visit(a, b)
	return all, err
}

// StateOf returns the lake at a commit that is known not to be collected.
func (l *Lake) StateOf(c *store.Commit) State { return l.stateOf(c) }

// CommitAt returns the commit that a ref leads to, unless it is collected.
func (l *Lake) CommitAt(ctx context.Context, at string) (*store.Commit, error) {
	found, err := l.resolveState(ctx, "ref", at)
	return found.commit, err
}

// resolveState is resolveField for a ref whose tables will be read.
func (l *Lake) resolveState(ctx context.Context, field, text string) (resolved, error) {
	found, err := l.resolveField(ctx, field, text)
	if err == nil {
		err = l.checkReadable(ctx, found)
	}
	return found, err
}

// ItemOf decodes a pair of a lake's tree. The pairs of the index give the zero Item.
func ItemOf(pair tree.Pair) (item entry.Item, err error) {
	if pair.Key < indexStart {
		item.Key = entry.Key(pair.Key)
		item.Entry, err = entry.Decode(pair.Value)
	}
	return item, err
}
