package conflict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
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

// Files is all that the manifests say of a table whose rows the source changed.
type Files struct {
	Source, Target Side
	// TargetToSource leads from the target's files to the source's.
	TargetToSource manifest.Diff
	// Fork holds the source's and the base's snapshots since their histories
	// parted. The base has some only after a union: the same rows then came into
	// each by different snapshots.
	Fork struct {
		Source, Base []iceberg.SnapshotDiff
		Complete     bool
	}
	// Shared is the newest snapshot that source and target both descend from, if
	// one is known. Up to it, their sequence numbers and row ids mean the same.
	Shared *iceberg.Snapshot

	// FormatVersion is the merged table's.
	FormatVersion int
	// FullStatistics is set if the table's writers keep statistics for every column that a file has.
	FullStatistics bool
}

// NeedsCommitHistory reports whether a plan depends on snapshots that are missing: it trusts a side's
// row epoch that removed files were only compacted, or it could not undo the source's compaction.
func (t *Files) NeedsCommitHistory(planned manifest.Change) bool {
	unconfirmed := func(s Side) bool { return s.SameEpoch && !s.Complete && !s.FromBase.OnlyAddsData() }
	return unconfirmed(t.Source) || unconfirmed(t.Target) || t.Source.SameEpoch && len(planned.Remove) > 0
}

// plan collects the change to the target.
type plan struct {
	*Files
	// appended are files that an append wrote. Rewritten are the others to add.
	appended, rewritten, removed []*manifest.File
	// replaced are the regions in which the target takes the source's files in place of its own.
	replaced []*region
	// inTarget holds the files that the target added itself.
	inTarget map[manifest.FileID]bool
}

// PlanFiles returns the change that gives the target the source's changes to
// rows, or a *Cause. Take gives the side chosen for some partitions.
func PlanFiles(t *Files, strategy Strategy, take map[string]string) (manifest.Change, error) {
	p := plan{Files: t, inTarget: map[manifest.FileID]bool{}}
	for _, s := range append(slices.Clip(t.Target.Snapshots), iceberg.SnapshotDiff{Diff: t.Target.FromBase}) {
		for _, f := range s.Added {
			p.inTarget[f.ID()] = true
		}
	}
	cause := &Cause{Reason: spec.ReasonBothChanged}
	unused, onlyAppended := maps.Clone(take), t.Source.SameEpoch
	for _, r := range divideIntoRegions(t) {
		source, target := r.source.effect(t.Source), r.target.effect(t.Target)
		onlyAppended = onlyAppended && source != changed
		maps.DeleteFunc(unused, func(name, _ string) bool { return r.touched[name] })
		switch side := chosenSide(r, take); {
		case side == spec.TakeSource:
			p.takeSource(r)
		case side == spec.TakeTarget:
		case !strategy.ByPartition && max(source, target) == changed:
			cause.Detail = "its manifests show more than appends, whatever its snapshots are labelled"
			cause.Partitions = append(cause.Partitions, r.names()...)
		case source == untouched:
		case source == appended && (target == untouched || target == appended && strategy.UnionAppends):
			if !p.union(r, target) {
				cause.Detail = "both sides compacted these files, and the snapshots that tell which rows are new have expired or " +
					"are mixed with other changes"
				cause.Partitions = append(cause.Partitions, r.names()...)
			}
		case target == untouched:
			p.takeSource(r)
		default:
			cause.Partitions = append(cause.Partitions, r.names()...)
			if !t.Source.Complete || !t.Target.Complete {
				cause.Detail = "snapshots since the base have expired, so what they touched is not known"
			}
		}
	}
	if len(unused) > 0 {
		return manifest.Change{}, fault.BadRequest.Errorf("neither side touched the partitions %q",
			slices.Sorted(maps.Keys(unused)))
	}
	if cause.Partitions != nil {
		slices.Sort(cause.Partitions)
		cause.Partitions = slices.Compact(cause.Partitions)
		return manifest.Change{}, cause
	}
	change := manifest.Change{Operation: iceberg.OperationOverwrite, Add: p.number(), Remove: p.removed}
	if onlyAppended && len(p.removed) == 0 && !slices.ContainsFunc(p.rewritten, isDelete) {
		change.Operation = iceberg.OperationAppend
	}
	if err := p.checkDeletes(); err != nil {
		return change, err
	}
	if err := p.checkOrder(change.Add); err != nil || strategy.ForBase {
		return change, err
	}
	return change, p.checkRowIDs(change.Add)
}

// chosenSide returns a side only if it was chosen for all of the region.
func chosenSide(r *region, take map[string]string) (side string) {
	for name := range r.touched {
		if take[name] == "" || side != "" && take[name] != side {
			return ""
		}
		side = take[name]
	}
	return side
}

// takeSource makes the source's files the region's. That undoes any compaction by the target.
func (p *plan) takeSource(r *region) {
	p.replace(r, r.targetToSource.Removed, r.targetToSource.Added)
}

func (p *plan) replace(r *region, remove, add []*manifest.File) {
	p.removed, p.rewritten = append(p.removed, remove...), append(p.rewritten, add...)
	p.replaced = append(p.replaced, r)
}

// union adds the rows that the source appended to a region, and reports whether it found a way.
func (p *plan) union(r *region, target effect) bool {
	if files, known := p.appendedFiles(r); known {
		p.appended = append(p.appended, slices.DeleteFunc(files, p.targetAdded)...)
		return true
	}
	// What the source may have compacted cannot be undone, so it comes along.
	fromBase := r.source.fromBase
	remove, add := among(r.targetToSource.Removed, fromBase.Removed), among(r.targetToSource.Added, fromBase.Added)
	switch {
	case fromBase.OnlyAddsData():
		p.replace(r, nil, slices.DeleteFunc(add, p.targetAdded))
	case len(remove) == len(fromBase.Removed) && !touchesDeletes(fromBase) && !touchesDeletes(r.target.fromBase) &&
		!slices.ContainsFunc(fromBase.Added, p.targetAdded):
		p.replace(r, remove, add)
	case target == untouched:
		p.takeSource(r)
	default:
		return false
	}
	return true
}

func (p *plan) targetAdded(f *manifest.File) bool { return p.inTarget[f.ID()] }

// appendedFiles undoes the source's compaction: it returns the files in which its new rows were first written.
func (p *plan) appendedFiles(r *region) (files []*manifest.File, known bool) {
	if p.Source.Snapshots == nil && p.Source.Complete && r.source.fromBase.OnlyAddsData() {
		return slices.Clone(r.source.fromBase.Added), true
	}
	// Source and base hold the rows of their common ancestor, and those of the
	// files that each has appended since. So the difference of those is what is new.
	if p.Fork.Complete && !r.sourceFork.changed && !r.baseFork.changed {
		inBase := idsOf(r.baseFork.appended)
		files = slices.DeleteFunc(slices.Clone(r.sourceFork.appended), func(f *manifest.File) bool { return inBase[f.ID()] })
		addsUp := !r.source.countable(p.Source) || manifest.Sum(files).Rows == rowsGained(r.source.fromBase)
		if addsUp && len(r.sourceFork.appended)-len(files) == len(r.baseFork.appended) {
			return files, true
		}
	}
	return nil, false
}

func idsOf(files []*manifest.File) map[manifest.FileID]bool {
	ids := make(map[manifest.FileID]bool, len(files))
	for _, f := range files {
		ids[f.ID()] = true
	}
	return ids
}

// among returns those of files that are also in others.
func among(files, others []*manifest.File) []*manifest.File {
	ids := idsOf(others)
	return slices.DeleteFunc(slices.Clone(files), func(f *manifest.File) bool { return !ids[f.ID()] })
}
