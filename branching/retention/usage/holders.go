package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/retention/reach"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// forever is a retention that keeps all that has not been collected yet.
const forever = 200 * 365 * 24 * time.Hour

// Holders names the refs and the history that keep a table's old data files. A file is old unless the table had it at
// the ref before, or gained it later. The files of a branch that forked earlier count too, since a compaction on the
// branch may have copied the old rows. If nothing keeps an old file, Holders looks for other copies of the rows.
func (r *Reporter) Holders(ctx context.Context, table spec.Identifier, before string) (spec.Holders, error) {
	result := spec.Holders{Holders: []spec.Holder{}, Copies: []spec.Copy{}}
	// The search follows the table through every name that it has had.
	if err := access.Of(ctx).ReadAll("see what holds a table's files"); err != nil {
		return result, err
	}
	kept, err := reach.FindRoots(ctx, r.lake, r.lake.Store().Reader, r.lake.Now(), forever)
	if err != nil {
		return result, err
	}
	s := &search{lake: r.lake, graph: reach.NewGraph(r.lake), held: map[int64][]*iceberg.Snapshot{}}
	cut, err := s.tableAt(ctx, table, before)
	if err != nil {
		return result, err
	}
	uuids, err := kept.UUIDsNamed(ctx, r.lake, table)
	if err != nil {
		return result, err
	}
	if err := s.findOlderSnapshots(ctx, kept, uuids, cut); err != nil {
		return result, err
	}
	if cut != nil {
		manifests, err := r.lake.Files().LiveManifests(ctx, cut, cut.Current())
		if err != nil {
			return result, err
		}
		result.PendingDeletes = slices.ContainsFunc(manifests, (*manifest.Manifest).ListsDeletes)
	}
	if result.Holders, err = s.findHolders(ctx, kept); err != nil || len(result.Holders) > 0 {
		return result, err
	}
	found, err := s.findCopies(ctx, table, uuids)
	if err != nil {
		return result, err
	}
	result.Copies, result.CopyCounts = found.named, found.counts
	result.Erased = len(found.named) == 0 && !result.PendingDeletes
	return result, nil
}

// search is the state of one call of Holders. The cut is the table at the ref before.
type search struct {
	lake  *branching.Lake
	graph *reach.Graph
	// held gives, by commit id, the snapshots that do not descend from the cut.
	held map[int64][]*iceberg.Snapshot
	// versions are the table's metadata files that are kept, and upToCut their snapshots that are not later than the cut.
	versions []string
	upToCut  []*iceberg.Snapshot
	// wanted has reached the files that are live at the cut. older walks the other files.
	wanted, older *reach.Walker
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

func (s *search) findOlderSnapshots(
	ctx context.Context, kept reach.Roots, uuids map[string]bool, cut *iceberg.Table,
) error {
	snapshots, byVersion := map[int64]*iceberg.Snapshot{}, map[store.Version][]*iceberg.Snapshot{}
	err := kept.EachVersion(ctx, s.lake, uuids, func(c *store.Commit, version store.Version) (err error) {
		if _, read := byVersion[version]; !read {
			if byVersion[version], err = s.snapshotsOf(ctx, version, snapshots); err != nil {
				return err
			}
		}
		s.held[c.ID] = append(s.held[c.ID], byVersion[version]...)
		return nil
	})
	if err != nil {
		return err
	}

	later := map[int64]bool{}
	var live []reach.Vertex
	if cut != nil && cut.Current() != nil {
		later[cut.Current().ID] = true
		s.upToCut = append(s.upToCut, cut.Current())
		live = s.graph.AddSnapshot(ctx, cut.Current())
	}
	ordered := slices.SortedFunc(maps.Values(snapshots), func(a, b *iceberg.Snapshot) int {
		return cmp.Or(cmp.Compare(a.SequenceNumber, b.SequenceNumber), cmp.Compare(a.TimestampMS, b.TimestampMS))
	})
	var all []reach.Vertex
	for _, snapshot := range ordered {
		if snapshot.ParentID != nil && later[*snapshot.ParentID] {
			later[snapshot.ID] = true
		}
		if !later[snapshot.ID] {
			s.upToCut = append(s.upToCut, snapshot)
			all = append(all, s.graph.AddSnapshot(ctx, snapshot)...)
		}
	}
	for id, held := range s.held {
		s.held[id] = slices.DeleteFunc(held, func(snapshot *iceberg.Snapshot) bool { return later[snapshot.ID] })
	}
	s.wanted, s.older = s.graph.Walker(), s.graph.Walker()
	damage := append(s.older.DamageBelow(all...), s.wanted.DamageBelow(live...)...)
	if err := s.graph.Err(ctx); err != nil {
		return err
	}
	return cmp.Or(damage...)
}

// snapshotsOf returns the snapshots of a version. Versions share their snapshots through known.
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
	s.versions = append(s.versions, version.Location)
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

// countHeld counts the old data files that commits keep together. The commits come newest first.
func (s *search) countHeld(ctx context.Context, kind, name string, commits ...*store.Commit) spec.Holder {
	var snapshots []reach.Vertex
	seen := map[int64]bool{}
	commits = slices.DeleteFunc(slices.Clone(commits), func(c *store.Commit) bool { return len(s.held[c.ID]) == 0 })
	for _, c := range commits {
		for _, snapshot := range s.held[c.ID] {
			if !seen[snapshot.ID] {
				seen[snapshot.ID] = true
				snapshots = append(snapshots, s.graph.AddSnapshot(ctx, snapshot)...)
			}
		}
	}
	h := spec.Holder{Kind: kind, Name: name, Commits: len(commits)}
	s.older.Walk(func(v, _ reach.Vertex) {
		if s.graph.IsDataFile(v) && !s.wanted.Reached(v) {
			h.Files++
			h.Bytes += s.graph.Bytes(v)
		}
	}, snapshots...)
	if h.Files > 0 {
		newest, oldest := commits[0], commits[len(commits)-1]
		h.From, h.FromDate = oldest.Hash.String(), oldest.CommitDate
		h.To, h.ToDate = newest.Hash.String(), newest.CommitDate
	}
	return h
}

// findHolders attributes each past commit to the first ref that has it among its first parents. Main comes first.
func (s *search) findHolders(ctx context.Context, kept reach.Roots) ([]spec.Holder, error) {
	past := map[int64]*store.Commit{}
	err := kept.Each(ctx, s.lake.Store(), func(c *store.Commit) error {
		past[c.ID] = c
		return nil
	})
	if err != nil {
		return nil, err
	}
	var refs []reach.RootRef
	for _, ref := range kept.Refs {
		if ref.Head == nil {
			continue
		}
		delete(past, ref.Head.ID)
		if ref.Name.IsMain() {
			refs = slices.Insert(refs, 0, ref)
		} else {
			refs = append(refs, ref)
		}
	}

	var holders []spec.Holder
	walked := map[int64]bool{}
	for _, ref := range refs {
		var history []*store.Commit
		for c := ref.Head; !walked[c.ID] && c.ParentID != 0 && c.CommitDate.UnixMicro() >= kept.Horizon; {
			walked[c.ID] = true
			if c, err = s.lake.Store().Commit(ctx, c.ParentID); err != nil {
				return nil, err
			}
			if past[c.ID] != nil {
				history = append(history, c)
				delete(past, c.ID)
			}
		}
		name := string(ref.Name)
		holders = append(holders,
			s.countHeld(ctx, string(ref.Kind), name, ref.Head),
			s.countHeld(ctx, spec.HolderMergeBase, name, ref.Bases...),
			s.countHeld(ctx, spec.HolderHistory, name, history...))
	}

	keptByRefs := kept.KeptByRefs()
	var orphaned []*store.Commit
	for id, c := range past {
		if !keptByRefs[id] {
			orphaned = append(orphaned, c)
		}
	}
	slices.SortFunc(orphaned, func(a, b *store.Commit) int { return b.CommitDate.Compare(a.CommitDate) })
	holders = append(holders, s.countHeld(ctx, spec.HolderHistory, "", orphaned...))
	return slices.DeleteFunc(holders, func(h spec.Holder) bool { return h.Files == 0 }), nil
}
