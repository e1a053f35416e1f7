package iceberg_test

import (
	"bytes"
	"testing"
	"time"

	icebergo "github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/warehouse"
)

// carryRow appends a row to one version of a table that is partitioned by region, and adds its file to
// another as alter leaves it. It returns the manifest that this writes.
func carryRow(t *testing.T, row sim.Row, alter func(icebergo.DataFile) icebergo.DataFile) icebergo.ManifestFile {
	t.Helper()
	storage, err := warehouse.Open(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, storage.Close()) })
	files, engine := iceberg.NewFiles(storage).Stage(), sim.NewEngine()
	definition := sim.Definition(3, "region")
	definition.Location = storage.Root() + "/orders"
	base, err := iceberg.NewTable(definition, uuid.NewString(), time.Now())
	require.NoError(t, err)
	source, err := engine.Apply(base, sim.Append(row))
	require.NoError(t, err)
	diff, err := files.Diff(t.Context(), base, source)
	require.NoError(t, err)

	file := *diff.Added[0]
	file.DataFile = alter(file.DataFile)
	edit := base.Edit()
	change := iceberg.FileChange{Operation: iceberg.OperationAppend, Add: []iceberg.Addition{{File: &file, Rank: 1}}}
	require.NoError(t, files.AddSnapshot(t.Context(), edit, change, time.Now()))
	require.NoError(t, files.Flush(t.Context()))

	data, err := engine.ReadFile(edit.Current().ManifestList)
	require.NoError(t, err)
	list, err := icebergo.ReadManifestList(bytes.NewReader(data))
	require.NoError(t, err)
	require.Len(t, list, 1)
	return list[0]
}

func TestTheEmptyStringIsAPartitionBound(t *testing.T) {
	manifest := carryRow(t, sim.Row{ID: 1, Region: ""}, func(file icebergo.DataFile) icebergo.DataFile { return file })

	summary := manifest.Partitions()[0]
	require.Equal(t, &[]byte{}, summary.LowerBound)
	require.Equal(t, &[]byte{}, summary.UpperBound)
}

type lowerCaseFormat struct{ icebergo.DataFile }

func (lowerCaseFormat) FileFormat() icebergo.FileFormat { return "parquet" }

func TestAFileWhoseFormatIsInLowerCaseGetsFreshRowIDs(t *testing.T) {
	manifest := carryRow(t, sim.Row{ID: 1}, func(file icebergo.DataFile) icebergo.DataFile { return lowerCaseFormat{file} })

	require.EqualValues(t, 1, manifest.AddedRows())
	require.Equal(t, new(int64(0)), manifest.FirstRowID())
}
