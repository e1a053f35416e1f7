package merge_test

import (
	"maps"
	"slices"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// rowSet is what a table should hold, by row id. It knows nothing of files, snapshots or epochs.
type rowSet map[int64]sim.Row

// disputed is the value of a row that two sides changed in different ways.
const disputed = -1

func (s rowSet) sorted() []sim.Row {
	rows := []sim.Row{}
	for _, id := range slices.Sorted(maps.Keys(s)) {
		rows = append(rows, s[id])
	}
	return rows
}

func (s rowSet) with(rows ...sim.Row) rowSet {
	result := rowSet{}
	maps.Copy(result, s)
	for _, row := range rows {
		result[row.ID] = row
	}
	return result
}

func (s rowSet) without(match sim.Filter) rowSet {
	result := s.with()
	maps.DeleteFunc(result, func(_ int64, row sim.Row) bool { return match(row) })
	return result
}

func (s rowSet) only(match sim.Filter) []sim.Row {
	return s.without(func(row sim.Row) bool { return !match(row) }).sorted()
}

// threeWay gives each row the state of the side that changed it. No scan can equal a result with a disputed row.
func threeWay(base, source, target rowSet) rowSet {
	result := rowSet{}
	for id, known := range target.with(source.sorted()...) {
		row := source[id]
		if row == base[id] && row.Value != disputed {
			row = target[id]
		} else if target[id] != base[id] && target[id] != row {
			row = sim.Row{ID: id, Month: known.Month, Value: disputed}
		}
		if row != (sim.Row{}) {
			result[id] = row
		}
	}
	return result
}

// version is a commit of the model.
type version struct {
	ref     string
	parents []*version
	// A history has rows, and a rowHistory has a table.
	rows  rowSet
	table dictionary
	shown
}

func (v *version) ancestors() []*version {
	found := []*version{v}
	for i := 0; i < len(found); i++ {
		for _, parent := range found[i].parents {
			if !slices.Contains(found, parent) {
				found = append(found, parent)
			}
		}
	}
	return found
}

// mergeBases returns the common ancestors that are no parent of another.
func mergeBases(a, b *version) []*version {
	ofB := b.ancestors()
	common := slices.DeleteFunc(a.ancestors(), func(v *version) bool { return !slices.Contains(ofB, v) })
	return slices.DeleteFunc(slices.Clone(common), func(v *version) bool {
		return slices.ContainsFunc(common, func(child *version) bool { return slices.Contains(child.parents, v) })
	})
}

// baseOf is the base of Git's recursive merge, with rows for files.
func baseOf(source, target *version) *version {
	bases := mergeBases(source, target)
	base := bases[0]
	for _, other := range bases[1:] {
		base = merged(other, base)
	}
	return base
}

func merged(source, target *version) *version {
	return &version{
		rows: threeWay(baseOf(source, target).rows, source.rows, target.rows), parents: []*version{target, source},
	}
}

// touches says for each part of the table in which a side's rows differ from the base's whether it only gained some.
func touches(base, side rowSet, partOf func(sim.Row) int32) (onlyGained map[int32]bool) {
	onlyGained = map[int32]bool{}
	for id, row := range side {
		if base[id] != row {
			onlyGained[partOf(row)] = true
		}
	}
	for id, row := range base {
		if side[id] != row {
			onlyGained[partOf(row)] = false
		}
	}
	return onlyGained
}

// mustConflict reports whether the rows alone show that a strategy forbids a merge, even one that would give the right
// rows.
func mustConflict(source, target *version, options spec.MergeOptions) bool {
	partOf := func(sim.Row) int32 { return 0 }
	if options.Granularity == spec.GranularityPartition {
		partOf = func(row sim.Row) int32 { return row.Month }
	}
	base := baseOf(source, target).rows
	theirs := touches(base, source.rows, partOf)
	for part, ours := range touches(base, target.rows, partOf) {
		if onlyGained, touched := theirs[part]; touched &&
			(!ours || !onlyGained || options.OnConflict == spec.OnConflictFail) {
			return !maps.Equal(source.rows, target.rows)
		}
	}
	return false
}
