package rows

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec/proptest"
)

// modelRow is a live row, and where it is stored.
type modelRow struct {
	id, part, amount int64
	file             *manifest.Entry
	position         uint64
}

func (r modelRow) String() string { return fmt.Sprint(r.id, r.part, r.amount) }

// model is a version of a table, with the rows that it must have.
type model struct {
	table
	rows map[int64]modelRow
}

// write returns files for the rows, and records where the rows are.
func (m *model) write(rows []modelRow) (files []*manifest.Entry) {
	for part := range int64(3) {
		inPart := slices.DeleteFunc(slices.Clone(rows), func(r modelRow) bool { return r.part != part })
		if len(inPart) == 0 {
			continue
		}
		var objects []object
		for _, r := range inPart {
			objects = append(objects, object{"id": r.id, "part": r.part, "amount": r.amount})
		}
		file := m.data(string(convert[json.RawMessage](m.f, objects)), part)
		for i, r := range inPart {
			r.file, r.position = file, uint64(i)
			m.rows[r.id] = r
		}
		files = append(files, file)
	}
	return files
}

func (m *model) rowsIn(file *manifest.Entry) (rows []modelRow) {
	for _, id := range slices.Sorted(maps.Keys(m.rows)) {
		if m.rows[id].file == file {
			rows = append(rows, m.rows[id])
		}
	}
	return rows
}

func (m *model) vectorsOf(file *manifest.Entry) (vectors []*manifest.Entry) {
	for _, listed := range m.manifests {
		for _, e := range listed.entries {
			if e.ReferencedFile == file.Path {
				vectors = append(vectors, e)
			}
		}
	}
	return vectors
}

// delete removes a row in one of the ways that engines have, and returns the files to remove and add.
func (m *model) delete(random *rand.Rand, row modelRow) (removed, added []*manifest.Entry) {
	delete(m.rows, row.id)
	key, vectors := fmt.Sprintf(`[{"id": %d}]`, row.id), m.vectorsOf(row.file)
	switch way := random.IntN(5); {
	case way == 0:
		return append(vectors, row.file), m.write(m.rowsIn(row.file))
	case way == 1:
		return nil, entries(m.equalityDeletes(1, key))
	case way == 2:
		return nil, entries(m.equalityDeletes(1, key, row.part))
	case way == 3 && len(vectors) == 0:
		return nil, entries(m.positionDeletes(row.file, row.position))
	}
	var dead []uint64
	live := m.rowsIn(row.file)
	for position := range uint64(row.file.Rows) {
		if !slices.ContainsFunc(live, func(r modelRow) bool { return r.position == position }) {
			dead = append(dead, position)
		}
	}
	return vectors, entries(m.vector(row.file, dead...))
}

// next inserts, deletes, updates, moves or compacts rows.
func (m model) next(random *rand.Rand) model {
	m.rows = maps.Clone(m.rows)
	newRow := func(id int64) modelRow { return modelRow{id: id, part: random.Int64N(3), amount: random.Int64N(2)} }
	row, found := m.rows[random.Int64N(16)]
	var removed, added []*manifest.Entry
	switch action := random.IntN(5); {
	case !found:
		var fresh []modelRow
		for id := range int64(16) {
			if _, taken := m.rows[id]; !taken && random.IntN(3) > 0 {
				fresh = append(fresh, newRow(id))
			}
		}
		added = m.write(fresh)
	case action == 0:
		other := m.rows[random.Int64N(16)].file
		rows := m.rowsIn(row.file)
		removed = entries(row.file)
		if other != nil && other != row.file {
			removed, rows = append(removed, other), append(rows, m.rowsIn(other)...)
		}
		slices.Reverse(rows)
		added = m.write(rows)
	default:
		removed, added = m.delete(random, row)
		if action > 2 {
			added = append(added, m.write([]modelRow{newRow(row.id)})...)
		}
	}
	m.table = m.replace(removed, added...)
	return m
}

func expectedDiff(from, to model, keep func(modelRow) bool) (lines []string) {
	for id := range int64(16) {
		before, had := from.rows[id]
		after, has := to.rows[id]
		had, has = had && keep(before), has && keep(after)
		switch {
		case had && has && before.String() != after.String():
			lines = append(lines, fmt.Sprint(before, " -> ", after))
		case had && !has:
			lines = append(lines, fmt.Sprint("- ", before))
		case has && !had:
			lines = append(lines, fmt.Sprint("+ ", after))
		}
	}
	return lines
}

func TestRandomHistoriesAgainstADictionary(t *testing.T) {
	filters := map[string]func(modelRow) bool{
		"":                         func(modelRow) bool { return true },
		"part != 1 AND amount = 0": func(r modelRow) bool { return r.part != 1 && r.amount == 0 },
	}
	for seed := range proptest.Seeds(t, 1, 4) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		empty := f.create("1 id long", "2 part int", "3 amount long").partitionBy(2, "part")
		versions := []model{{empty, map[int64]modelRow{}}}
		for range 20 {
			// Going back a few versions makes branches.
			next := versions[max(0, len(versions)-1-random.IntN(5)/3*2)].next(random)
			other := versions[random.IntN(len(versions))]
			versions = append(versions, next)

			var want []string
			for _, row := range next.rows {
				want = append(want, row.String())
			}
			require.ElementsMatch(t, want, next.table.rows(""))
			for filter, keep := range filters {
				for _, pair := range [][2]model{{other, next}, {next, other}} {
					got, _, err := f.compare(Query{From: pair[0].meta, To: pair[1].meta, Key: []string{"id"}, Filter: filter})
					require.NoError(t, err)
					require.ElementsMatch(t, expectedDiff(pair[0], pair[1], keep), got)
				}
			}
		}
	}
}
