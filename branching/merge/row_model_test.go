package merge_test

import (
	"cmp"
	"maps"
	"slices"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// dictionary is what a table should hold: its rows by key. Without a key, a row is its own key. It knows nothing of
// files, snapshots or field ids, and is immutable.
type dictionary struct {
	keyed bool
	rows  map[sim.Row][]sim.Row
	// columns has the type of each of sim.ExtraColumns that the table has.
	columns       [len(sim.ExtraColumns)]string
	specs         specs
	formatVersion int

	// Only a merge of bases is disputed: they conflicted. Then it is unknown what it has under some keys.
	disputed bool
	unknown  []sim.Row
}

// specs names the partition specs that a table has had, and the one that it has.
type specs struct{ all, current string }

func compareRows(a, b sim.Row) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Month, b.Month), cmp.Compare(a.Region, b.Region),
		cmp.Compare(a.Value, b.Value), slices.Compare(a.Extra[:], b.Extra[:]))
}

func (d dictionary) sorted() []sim.Row {
	rows := slices.Concat(slices.Collect(maps.Values(d.rows))...)
	slices.SortFunc(rows, compareRows)
	return rows
}

func (d dictionary) keyOf(row sim.Row) sim.Row {
	if d.keyed {
		return sim.Row{ID: row.ID}
	}
	return row
}

func (d dictionary) holding(rows []sim.Row) dictionary {
	d.rows = map[sim.Row][]sim.Row{}
	for _, row := range slices.SortedFunc(slices.Values(rows), compareRows) {
		d.rows[d.keyOf(row)] = append(d.rows[d.keyOf(row)], row)
	}
	return d
}

func (d dictionary) with(rows ...sim.Row) dictionary { return d.holding(append(d.sorted(), rows...)) }

func (d dictionary) without(match sim.Filter) dictionary {
	return d.holding(slices.DeleteFunc(d.sorted(), match))
}

func (d dictionary) edited(match sim.Filter, edit func(*sim.Row)) dictionary {
	rows := d.sorted()
	for i := range rows {
		if match(rows[i]) {
			edit(&rows[i])
		}
	}
	return d.holding(rows)
}

func (d dictionary) hasRowsOf(other dictionary) bool {
	return maps.EqualFunc(d.rows, other.rows, slices.Equal)
}

// minus returns the rows of a that are not in b, by count.
func minus(a, b []sim.Row) []sim.Row {
	a = slices.Clone(a)
	for _, row := range b {
		if i := slices.Index(a, row); i >= 0 {
			a = slices.Delete(a, i, i+1)
		}
	}
	return a
}

// changedValue gives the value of the side that changed it, and clears agree if both did, in two ways.
func changedValue[T comparable](base, source, target T, agree *bool) T {
	if source == base {
		return target
	}
	*agree = *agree && (target == base || target == source)
	return source
}

// rowMerge is what merging by row should come to.
type rowMerge struct {
	// result has, under a key that conflicts, what a merge of files may give if it is not wrong.
	result dictionary
	// conflicts has the reason for each key that conflicts. For those in wrong, no result is right.
	conflicts     map[sim.Row]string
	wrong         []sim.Row
	schemaClashes bool
}

// mergeByRow applies the source's changes since the base to the target.
func mergeByRow(base, source, target dictionary) rowMerge {
	m, agree := rowMerge{result: target.holding(nil), conflicts: map[sim.Row]string{}}, true
	m.result.specs = changedValue(base.specs, source.specs, target.specs, &agree)
	m.result.formatVersion = changedValue(base.formatVersion, source.formatVersion, target.formatVersion, &agree)
	for i := range base.columns {
		m.result.columns[i] = changedValue(base.columns[i], source.columns[i], target.columns[i], &agree)
	}
	m.schemaClashes = !agree

	mergeKey := mergeKeyed
	if !base.keyed {
		mergeKey = keylessMerger(base, source, target)
	}
	for key := range base.with(slices.Concat(source.sorted(), target.sorted())...).rows {
		b, s, t := base.rows[key], source.rows[key], target.rows[key]
		rows, reason := mergeKey(b, s, t)
		if slices.Contains(base.unknown, key) {
			if rows, reason = t, ""; !slices.Equal(s, t) {
				reason = spec.ReasonRows
			}
		}
		if reason != "" {
			m.conflicts[key] = reason
		}
		if reason != "" && (reason != spec.ReasonDuplicateKeys || overlap(b, s, t)) {
			m.wrong = append(m.wrong, key)
		}
		if len(rows) > 0 {
			m.result.rows[key] = rows
		}
	}
	return m
}

// overlap reports whether both sides brought a key, or both removed one copy of a row. An update brings no key.
func overlap(base, source, target []sim.Row) bool {
	removed := slices.Concat(minus(base, source), minus(base, target))
	return !slices.Equal(source, target) && (min(len(source), len(target)) > len(base) || len(minus(removed, base)) > 0)
}

// byCount gives the target the rows that the source gained, and takes from it those that the source lost.
func byCount(base, source, target []sim.Row) []sim.Row {
	if slices.Equal(source, target) {
		return target
	}
	return slices.SortedFunc(slices.Values(minus(slices.Concat(source, target), base)), compareRows)
}

func mergeKeyed(base, source, target []sim.Row) (rows []sim.Row, reason string) {
	switch {
	case slices.Equal(source, base):
		return target, ""
	case max(len(base), len(source), len(target)) > 1:
		return byCount(base, source, target), spec.ReasonDuplicateKeys
	case slices.Equal(target, base) || slices.Equal(target, source):
		return source, ""
	case min(len(base), len(source), len(target)) == 0:
		return nil, spec.ReasonRows
	}
	b, s, t, agree := base[0], source[0], target[0], true
	t.Month = changedValue(b.Month, s.Month, t.Month, &agree)
	t.Region = changedValue(b.Region, s.Region, t.Region, &agree)
	t.Value = changedValue(b.Value, s.Value, t.Value, &agree)
	for i := range t.Extra {
		t.Extra[i] = changedValue(b.Extra[i], s.Extra[i], t.Extra[i], &agree)
	}
	if !agree {
		return nil, spec.ReasonRows
	}
	return []sim.Row{t}, ""
}

// keylessMerger returns mergeKeyed's counterpart for the copies of one row, which depends on the whole deltas.
func keylessMerger(base, source, target dictionary) func(base, source, target []sim.Row) ([]sim.Row, string) {
	equalDeltas := source.hasRowsOf(target)
	onlyRemoved := len(minus(source.sorted(), base.sorted()))+len(minus(target.sorted(), base.sorted())) == 0
	return func(base, source, target []sim.Row) ([]sim.Row, string) {
		bothRemoved := max(len(source), len(target)) < len(base)
		switch {
		case equalDeltas:
			return target, ""
		case bothRemoved && onlyRemoved:
			return base[:min(len(source), len(target))], ""
		case bothRemoved:
			return nil, spec.ReasonRows
		case min(len(source), len(target)) > len(base):
			return nil, spec.ReasonDuplicateRows
		}
		return minus(slices.Concat(source, target), base), ""
	}
}

// verdict returns the reason that the conflict should give, and its count: of keys, or else of copies of rows.
func (m rowMerge) verdict(base, source, target dictionary) (reason string, count int) {
	counts := map[string]int{}
	for key, reason := range m.conflicts {
		b, s, t := len(base.rows[key]), len(source.rows[key]), len(target.rows[key])
		counts[reason] += max(b-max(s, t), min(s, t)-b)
	}
	_, hasDuplicateKeys := counts[spec.ReasonDuplicateKeys]
	switch {
	case m.schemaClashes:
		return spec.ReasonSchema, 0
	case len(m.conflicts) == 0:
		return "", 0
	case hasDuplicateKeys:
		return spec.ReasonDuplicateKeys, len(m.conflicts)
	case base.keyed:
		return spec.ReasonRows, len(m.conflicts)
	case counts[spec.ReasonRows] > 0:
		return spec.ReasonRows, counts[spec.ReasonRows]
	}
	return spec.ReasonDuplicateRows, counts[spec.ReasonDuplicateRows]
}

// taking returns the result that has a side's rows under each key that conflicts.
func (m rowMerge) taking(side dictionary) dictionary {
	merges := func(row sim.Row) bool { return m.conflicts[side.keyOf(row)] == "" }
	taken := side.without(merges).sorted()
	return m.result.without(func(row sim.Row) bool { return !merges(row) }).with(taken...)
}

// baseVersion is the base of Git's recursive merge.
func baseVersion(source, target *version) *version {
	bases := mergeBases(source, target)
	base := bases[0]
	for _, other := range bases[1:] {
		older := baseVersion(other, base).table
		m := mergeByRow(older, other.table, base.table)
		// The bases have no order, and a key that one of them has twice conflicts in only one.
		conflicts := len(m.conflicts) + len(mergeByRow(older, base.table, other.table).conflicts)
		m.result.disputed = older.disputed || base.table.disputed || m.schemaClashes || conflicts > 0
		m.result.unknown = slices.Concat(base.table.unknown, m.wrong)
		base = &version{table: m.result, parents: []*version{base, other}}
	}
	return base
}
