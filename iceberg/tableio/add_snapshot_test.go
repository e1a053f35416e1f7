package tableio

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// fixture is an empty table, and an engine that writes it without a catalog.
type fixture struct {
	*Files
	t      *testing.T
	engine *sim.Engine
	empty  *iceberg.Table
}

func newFixture(t *testing.T, formatVersion int) fixture {
	storage, err := warehouse.Open(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, storage.Close()) })
	definition := sim.Definition(formatVersion, "month")
	definition.Location = storage.Root() + "/orders"
	table, err := iceberg.NewTable(definition, uuid.NewString(), time.Now())
	require.NoError(t, err)
	return fixture{NewFiles(storage), t, sim.NewEngine(), table}
}

func (f fixture) apply(table *iceberg.Table, ops ...sim.Operation) *iceberg.Table {
	table, err := f.engine.Apply(table, ops...)
	require.NoError(f.t, err)
	return table
}

func (f fixture) filesOf(table *iceberg.Table) []*manifest.File {
	diff, err := f.Diff(f.t.Context(), nil, table)
	require.NoError(f.t, err)
	return diff.Added
}

func (f fixture) addSnapshot(table *iceberg.Table, add, remove []*manifest.File) (*iceberg.Table, error) {
	change := manifest.Change{Operation: iceberg.OperationOverwrite, Remove: remove}
	for _, file := range add {
		change.Add = append(change.Add, manifest.Addition{File: file, Rank: 1})
	}
	batch, edit := f.NewBatch(), table.Edit()
	if err := batch.AddSnapshot(f.t.Context(), edit, change, time.Now()); err != nil {
		return nil, err
	}
	require.NoError(f.t, batch.Flush(f.t.Context()))
	return edit.Finish("", time.Now())
}

func (f fixture) requireRows(table *iceberg.Table, ids ...int64) {
	require.NoError(f.t, f.engine.Check(table))
	rows, err := f.engine.Scan(table)
	require.NoError(f.t, err)
	require.Equal(f.t, ids, sim.IDs(rows))
}

func TestASnapshotThatDoesNotMakeItsChangeIsRefused(t *testing.T) {
	f := newFixture(t, 2)
	one, other := f.apply(f.empty, sim.Append(sim.Row{ID: 1})), f.apply(f.empty, sim.Append(sim.Row{ID: 2}))

	_, err := f.addSnapshot(one, nil, f.filesOf(other))

	require.ErrorContains(t, err, "does not read back as it was meant")
	require.False(t, IsBadFile(err))
}

func TestAManifestThatChangesDuringAMergeIsNotCopied(t *testing.T) {
	f := newFixture(t, 2)
	meant, other := f.filesOf(f.apply(f.empty, sim.Append(sim.Row{ID: 1}))), f.apply(f.empty, sim.Append(sim.Row{ID: 2}))
	data, err := f.engine.ReadFile(f.filesOf(other)[0].Manifest.Path)
	require.NoError(t, err)
	require.NoError(t, f.engine.WriteFile(meant[0].Manifest.Path, data))
	f.cache.InvalidateAll()

	_, err = f.addSnapshot(f.empty, meant, nil)

	require.ErrorContains(t, err, "has been overwritten")
}

func TestASnapshotWithoutAManifestListCanBeBuiltOn(t *testing.T) {
	for version := 1; version <= 3; version++ {
		f := newFixture(t, 1)
		written := f.apply(f.empty, sim.Append(sim.Rows(1, 1, 2)...), sim.Append(sim.Rows(2, 3)...), sim.Expire(1))
		files := f.filesOf(written)
		list, _ := json.Marshal(written.Current().ManifestList)
		manifests, _ := json.Marshal([]string{files[0].Manifest.Path, files[1].Manifest.Path})
		old, err := iceberg.ParseTable(bytes.Replace(written.JSON(),
			append([]byte(`"manifest-list":`), list...), append([]byte(`"manifests":`), manifests...), 1))
		require.NoError(t, err)
		require.Len(t, old.Current().Manifests, 2)

		added := f.filesOf(f.apply(f.empty, sim.Append(sim.Rows(1, 4)...)))
		merged, err := f.addSnapshot(f.apply(old, sim.Upgrade(version)), added, nil)

		require.NoError(t, err)
		f.requireRows(merged, 1, 2, 3, 4)
		if version == 3 {
			require.EqualValues(t, 4, merged.NextRowID)
		}
	}
}

func TestManyFilesAreSpreadOverSeveralManifests(t *testing.T) {
	f := newFixture(t, 3)
	spec, m := f.empty.ManifestLayout(0), &manifest.Manifest{Path: f.empty.MetadataFolder() + "/wide.avro"}
	var entries []*manifest.Entry
	for range 200 {
		e := &manifest.Entry{Status: manifest.Added, File: manifest.File{
			Path: uuid.NewString(), Partition: spec.Spec.Partition(int64(1)), Rows: 1, HasValueCounts: true,
		}}
		for column := range 1000 {
			e.ValueCounts.Set(column, 1)
		}
		entries = append(entries, e)
	}
	data, err := manifest.Write(spec, m, entries)
	require.NoError(t, err)
	require.NoError(t, f.engine.WriteFile(m.Path, data))
	var files []*manifest.File
	for e, err := range f.Entries(t.Context(), f.empty, []*manifest.Manifest{m}, manifest.Partitions) {
		require.NoError(t, err)
		files = append(files, &e.File)
	}

	merged, err := f.addSnapshot(f.empty, files, nil)

	require.NoError(t, err)
	written := f.filesOf(merged)
	require.NotEqual(t, written[0].Manifest, written[199].Manifest)
	for i, file := range written {
		require.Equal(t, []any{files[i].Path, int64(i)}, []any{file.Path, *file.FirstRowID})
	}
}
