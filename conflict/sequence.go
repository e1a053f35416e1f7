package conflict

import (
	"math"
	"slices"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
)

// number gives the added files their sequence numbers and row ids. What is new
// goes above everything in the target, in its old order. What both histories
// share keeps its number, or older equality deletes would stop applying to it.
func (p *plan) number() []manifest.Addition {
	var additions []manifest.Addition
	var sequences []int64
	for i, f := range slices.Concat(p.appended, p.rewritten) {
		isRewritten := i >= len(p.appended)
		a := manifest.Addition{File: f}
		if first := f.FirstRowID; first != nil && isRewritten {
			a.KeepsRowIDs = *first+f.Rows <= p.sharedRowIDs()
		}
		if !isRewritten || f.Sequence > p.TargetToSource.SharedSequence {
			a.Rank, sequences = 1, append(sequences, f.Sequence)
		}
		additions = append(additions, a)
	}
	slices.Sort(sequences)
	sequences = slices.Compact(sequences)
	for i, a := range additions {
		if a.Rank > 0 {
			lower, _ := slices.BinarySearch(sequences, a.Sequence)
			additions[i].Rank += int64(lower)
		}
	}
	return additions
}

// renumbered is a file's sequence number in the source, and its place in the order of the result.
type renumbered struct {
	before, after int64
	equality      bool
}

// checkOrder makes sure that, in each replaced region, deletes apply to the same
// files as in the source. An earlier merge may have given a file that both sides
// hold a different number on each.
func (p *plan) checkOrder(additions []manifest.Addition) error {
	const aboveTarget = math.MaxInt64 / 2
	ranks := map[*manifest.File]int64{}
	for _, a := range additions {
		ranks[a.File] = a.Rank
	}
	for _, r := range p.replaced {
		if len(r.targetToSource.Kept) == 0 {
			continue
		}
		data, deletes := map[renumbered]bool{}, map[renumbered]bool{}
		note := func(content manifest.Content, before, after int64) {
			if n := (renumbered{before, after, content == manifest.EqualityDeletes}); content == manifest.Data {
				data[n] = true
			} else {
				deletes[n] = true
			}
		}
		for _, f := range r.targetToSource.Added {
			if rank, added := ranks[f]; rank > 0 {
				note(f.Content, f.Sequence, aboveTarget+rank)
			} else if added {
				note(f.Content, f.Sequence, f.Sequence)
			}
		}
		for _, kept := range r.targetToSource.Kept {
			note(kept.Content, kept.To, kept.From)
		}
		// The files of shared manifests were not read. None is numbered above this.
		if shared := p.TargetToSource.SharedSequence; p.TargetToSource.HadDeletes && shared > 0 {
			data[renumbered{shared, shared, false}] = true
			deletes[renumbered{shared, shared, true}] = true
		}
		if !keepsOrder(data, deletes) {
			cause := causef(spec.ReasonBothChanged,
				"after earlier merges the sides order its files differently, so deletes would reach other rows")
			cause.Partitions = r.names()
			return cause
		}
	}
	return nil
}

func keepsOrder(data, deletes map[renumbered]bool) bool {
	for d := range deletes {
		for f := range data {
			// A position delete names its files, so it can lose one but never gain one.
			if d.equality && (f.before < d.before) != (f.after < d.after) ||
				!d.equality && f.before <= d.before && f.after > d.after {
				return false
			}
		}
	}
	return true
}

// checkDeletes looks at the delete files that would be added.
func (p *plan) checkDeletes() error {
	if !slices.ContainsFunc(p.rewritten, isDelete) {
		return nil
	}
	added, removed := idsOf(p.rewritten), idsOf(p.removed)
	absent, vectored := map[string]bool{}, map[string]bool{}
	for _, f := range p.TargetToSource.Added {
		absent[f.Path] = f.IsData() && !added[f.ID()]
	}
	for _, f := range p.TargetToSource.Removed {
		if f.IsVector() && !removed[f.ID()] {
			vectored[f.ReferencedFile] = true
		}
	}
	for _, f := range p.rewritten {
		switch {
		case f.IsData() || f.IsEqualityDelete():
		case !f.IsVector() && p.FormatVersion >= 3:
			return causeIn(f, spec.ReasonSchema, "a position-delete file cannot enter a table of format version 3")
		case absent[f.ReferencedFile]:
			return causeIn(f, spec.ReasonBothChanged, "one side deleted rows from a file that the other no longer has")
		case f.IsVector() && vectored[f.ReferencedFile]:
			return causeIn(f, spec.ReasonBothChanged, "a data file would get two deletion vectors")
		}
	}
	return nil
}

func causeIn(f *manifest.File, reason, detail string) *Cause {
	return &Cause{Reason: reason, Detail: detail, Partitions: []string{f.Partition.String()}}
}
