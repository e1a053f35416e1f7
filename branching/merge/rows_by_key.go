package merge

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
)

// keyRows is what the versions have under a key that the source changed. Left and came are the source's delta.
type keyRows struct{ left, came, source, target []rows.Member }

// hasMoved reports whether the target's one row lies elsewhere than the base's did, so that it may have other values.
func (k keyRows) hasMoved() bool {
	return len(k.target) == 1 && (len(k.left) != 1 || k.target[0].Place() != k.left[0].Place())
}

// choose takes the hash of the target's row.
func (k keyRows) choose(hash rows.Hash) conflict.RowAction {
	version := func(count int, members []rows.Member) conflict.KeyedRow[rows.Hash] {
		if len(members) == 0 {
			return conflict.KeyedRow[rows.Hash]{Count: count}
		}
		return conflict.KeyedRow[rows.Hash]{Count: count, Hash: members[0].Hash}
	}
	return conflict.ChooseRow(version(len(k.source)-len(k.came)+len(k.left), k.left), version(len(k.source), k.came),
		conflict.KeyedRow[rows.Hash]{Count: len(k.target), Hash: hash})
}

// decideByKey looks the source's keys up in the target. So its cost does not follow what else the target changed.
func (r *rowMerger) decideByKey() error {
	inSource, err := r.Find(r.ctx, r.delta, r.v.Source)
	if err != nil {
		return err
	}
	inTarget, err := r.Find(r.ctx, r.delta, r.merged)
	if err != nil {
		return err
	}
	keyAt := func(i int) keyRows {
		return keyRows{r.delta.Left.Of(i), r.delta.Came.Of(i), inSource.Of(i), inTarget.Of(i)}
	}
	var moved []rows.Location
	for i := range r.delta.Len() {
		if key := keyAt(i); key.hasMoved() {
			moved = append(moved, key.target[0].Location)
		}
	}
	hashes, err := r.RowHashes(r.ctx, moved)
	if err != nil {
		return err
	}

	var changedByBoth []keyRows
	for i := range r.delta.Len() {
		key := keyAt(i)
		var hash rows.Hash
		if key.hasMoved() {
			hash, hashes = hashes[0], hashes[1:]
		} else if len(key.target) == 1 {
			hash = key.left[0].Hash
		}
		action := key.choose(hash)
		if action != conflict.TakeRow {
			r.contest(key.left, key.came, key.source, key.target)
		}
		switch action {
		case conflict.TakeRow:
			r.takeRow(key, nil)
		case conflict.MergeRow:
			changedByBoth = append(changedByBoth, key)
		case conflict.RowsDiffer:
			r.resolveKey(key, &r.differing)
		case conflict.Duplicated:
			r.resolveKey(key, &r.duplicated)
		}
	}
	if err := r.mergeCells(changedByBoth); err != nil {
		return err
	}
	return r.keyConflict()
}

// takeRow gives the target the source's row, or its absence. The columns in keeps stay as the target has them.
func (r *rowMerger) takeRow(key keyRows, keeps []int) {
	if len(key.target) > 0 {
		r.removals = append(r.removals, removal{key.target[0].Location, key.left[0].Partition()})
	}
	if len(key.came) > 0 {
		r.added = append(r.added, rows.NewRow{From: key.came[0].Location, Replaces: last(key.target), Keeps: keeps})
	}
}

func (r *rowMerger) mergeCells(keys []keyRows) error {
	var locations []rows.Location
	for _, key := range keys {
		locations = append(locations, key.left[0].Location, key.came[0].Location, key.target[0].Location)
	}
	cells, err := r.CellHashes(r.ctx, locations)
	if err != nil {
		return err
	}
	width := len(r.Columns)
	for i, key := range keys {
		own := cells[3*width*i:]
		if keeps, merges := conflict.MergeCells(own[:width], own[width:2*width], own[2*width:3*width]); merges {
			r.takeRow(key, keeps)
		} else {
			r.resolveKey(key, &r.differing)
		}
	}
	return nil
}

// resolveKey gives a conflicting key the rows of the side that a resolution chose, or else counts it among found.
func (r *rowMerger) resolveKey(key keyRows, found *clashes) {
	switch {
	case r.isOneSided && found == &r.duplicated:
		// The key is there twice, but the target has the base's rows, and so nothing to lose.
	case r.c.TakeRows == "":
		found.add(1, key.left, slices.Concat(key.source, key.came), key.target)
		return
	case r.c.TakeRows == spec.TakeTarget:
		r.resolved++
		return
	default:
		r.resolved++
	}
	r.remove(key.target)
	r.insert(key.source)
	if len(key.source) == 1 && len(key.target) == 1 {
		r.added[len(r.added)-1].Replaces = key.target[0].Location
	}
}

func (r *rowMerger) keyConflict() error {
	var details []string
	if r.duplicated.count > 0 {
		details = append(details, count(r.duplicated.count, "key")+" with several rows")
	}
	if r.differing.count > 0 {
		details = append(details, count(r.differing.count, "row")+" changed in two ways")
	}
	detail := fmt.Sprintf("%s, by the key %s", english.WordSeries(details, "and"), english.WordSeries(r.Key, "and"))
	switch {
	case r.duplicated.count > 0:
		return r.refuse(spec.ReasonDuplicateKeys, r.duplicated.with(r.differing), detail)
	case r.differing.count > 0:
		return r.refuse(spec.ReasonRows, r.differing, detail)
	}
	return nil
}
