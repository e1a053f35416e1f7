package conflict

import (
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
)

// effect is the most that a side did to the rows of a region. Each constant is worse than the one before.
type effect int

const (
	// untouched covers compaction, which moves rows between files and changes none.
	untouched effect = iota
	appended
	changed
)

// Side is what one side did to a table's files since the base.
type Side struct {
	// FromBase leads from the base's files to the side's.
	FromBase manifest.Diff
	// Snapshots are the side's snapshots since the base.
	// They are left out where FromBase tells enough: see NeedsSnapshots.
	Snapshots []iceberg.SnapshotDiff
	// Complete is false if some of those snapshots have expired.
	Complete bool
	// SameEpoch is set if the entries' row epochs prove that the side only appended and compacted.
	SameEpoch bool
	// Rewound is set if the side was restored, reset, reverted, cherry-picked or replaced.
	Rewound bool
}

// NeedsSnapshots reports whether the side's snapshots, which are since, must be read one by one.
func (s Side) NeedsSnapshots(since iceberg.SnapshotRange) bool {
	return !s.Rewound && (!s.SameEpoch || !since.LabelledAppends() || !s.FromBase.OnlyAddsData())
}

func isDelete(f *manifest.File) bool { return !f.IsData() }

func touchesDeletes(d manifest.Diff) bool {
	return slices.ContainsFunc(d.Added, isDelete) || slices.ContainsFunc(d.Removed, isDelete)
}

// gainsDeletes tells new delete files from rewritten ones, which compaction makes.
func gainsDeletes(d manifest.Diff) bool {
	return slices.ContainsFunc(d.Added, isDelete) && !slices.ContainsFunc(d.Removed, isDelete)
}

func rowsGained(d manifest.Diff) int64 {
	return manifest.Sum(d.Added).Rows - manifest.Sum(d.Removed).Rows
}

// effectOf trusts a snapshot's label only as far as its manifests confirm it.
// The label still counts: an overwrite of an empty partition only adds files.
func effectOf(s iceberg.SnapshotDiff) effect {
	if s.Snapshot.MayBeAppend() && s.OnlyAddsData() {
		return appended
	}
	// A compaction keeps the number of rows, unless it drops rows that deletes already hid.
	gained := rowsGained(s.Diff)
	keepsRows := gained == 0 || gained < 0 && s.HadDeletes
	if s.Snapshot.Operation() == iceberg.OperationReplace && keepsRows && !gainsDeletes(s.Diff) {
		return untouched
	}
	return changed
}

// activity is a side, narrowed to one region.
type activity struct {
	fromBase manifest.Diff
	// bySnapshots is the most that a snapshot did here.
	bySnapshots effect
}

// countable is false with deletes in play: the rows in the files then say nothing of the rows in the table.
func (a activity) countable(s Side) bool {
	return !s.FromBase.HadDeletes && !touchesDeletes(a.fromBase)
}

// effect compares what the snapshots say with the difference in files, and takes the worse.
func (a activity) effect(s Side) effect {
	// In these cases the side may have changed any region, and nothing shows which.
	if s.Rewound || !s.Complete && !s.SameEpoch {
		return changed
	}
	if len(a.fromBase.Added)+len(a.fromBase.Removed) == 0 {
		return a.bySnapshots
	}
	gained, countable := rowsGained(a.fromBase), a.countable(s)
	grew := countable && gained > 0 || a.fromBase.OnlyAddsData()
	switch {
	case countable && gained < 0:
		// Rows are gone, whatever the snapshots say.
		return changed
	case !s.Complete && gainsDeletes(a.fromBase):
		// An expired snapshot may have added the deletes.
		return changed
	case grew && !s.SameEpoch && a.bySnapshots == untouched:
		// No snapshot explains the new rows, so they may be an overwrite's.
		return changed
	case grew:
		return max(a.bySnapshots, appended)
	case !countable && !s.Complete:
		// An expired snapshot may have appended rows that a compaction then absorbed.
		return max(a.bySnapshots, appended)
	}
	return a.bySnapshots
}

// OnlyAppended reports whether every row of the base is still in the side, as it was.
func OnlyAppended(s Side) bool {
	if s.FromBase.OnlyAddsData() {
		return true
	}
	isChanged := func(r *region) bool { return r.source.effect(s) == changed }
	return s.SameEpoch && !slices.ContainsFunc(divideIntoRegions(&Files{Source: s}), isChanged)
}

// onlyCompacted reports whether a side rewrote files, and has exactly the base's rows.
func onlyCompacted(s Side) bool {
	isTouched := func(r *region) bool { return r.source.effect(s) != untouched }
	return s.SameEpoch && s.Complete && len(s.FromBase.Removed) > 0 &&
		!slices.ContainsFunc(divideIntoRegions(&Files{Source: s}), isTouched)
}
