package retention

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// forever is a retention that keeps all that has not been collected yet.
const forever = 200 * 365 * 24 * time.Hour

// Holders names all that keeps data files of a table other than those that it had
// at the ref before, or gained from there on. A branch that forked earlier counts
// with its own files too, since a compaction there may have copied the old rows.
func (k *Keeper) Holders(ctx context.Context, table spec.Identifier, before string) (spec.Holders, error) {
	result := spec.Holders{Holders: []spec.Holder{}}
	// It follows the table through every name that it has had.
	if err := access.Of(ctx).ReadAll("see what holds a table's files"); err != nil {
		return result, err
	}
	kept, err := k.findRoots(ctx, k.lake.Store().Reader, k.lake.Now(), forever)
	if err != nil {
		return result, err
	}
	s := &search{Keeper: k, graph: k.newGraph(), held: map[int64][]*iceberg.Snapshot{}}
	cut, err := s.tableAt(ctx, table, before)
	if err != nil {
		return result, err
	}
	uuids, err := k.uuidsNamed(ctx, kept, table)
	if err != nil {
		return result, err
	}
	if err := s.findOlderSnapshots(ctx, kept, uuids, cut); err != nil {
		return result, err
	}
	if cut != nil {
		manifests, err := k.lake.Files().LiveManifests(ctx, cut, cut.Current())
		if err != nil {
			return result, err
		}
		result.PendingDeletes = slices.ContainsFunc(manifests, (*manifest.Manifest).ListsDeletes)
	}
	result.Holders, err = s.name(ctx, kept, result.Holders)
	return result, err
}

type search struct {
	*Keeper
	graph *graph
	// held gives each commit's snapshots that do not follow from the cut.
	held map[int64][]*iceberg.Snapshot
	// wanted has reached the files that are live at the cut, and older counts the others.
	wanted, older *walker
}

// tableAt returns nil if the table was dropped by then.
func (s *search) tableAt(ctx context.Context, table spec.Identifier, at string) (*iceberg.Table, error) {
	key, err := entry.Relations.Key(table)
	if err != nil {
		return nil, fault.BadRequest.Errorf("table: %w", err)
	}
	if at == "" {
		return nil, fault.BadRequest.Errorf("before is missing: it takes the ref at which the rows were gone")
	}
	c, err := s.lake.CommitAt(ctx, at)
	if err != nil {
		return nil, err
	}
	e, err := s.lake.StateOf(c).Get(ctx, key)
	if err != nil || !e.IsTable() {
		return nil, err
	}
	return s.lake.Files().TableOf(ctx, e)
}

func (s *search) findOlderSnapshots(ctx context.Context, kept roots, uuids map[string]bool, cut *iceberg.Table) error {
	snapshots, byVersion := map[int64]*iceberg.Snapshot{}, map[store.Version][]*iceberg.Snapshot{}
	err := kept.each(ctx, s.lake.Store(), func(c *store.Commit) error {
		versions, err := s.versionsAt(ctx, c, uuids)
		for _, version := range versions {
			if _, read := byVersion[version]; !read && err == nil {
				byVersion[version], err = s.snapshotsOf(ctx, version, snapshots)
			}
			s.held[c.ID] = append(s.held[c.ID], byVersion[version]...)
		}
		return err
	})
	if err != nil {
		return err
	}

	later := map[int64]bool{}
	var live []vertex
	if cut != nil && cut.Current() != nil {
		later[cut.Current().ID], live = true, s.graph.addSnapshot(ctx, cut.Current())
	}
	ordered := slices.SortedFunc(maps.Values(snapshots), func(a, b *iceberg.Snapshot) int {
		return cmp.Or(cmp.Compare(a.SequenceNumber, b.SequenceNumber), cmp.Compare(a.TimestampMS, b.TimestampMS))
	})
	var all []vertex
	for _, snapshot := range ordered {
		if later[snapshot.ID] = later[snapshot.ID] ||
			snapshot.ParentID != nil && later[*snapshot.ParentID]; !later[snapshot.ID] {
			all = append(all, s.graph.addSnapshot(ctx, snapshot)...)
		}
	}
	for id, held := range s.held {
		s.held[id] = slices.DeleteFunc(held, func(snapshot *iceberg.Snapshot) bool { return later[snapshot.ID] })
	}
	s.wanted, s.older = s.graph.walker(), s.graph.walker()
	damage := append(s.older.damageBelow(all...), s.wanted.damageBelow(live...)...)
	if err := s.graph.err(ctx); err != nil {
		return err
	}
	return cmp.Or(damage...)
}

// snapshotsOf shares each snapshot among the versions that have it.
func (s *search) snapshotsOf(
	ctx context.Context, version store.Version, known map[int64]*iceberg.Snapshot,
) (snapshots []*iceberg.Snapshot, err error) {
	if erased, err := s.lake.Store().Erased(ctx, version); erased || err != nil {
		return nil, err
	}
	table, _, err := s.lake.Files().TableUncached(ctx, version.Location)
	if err != nil {
		return nil, err
	}
	for _, snapshot := range table.Snapshots {
		if known[snapshot.ID] == nil {
			// The copy does not keep the whole document in memory.
			known[snapshot.ID] = &iceberg.Snapshot{
				ID: snapshot.ID, ParentID: snapshot.ParentID, SequenceNumber: snapshot.SequenceNumber,
				TimestampMS:  snapshot.TimestampMS,
				ManifestList: snapshot.ManifestList, Manifests: snapshot.Manifests,
			}
		}
		snapshots = append(snapshots, known[snapshot.ID])
	}
	return snapshots, nil
}

// holder returns what commits, newest first, hold together. It has no files if they hold none.
func (s *search) holder(ctx context.Context, kind, name string, commits ...*store.Commit) spec.Holder {
	var snapshots []vertex
	seen := map[int64]bool{}
	commits = slices.DeleteFunc(slices.Clone(commits), func(c *store.Commit) bool { return len(s.held[c.ID]) == 0 })
	for _, c := range commits {
		for _, snapshot := range s.held[c.ID] {
			if !seen[snapshot.ID] {
				snapshots, seen[snapshot.ID] = append(snapshots, s.graph.addSnapshot(ctx, snapshot)...), true
			}
		}
	}
	h := spec.Holder{Kind: kind, Name: name, Commits: len(commits)}
	s.older.walk(func(v, _ vertex) {
		if s.graph.kinds[v] == dataFile && !s.wanted.reached(v) {
			h.Files, h.Bytes = h.Files+1, h.Bytes+s.graph.bytes[v]
		}
	}, snapshots...)
	if h.Files > 0 {
		newest, oldest := commits[0], commits[len(commits)-1]
		h.From, h.FromDate, h.To, h.ToDate = oldest.Hash.String(), oldest.CommitDate, newest.Hash.String(), newest.CommitDate
	}
	return h
}

// name gives each past commit to the first ref that has it among its first parents, main before the others.
func (s *search) name(ctx context.Context, kept roots, holders []spec.Holder) ([]spec.Holder, error) {
	past := map[int64]*store.Commit{}
	err := kept.each(ctx, s.lake.Store(), func(c *store.Commit) error {
		past[c.ID] = c
		return nil
	})
	for _, p := range kept.pins {
		if p.head != nil {
			delete(past, p.head.ID)
		}
	}
	isOther := func(p pin) int {
		if p.Name.IsMain() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(kept.pins, func(a, b pin) int { return isOther(a) - isOther(b) })
	walked := map[int64]bool{}
	for _, p := range kept.pins {
		if p.head == nil {
			continue
		}
		var stretch []*store.Commit
		for c := p.head; err == nil && !walked[c.ID] && c.ParentID != 0 && c.CommitDate.UnixMicro() >= kept.horizon; {
			walked[c.ID] = true
			if c, err = s.lake.Store().Commit(ctx, c.ParentID); err == nil && past[c.ID] != nil {
				stretch = append(stretch, c)
				delete(past, c.ID)
			}
		}
		holders = append(holders, s.holder(ctx, string(p.Kind), string(p.Name), p.head),
			s.holder(ctx, spec.HolderMergeBase, string(p.Name), p.bases...),
			s.holder(ctx, spec.HolderHistory, string(p.Name), stretch...))
	}
	pinned := kept.pinned()
	var orphaned []*store.Commit
	for id, c := range past {
		if !pinned[id] {
			orphaned = append(orphaned, c)
		}
	}
	slices.SortFunc(orphaned, func(a, b *store.Commit) int { return b.CommitDate.Compare(a.CommitDate) })
	holders = append(holders, s.holder(ctx, spec.HolderHistory, "", orphaned...))
	return slices.DeleteFunc(holders, func(h spec.Holder) bool { return h.Files == 0 }), err
}
