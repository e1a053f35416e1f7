package rows

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/puffin"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/memory"
	"github.com/icefork/icefork/spec/fault"
)

const fourRows = `[{"id": 1, "a": "a1", "b": 10}, {"id": 2, "a": "a2", "b": 20}, {"id": 3, "a": "a3", "b": 30},
	{"id": 4, "a": "a4", "b": 40}]`

func (f *fixture) createABC(format int, mode string) table {
	return f.createIn(format, mode, "1 id long", "2 a string", "3 b int")
}

// mixedEdit deletes row 1, replaces row 2, replaces row 3 but for its column b, and inserts row 5.
func mixedEdit(empty, target table) Edit {
	from := empty.insert(`[{"id": 2, "a": "x", "b": 21}, {"id": 3, "a": "y", "b": 31}, {"id": 5}]`).locate()
	at := target.locate()
	return Edit{Remove: []Location{at[1], at[2], at[3]}, Add: []NewRow{
		{From: from[2], Replaces: at[2]}, {From: from[3], Replaces: at[3], Keeps: []int{2}}, {From: from[5]},
	}}
}

var afterMixedEdit = []string{`2 "x" 21`, `3 "y" 30`, `4 "a4" 40`, `5 null null`}

func TestWriteDeletesUpdatesAndInserts(t *testing.T) {
	inEachMode(t, func(f *fixture, format int, mode string) {
		empty := f.createABC(format, mode)
		target := empty.insert(fourRows)
		merged := target.edit(mixedEdit(empty, target))
		merged.holds(afterMixedEdit...)

		deletes := merged.liveFiles(manifest.PositionDeletes)
		if format == 1 || mode == copyOnWrite {
			require.Empty(f, deletes)
		} else {
			require.Len(f, deletes, 1)
			require.Equal(f, format == 3, deletes[0].IsVector())
			require.EqualValues(f, 3, deletes[0].Rows)
			require.Equal(f, target.liveFiles(manifest.Data)[0].Path, deletes[0].ReferencedFile)
		}
		if format == 3 {
			lineage := merged.lineage()
			require.Equal(f, [][2]int64{{1, 2}, {2, 2}, {3, 1}}, [][2]int64{lineage[2], lineage[3], lineage[4]})
			require.GreaterOrEqual(f, lineage[5][0], target.meta.NextRowID)
			require.Less(f, lineage[5][0], merged.meta.NextRowID)

			again := merged.edit(merged.without(2))
			delete(lineage, 2)
			require.Equal(f, lineage, again.lineage())
		}
	})
}

func TestAChangeHoldsAfterAnAppendThatRewroteTheManifests(t *testing.T) {
	inEachMode(t, func(f *fixture, format int, mode string) {
		empty := f.createABC(format, mode)
		target := empty.commitFiles(empty.data(fourRows), empty.data(`[{"id": 8}]`))
		change := target.write(mixedEdit(empty, target))
		target.commit(change).holds(append(afterMixedEdit, `8 null null`)...)

		later := target.edit(target.without(8)).insert(`[{"id": 9}]`)
		later.commit(change).holds(append(afterMixedEdit, `9 null null`)...)
	})
}

func TestRemovalsRespectTheDeletesThatAFileHas(t *testing.T) {
	inEachMode(t, func(f *fixture, format int, mode string) {
		if format == 1 {
			format = 2
		}
		target := f.createABC(format, mergeOnRead).insert(fourRows)
		target = target.edit(target.without(1)).set("write.merge.mode", mode)
		target = target.commitFiles(target.equalityDeletes(1, `[{"id": 2}]`))

		fewer := target.edit(target.without(3))
		fewer.holds(`4 "a4" 40`)
		deleteFiles := 0
		if mode == mergeOnRead {
			deleteFiles = map[int]int{2: 2, 3: 1}[format]
		}
		require.Len(f, fewer.liveFiles(manifest.PositionDeletes), deleteFiles)

		emptied := target.edit(target.without(3, 4))
		require.Empty(f, emptied.liveFiles(manifest.Data))
		require.Empty(f, emptied.liveFiles(manifest.PositionDeletes))
	})
}

func TestADeleteFileOfSeveralDataFilesStays(t *testing.T) {
	for _, mode := range []string{copyOnWrite, mergeOnRead} {
		f := newFixture(t)
		target := f.createABC(2, mode)
		first, second := target.data(fourRows), target.data(`[{"id": 5}, {"id": 6}]`)
		shared := f.parquet(arrowFields(convert[*iceberg.Schema](t,
			schemaOf("2147483546 file_path string", "2147483545 pos long")).Fields(), true),
			`[{"file_path": "`+first.Path+`", "pos": 0}, {"file_path": "`+second.Path+`", "pos": 0}]`)
		shared.Content, shared.Partition = manifest.PositionDeletes, first.Partition
		target = target.commitFiles(first, second, shared)
		target = target.update(object{"action": "upgrade-format-version", "format-version": 3})
		target.edit(target.without(2)).holds(`3 "a3" 30`, `4 "a4" 40`, `6 null null`)
	}
}

func TestEachDeletionVectorIsAValidPuffinFile(t *testing.T) {
	f := newFixture(t)
	target := f.createABC(3, mergeOnRead).insert(fourRows).insert(`[{"id": 5}, {"id": 6}]`)
	change := target.write(target.without(1, 3, 6))
	require.Len(t, change.Add, 2)
	for _, a := range change.Add {
		data, err := os.ReadFile(localPath(a.Path))
		require.NoError(t, err)
		file, err := puffin.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		require.Len(t, file.Blobs(), 1)
		blob := file.Blobs()[0]
		require.Equal(t, []int64{*a.VectorOffset, a.Bytes}, []int64{blob.Offset, blob.Length})
		require.Equal(t, map[string]string{"referenced-data-file": a.ReferencedFile, "cardinality": fmt.Sprint(a.Rows)},
			blob.Properties)
	}
}

func TestInMemoryWritesNothingAndReadsBack(t *testing.T) {
	inEachMode(t, func(f *fixture, format int, mode string) {
		empty := f.createABC(format, mode)
		target := empty.insert(fourRows)
		edit, writes := mixedEdit(empty, target), f.files.Warehouse().Stats().Writes
		batch := f.files.NewBatch()
		change, err := f.reader().Write(f.Context(), batch, target.meta, edit, WriteOptions{InMemory: true})
		require.NoError(f, err)
		require.Equal(f, format == 1, len(change.Remove) > 0)
		f.files = batch.Files
		target.stage(batch, change).holds(afterMixedEdit...)
		require.Equal(f, writes, f.files.Warehouse().Stats().Writes)
	})
}

func TestAFileOfOnlyNewRowsIsReused(t *testing.T) {
	inEachMode(t, func(f *fixture, format int, mode string) {
		base := f.createABC(format, mode).insert(`[{"id": 9}]`)
		source, target := base.insert(fourRows), base.insert(`[{"id": 8}]`)
		from := source.locate()
		reuses := func(t table, edit Edit) bool { return t.write(edit).Add[0].New == nil }

		require.False(f, reuses(target, Edit{Add: []NewRow{{From: from[9]}}, MayReuseFiles: true}), "the table has it")
		delete(from, 9)
		edit := inserting(from)
		require.False(f, reuses(target, edit))
		edit.MayReuseFiles = true
		require.True(f, reuses(target, edit))
		require.False(f, reuses(target, Edit{Add: edit.Add[1:], MayReuseFiles: true}))
		twice := append(slices.Clone(edit.Add[1:]), edit.Add[1])
		require.False(f, reuses(target, Edit{Add: twice, MayReuseFiles: true}))

		merged := target.edit(edit)
		require.Len(f, merged.rows(""), 6)
		if format == 3 {
			require.Equal(f, [2]int64{2, 3}, merged.lineage()[1])
		}

		edit.Add[0].Replaces = target.locate()[8]
		require.Equal(f, format < 3, reuses(target, edit), "a row would lose its id")
		edit.Add[0].Keeps = []int{1}
		require.False(f, reuses(target, edit))
	})
}

func TestAFileThatStoresRowIDsIsReusedOnlyIfTheyAreRight(t *testing.T) {
	f := newFixture(t)
	empty := f.createABC(3, mergeOnRead)
	base := empty.insert(fourRows)
	from, at := base.edit(mixedEdit(empty, base)).locate(), base.locate()
	reuses := func(rows ...NewRow) bool { return base.write(Edit{Add: rows, MayReuseFiles: true}).Add[0].New == nil }
	update := func(id, of int) NewRow { return NewRow{From: from[id], Replaces: at[of]} }
	require.True(t, reuses(update(2, 2), update(3, 3), NewRow{From: from[5]}))
	require.False(t, reuses(update(2, 3), update(3, 2), NewRow{From: from[5]}))
	require.False(t, reuses(update(2, 2), NewRow{From: from[3]}, NewRow{From: from[5]}))

	from = base.set("write.merge.mode", copyOnWrite).edit(base.without(1, 2, 3)).locate()
	require.False(t, reuses(update(4, 4)), "it stores a sequence number of the source")
}

func TestWriteRefusals(t *testing.T) {
	f := newFixture(t)
	empty := f.createABC(3, copyOnWrite)
	target := empty.insert(fourRows)
	edit := mixedEdit(empty, target)
	refuses := func(t table, kind error, message string) {
		f.Helper()
		_, err := t.tryWrite(edit)
		require.ErrorIs(f, err, kind)
		require.ErrorContains(f, err, message)
	}
	strict := schemaOf("1 id long", "2 a string", "3 b int")
	strict["fields"].([]object)[1]["required"] = true
	refuses(target.withSchema(strict), fault.BadRequest, `"a" is required`)
	for _, kind := range []string{"variant", "geometry"} {
		refuses(target.evolve("1 id long", "2 a string", "3 b int", "4 v "+kind), fault.BadRequest, `column "v"`)
	}
	for _, property := range []string{
		"write.target-file-size-bytes", "write.parquet.compression-codec", "write.parquet.compression-level",
	} {
		refuses(target.set(property, "much"), fault.BadRequest, property)
	}
	refuses(target.set("write.data.path", t.TempDir()), fault.BadRequest, "not below the warehouse")

	files := f.files
	f.files = files.WithPathCheck(func(_ context.Context, _, location string) error {
		if strings.Contains(location, "/other/") {
			return fault.BadRequest.Errorf("not the table's folder")
		}
		return nil
	})
	other := files.Warehouse().Root() + "/other"
	refuses(target.set("write.data.path", other), fault.BadRequest, "not the table's folder")
	require.NoDirExists(t, localPath(other))

	f.files = files.WithBudget(memory.NewBudget(1000))
	refuses(target, fault.TooLarge, "--memory-budget")
	f.files = files
	f.workLimit = target.liveFiles(manifest.Data)[0].Bytes
	refuses(target, fault.TooLarge, "--row-work-limit")
}

func TestAFileThatIsListedTwiceIsRefused(t *testing.T) {
	f := newFixture(t)
	empty := f.createABC(2, mergeOnRead)
	file := empty.data(fourRows)
	target := empty.commitFiles(file).commitFiles(file)
	d, err := f.reader().Delta(t.Context(), Query{To: target.meta})
	require.NoError(t, err)
	_, err = target.tryWrite(Edit{Remove: d.Locate(d.Came)})
	require.ErrorContains(t, err, "twice")
}
