package rows

import (
	"cmp"
	"context"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Comparison reads several versions of a table with the columns of one, so that all their rows can be compared.
// It belongs to one goroutine.
type Comparison struct {
	*Reader
	Columns []spec.RowColumn
	// Key is empty if rows have no identity but their values.
	Key []string

	table    *iceberg.Table
	versions map[*iceberg.Table]*version
}

// Compare reads with the columns of t. Without a key, it takes the key of t, if that has one.
func (r *Reader) Compare(t *iceberg.Table, key []string) (*Comparison, error) {
	key, origin := keyOf(t, key)
	m := &Comparison{
		Reader: r, Columns: datafile.ColumnsOf(datafile.NewFields(t.Schema().Fields(), nil, r.seed)), Key: key,
		table: t, versions: map[*iceberg.Table]*version{},
	}
	if _, err := m.version(t); err != nil {
		return nil, fault.BadRequest.Errorf("%s: %w", origin, err)
	}
	return m, nil
}

// WithoutKey returns a comparison in which rows have no identity but their values.
func (m *Comparison) WithoutKey() *Comparison {
	return &Comparison{Reader: m.Reader, Columns: m.Columns, table: m.table, versions: map[*iceberg.Table]*version{}}
}

// version returns t with the comparison's columns. Without a key, all columns stand in for one.
func (m *Comparison) version(t *iceberg.Table) (*version, error) {
	if v := m.versions[t]; v != nil {
		return v, nil
	}
	columns := newColumnMatcher(m.table, t).match(
		datafile.NewFields(m.table.Schema().Fields(), nil, m.seed), datafile.NewFields(t.Schema().Fields(), nil, m.seed), nil)
	v, err := newVersion(t, columns, "")
	if err != nil {
		return nil, err
	}
	if err := v.setKey(m.Key); err != nil {
		return nil, err
	}
	if len(m.Key) == 0 {
		v.key = columns
	}
	m.versions[t] = v
	return v, nil
}

// Step is the data files whose rows may differ between two versions. It comes from their manifests alone.
type Step struct {
	before, after *version
	files         []scan.Change
}

// Step lists the files in which two versions differ. Call it within a tableio Scope.
func (m *Comparison) Step(ctx context.Context, from, to *iceberg.Table) (step Step, err error) {
	if step.before, err = m.version(from); err != nil {
		return step, err
	}
	if step.after, err = m.version(to); err != nil {
		return step, err
	}
	step.files, err = scan.Changes(ctx, m.files, step.before.plan, step.after.plan)
	slices.SortStableFunc(step.files, oldestFirst)
	return step, err
}

// NewFiles returns the data files that only the later version has.
func (s Step) NewFiles() (files []*manifest.Entry) {
	for _, change := range s.files {
		if change.Before == nil {
			files = append(files, change.After.File)
		}
	}
	return files
}

// OnlyAdds reports whether the step leaves every file of the earlier version as it was.
func (s Step) OnlyAdds() bool {
	return !slices.ContainsFunc(s.files, func(change scan.Change) bool { return change.Before != nil })
}

// Where leaves out the other files.
func (s Step) Where(wanted func(*manifest.File) bool) Step {
	s.files = slices.DeleteFunc(slices.Clone(s.files), func(change scan.Change) bool {
		return !wanted(&cmp.Or(change.After, change.Before).File.File)
	})
	return s
}

// delta returns the delta of the step, without its rows.
func (s Step) delta() *Delta { return &Delta{before: s.before, after: s.after, files: s.files} }

// within leaves out the files that have no row within some bounds of the key.
func (s Step) within(bounds *scan.Bounds) Step {
	before, after := s.before.keyColumns(), s.after.keyColumns()
	s.files = slices.DeleteFunc(slices.Clone(s.files), func(change scan.Change) bool {
		if change.After == nil {
			return !bounds.MayBeIn(before, change.Before.File)
		}
		return !bounds.MayBeIn(after, change.After.File)
	})
	return s
}

// RowHashes returns the hash of each row.
func (m *Comparison) RowHashes(ctx context.Context, locations []Location) ([]Hash, error) {
	return m.hashesAt(ctx, locations, 1, func(v *version, _ int) []*datafile.Field { return v.columns })
}

// CellHashes returns the hashes of all the columns of the first row, then those of the second, and so on.
func (m *Comparison) CellHashes(ctx context.Context, locations []Location) ([]Hash, error) {
	columnAt := func(v *version, i int) []*datafile.Field { return v.columns[i : i+1] }
	return m.hashesAt(ctx, locations, len(m.Columns), columnAt)
}

// hashesAt returns so many hashes for each row, each of some fields.
func (m *Comparison) hashesAt(
	ctx context.Context, locations []Location, perRow int, fields func(*version, int) []*datafile.Field,
) ([]Hash, error) {
	const bytesPerHash = 16
	inputs := m.fingerprint("hashes", perRow)
	inputs.addLocations(locations)
	if hashes, found := recall[[]Hash](m.memo, inputs.sum()); found || len(locations) == 0 {
		return hashes, nil
	}
	ctx, c, done := m.begin(ctx)
	defer done()
	if err := c.Admit(tasksOf(locations)); err != nil {
		return nil, err
	}
	size := bytesPerHash * perRow * len(locations)
	if err := c.Account.Take(ctx, int64(size)); err != nil {
		return nil, err
	}
	hashes := make([]Hash, perRow*len(locations))
	err := c.visit(ctx, locations, nil, func(_ context.Context, s selection) error {
		for part := range perRow {
			found, err := s.batch.Hashes(fields(s.version, part), s.rows)
			if err != nil {
				return err
			}
			for i, hash := range found {
				hashes[s.indexes[i]*perRow+part] = hash
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	m.memo.remember(inputs.sum(), hashes, size)
	return hashes, nil
}

func tasksOf(locations []Location) (tasks []*scan.Task) {
	seen := map[*liveFile]bool{nil: true}
	for _, l := range locations {
		if !seen[l.file] {
			seen[l.file], tasks = true, append(tasks, l.file.Task)
		}
	}
	return tasks
}

// KeysAt returns the key's columns of each row.
func (m *Comparison) KeysAt(ctx context.Context, locations []Location) ([]spec.Row, error) {
	return m.ValuesAt(ctx, withColumns(locations, keyOfVersion))
}

func keyOfVersion(v *version) []*datafile.Field { return v.key }
