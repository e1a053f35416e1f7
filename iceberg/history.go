package iceberg

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/icefork/icefork/iceberg/manifest"
)

// MergedSnapshotKey is in the summary of a snapshot that a merge made. It names
// the snapshot whose changes, with those of its ancestors, the merge carried over.
const MergedSnapshotKey = "icefork.merged-snapshot-id"

// mergeEngineName is the engine-name in the summary of every snapshot that a merge made.
const mergeEngineName = "icefork"

// Ancestry yields s and its ancestors, newest first, as far as t still has them.
func (t *Table) Ancestry(s *Snapshot) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		// The count ends a cycle of parents, which a client can write.
		for left := len(t.Snapshots); s != nil && left > 0 && yield(s) && s.ParentID != nil; left-- {
			s = t.Snapshot(*s.ParentID)
		}
	}
}

// DescendsFrom reports whether t's current snapshot is known to be older's, or
// to follow from it. Every table follows from one that has no snapshot.
func (t *Table) DescendsFrom(older *Table) bool {
	ancestor := older.Current()
	if ancestor == nil {
		return true
	}
	for s := range t.Ancestry(t.Current()) {
		if s.ID == ancestor.ID || s.ParentID != nil && *s.ParentID == ancestor.ID {
			return true
		}
	}
	return false
}

// HasHistoryOf reports whether older's current snapshot and all of its ancestors are among t's.
func (t *Table) HasHistoryOf(older *Table) bool {
	own := map[int64]bool{}
	for s := range t.Ancestry(t.Current()) {
		own[s.ID] = true
	}
	return !slices.ContainsFunc(slices.Collect(older.Ancestry(older.Current())), func(s *Snapshot) bool { return !own[s.ID] })
}

// WrittenDirectlyOn reports whether t has every snapshot that led to it from base, and no merge made any of them.
func (t *Table) WrittenDirectlyOn(base *Table) bool {
	run := t.Unshared(base)
	return run.Complete && t.DescendsFrom(base) && !run.HasMerges()
}

// SameSnapshot reports whether two versions of a table have the same current snapshot, or both none.
func (t *Table) SameSnapshot(other *Table) bool {
	return t.currentSnapshotID() == other.currentSnapshotID()
}

// ancestorIDs includes the expired parent of the oldest ancestor.
func (t *Table) ancestorIDs() map[int64]bool {
	ids := map[int64]bool{}
	for s := range t.Ancestry(t.Current()) {
		ids[s.ID] = true
		if s.ParentID != nil {
			ids[*s.ParentID] = true
		}
	}
	return ids
}

// Run is a stretch of a table's history, oldest first.
type Run struct {
	Table     *Table
	Snapshots []*Snapshot
	// Complete is false if snapshots of the stretch have expired.
	Complete bool
	// AfterID is the snapshot that a complete run follows, or nil if it starts the table.
	AfterID *int64
}

func (t *Table) runAfter(known map[int64]bool) Run {
	run := Run{Table: t}
	if current := t.Current(); current != nil {
		run.AfterID = &current.ID
	}
	for s := range t.Ancestry(t.Current()) {
		if known[s.ID] {
			break
		}
		run.Snapshots, run.AfterID = append(run.Snapshots, s), s.ParentID
	}
	slices.Reverse(run.Snapshots)
	run.Complete = run.AfterID == nil || known[*run.AfterID]
	return run
}

// Unshared returns t's snapshots since its history parted from other's.
func (t *Table) Unshared(other *Table) Run { return t.runAfter(other.ancestorIDs()) }

// Since returns the snapshots that hold what t did since base. It leaves out
// what base has by way of a merge, and merges of what base has.
func (t *Table) Since(base *Table) Run {
	known := base.ancestorIDs()
	if t.DescendsFrom(base) {
		return t.runAfter(known)
	}
	for s := range base.Ancestry(base.Current()) {
		if id, ok := mergedSnapshotID(s); ok {
			known[id] = true
		}
	}
	run := t.runAfter(known)
	run.Snapshots = slices.DeleteFunc(run.Snapshots, func(s *Snapshot) bool {
		id, ok := mergedSnapshotID(s)
		return ok && known[id]
	})
	return run
}

func mergedSnapshotID(s *Snapshot) (int64, bool) {
	id, err := strconv.ParseInt(s.Summary()[MergedSnapshotKey], 10, 64)
	return id, err == nil
}

// HasMerges reports whether a merge made any snapshot of the run.
func (r Run) HasMerges() bool {
	return slices.ContainsFunc(r.Snapshots, func(s *Snapshot) bool { return s.Summary()["engine-name"] == mergeEngineName })
}

// LabelledAppends reports whether every snapshot of the run may be an append, by its label.
func (r Run) LabelledAppends() bool {
	return !slices.ContainsFunc(r.Snapshots, func(s *Snapshot) bool { return !s.MayBeAppend() })
}

// Step is what one snapshot did to the table's files, whatever it calls itself.
type Step struct {
	Snapshot *Snapshot
	manifest.Diff
}

// Steps reads what each snapshot of a run did. A parent that the run's table has expired is looked for in older.
func (f *Files) Steps(ctx context.Context, run Run, older *Table) ([]Step, error) {
	steps := make([]Step, len(run.Snapshots))
	for i, s := range run.Snapshots {
		var parent *Snapshot
		parentTable := run.Table
		if s.ParentID != nil {
			if parent = run.Table.Snapshot(*s.ParentID); parent == nil {
				parent, parentTable = older.Snapshot(*s.ParentID), older
			}
		}
		var err error
		if parent == nil && s.ParentID != nil {
			steps[i].Diff, err = f.declaredDiff(ctx, run.Table, s)
		} else {
			steps[i].Diff, err = f.diff(ctx, tableAt{parentTable, parent}, tableAt{run.Table, s})
		}
		if err != nil {
			return nil, err
		}
		steps[i].Snapshot = s
	}
	return steps, nil
}

// declaredDiff goes by the entries that a snapshot wrote, for lack of a parent to compare it with.
func (f *Files) declaredDiff(ctx context.Context, t *Table, s *Snapshot) (manifest.Diff, error) {
	ctx, scope, done := f.scope(ctx)
	defer done()
	manifests, err := f.manifests(ctx, t, s)
	if err != nil {
		return manifest.Diff{}, err
	}
	d := manifest.Diff{HadDeletes: slices.ContainsFunc(manifests, listsDeletes)}
	own := slices.DeleteFunc(slices.Clone(manifests), func(m *manifest.Manifest) bool { return m.SnapshotID != s.ID })
	for e, err := range f.Entries(ctx, t, own, manifest.Everything) {
		if err != nil {
			return manifest.Diff{}, err
		}
		if e.SnapshotID != s.ID {
			continue
		}
		file, err := scope.keep(ctx, e)
		if err != nil {
			return manifest.Diff{}, err
		}
		if e.IsLive() {
			d.Added = append(d.Added, file)
		} else {
			d.Removed = append(d.Removed, file)
			d.HadDeletes = d.HadDeletes || !file.IsData()
		}
	}
	return d, nil
}

// CommonAncestor returns the newest snapshot that both tables descend from, or
// nil if none is known. If both have expired it, older may still have it.
func (t *Table) CommonAncestor(other, older *Table) *Snapshot {
	run := t.Unshared(other)
	if !run.Complete || run.AfterID == nil {
		return nil
	}
	return cmp.Or(t.Snapshot(*run.AfterID), other.Snapshot(*run.AfterID), older.Snapshot(*run.AfterID))
}

// Meets reports whether two runs are complete, and follow the same snapshot.
func (r Run) Meets(other Run) bool {
	return r.Complete && other.Complete && equalOptional(r.AfterID, other.AfterID)
}

// KeepsFullStatistics reports whether the table's writers record statistics for every column of a file.
func (t *Table) KeepsFullStatistics() bool {
	// Past this many columns, Java's writer keeps none by default.
	const inferredColumns = 100
	for key := range t.Properties {
		if strings.HasPrefix(key, "write.metadata.metrics.") && !strings.HasPrefix(key, "write.metadata.metrics.column.") {
			return false
		}
	}
	return t.LastColumnID+2 <= inferredColumns
}
