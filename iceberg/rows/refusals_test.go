package rows

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/memory"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/proptest"
)

// requireRefused checks both ways to read a table.
func (t table) requireRefused(kind fault.Kind, text string) {
	t.f.Helper()
	_, previewErr := t.tryPreview("", 1000)
	_, _, deltaErr := t.f.compare(Query{To: t.meta})
	for _, err := range []error{previewErr, deltaErr} {
		require.ErrorIs(t.f, err, kind)
		require.ErrorContains(t.f, err, text)
	}
}

func (f *fixture) read(file *manifest.Entry) []byte {
	data, err := os.ReadFile(localPath(file.Path))
	require.NoError(f, err)
	return data
}

func (f *fixture) overwrite(file *manifest.Entry, data []byte) {
	require.NoError(f, os.WriteFile(localPath(file.Path), data, 0o600))
}

func TestEveryKindOfFileGetsThePathCheckBeforeItIsOpened(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	own := base.data(`[{"id": 1}]`)
	base = base.add(own)
	unchecked := f.files
	for _, foreign := range entries(
		base.data(`[{"id": 2}]`), base.positionDeletes(own, 0), base.vector(own, 0), base.equalityDeletes(1, `[{"id": 1}]`),
	) {
		f.files = unchecked.WithPathCheck(func(_ context.Context, uuid, location string) error {
			if uuid != base.meta.UUID || location == foreign.Path {
				return fault.BadRequest.Errorf("not the table's")
			}
			return nil
		})
		f.remove(foreign)
		base.add(foreign).requireRefused(fault.BadRequest, "lies outside the table's own folders")
	}
}

func TestAFileOutsideTheWarehouseIsRefusedWithoutAPathCheckToo(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	file, outside := base.data(`[{"id": 1}]`), filepath.Join(t.TempDir(), "private.parquet")
	inside := file.Path
	require.NoError(t, os.Rename(localPath(inside), outside))
	for path, text := range map[string]string{
		outside: "is not below the warehouse", f.files.Warehouse().Root() + "/../private.parquet": `".." segment`,
	} {
		file.Path = path
		base.add(file).requireRefused(fault.BadRequest, text)
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	ending := func(text string) func(*manifest.Entry) {
		return func(e *manifest.Entry) { f.overwrite(e, append(f.read(e)[:int(e.Bytes)-len(text)], text...)) }
	}
	for _, c := range []struct {
		text  string
		spoil func(*manifest.Entry)
	}{
		{"is in the format ORC, and the server reads only Parquet", func(e *manifest.Entry) { e.Format = "ORC" }},
		{"is in the format AVRO", func(e *manifest.Entry) { e.Format = "AVRO" }},
		{"is encrypted", func(e *manifest.Entry) { e.KeyMetadata = []byte("key") }},
		{"is encrypted", ending("PARE")},
		{"is corrupt: it is not a Parquet file", ending("junk")},
		{"is corrupt: its footer claims", ending("\xff\xff\xff\x7fPAR1")},
		{"is corrupt: its manifest gives it 0 bytes", func(e *manifest.Entry) { e.Bytes, e.FileBytes = 0, 0 }},
		{"has fewer than the expected", func(e *manifest.Entry) { f.overwrite(e, f.read(e)[:20]) }},
	} {
		file := base.data(`[{"id": 1}]`)
		c.spoil(file)
		base.add(file).requireRefused(fault.BadRequest, c.text)
	}

	file := base.data(`[{"id": 1}]`)
	base.add(f.create("1 id string").data(`[{"id": "1"}]`)).requireRefused(fault.BadRequest,
		"it holds utf8 in the column id, which is of type long")
	f.create("1 id variant").add(file).requireRefused(fault.BadRequest, "the column id is a variant")

	vector := base.vector(file, 0)
	blob := f.read(vector)
	blob[len(blob)-5]++
	f.overwrite(vector, blob)
	base.add(file, vector).requireRefused(fault.BadRequest, "does not match its checksum")
	f.remove(file)
	base.add(file).requireRefused(fault.NotFound, "there is no file at")
}

// These pages have no checksum, so some damage reads as other values.
func TestDamageToAFileIsNeverTheServersFault(t *testing.T) {
	f := newFixture(t)
	base := f.createNested()
	file := base.data(`[` + nestedRow + `, {"id": 2}, ` + nestedRow + `, {"tags": []}]`)
	base = base.add(file)
	whole, refused := f.read(file), 0
	for seed := range proptest.Seeds(t, 1, 300) {
		random, damaged := rand.New(rand.NewPCG(seed, 0)), slices.Clone(whole)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		f.overwrite(file, damaged)
		if _, _, err := f.compare(Query{To: base.meta}); err != nil {
			require.ErrorIs(t, err, fault.BadRequest)
			refused++
		}
	}
	require.Positive(t, refused)
}

func TestTheWorkLimitRefusesBeforeAnyFileIsOpened(t *testing.T) {
	f := newFixture(t)
	base := f.create("1 id long")
	file := base.data(`[{"id": 1}]`)
	file.Bytes, file.FileBytes, f.workLimit = 9<<30, 9<<30, 8<<30
	f.remove(file)
	base.add(file).requireRefused(fault.TooLarge, "9.0 GiB in 1 file, and the limit for one call is 8.0 GiB")
}

func TestRowsCountAgainstTheMemoryBudget(t *testing.T) {
	const budget = 4 << 20
	f := newFixture(t)
	f.files, f.rowsPerGroup = f.files.WithBudget(memory.NewBudget(budget)), 1000
	base := f.create("1 id long", "2 amount long", "3 note string")
	_, _, err := f.compare(Query{To: base.add(base.wideFile(0, 30_000, 0)).meta})
	require.ErrorIs(t, err, fault.TooLarge)
	require.ErrorContains(t, err, "--memory-budget")

	// Rows that cancel out take only their hashes.
	require.Empty(t, f.diff(base.add(base.wideFile(0, 30_000, 0)), base.add(base.wideFile(0, 30_000, 0))))
}
