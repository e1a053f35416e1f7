package rows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
)

const copyOnWrite, mergeOnRead = "copy-on-write", "merge-on-read"

func inEachMode(t *testing.T, test func(f *fixture, format int, mode string)) {
	for format := 1; format <= 3; format++ {
		for _, mode := range []string{copyOnWrite, mergeOnRead} {
			t.Run(fmt.Sprintf("v%d %s", format, mode), func(t *testing.T) { test(newFixture(t), format, mode) })
		}
	}
}

// createIn returns a table whose snapshots are to be made by commit. Its first column must be a unique number.
func (f *fixture) createIn(format int, mode string, fields ...string) table {
	meta, err := iceberg.NewTable(convert[iceberg.TableDefinition](f, object{
		"schema": schemaOf(fields...), "location": f.files.Warehouse().Root(),
		"properties": object{"format-version": strconv.Itoa(format), "write.merge.mode": mode},
	}), uuid.NewString(), time.Now())
	require.NoError(f, err)
	return table{f: f, meta: meta}
}

func (t table) stage(batch *tableio.Batch, change manifest.Change) table {
	t.f.Helper()
	change.Operation = iceberg.OperationOverwrite
	edit := t.meta.Edit()
	err := batch.AddSnapshot(t.f.Context(), edit, change, time.Now())
	require.NoError(t.f, err)
	t.meta, err = edit.Finish("", time.Now())
	require.NoError(t.f, err)
	return t
}

func (t table) commit(change manifest.Change) table {
	t.f.Helper()
	batch := t.f.files.NewBatch()
	t = t.stage(batch, change)
	require.NoError(t.f, batch.Flush(t.f.Context()))
	return t
}

func (t table) commitFiles(files ...*manifest.Entry) table {
	var change manifest.Change
	for _, file := range files {
		change.Add = append(change.Add, manifest.NewFile(file))
	}
	return t.commit(change)
}

func (t table) insert(rows string) table { return t.commitFiles(t.data(rows)) }

func (t table) tryWrite(edit Edit) (manifest.Change, error) {
	return t.f.reader().Write(t.f.Context(), t.f.files.NewBatch(), t.meta, edit, WriteOptions{})
}

func (t table) write(edit Edit) manifest.Change {
	t.f.Helper()
	change, err := t.tryWrite(edit)
	require.NoError(t.f, err)
	return change
}

func (t table) edit(edit Edit) table {
	t.f.Helper()
	return t.commit(t.write(edit))
}

// locate returns where the table has its rows, by their first column.
func (t table) locate() map[int]Location { return t.locateAs(t) }

// locateAs is locate with the columns of another table of no rows, matched by name.
func (t table) locateAs(other table) map[int]Location {
	t.f.Helper()
	r, query := t.f.reader(), Query{To: t.meta}
	if other.meta != t.meta {
		query = Query{From: t.meta, To: other.meta}
	}
	d, err := r.Delta(t.f.Context(), query)
	require.NoError(t.f, err)
	locations := d.Locate(slices.Concat(d.Left, d.Came))
	records, err := r.ValuesAt(t.f.Context(), locations)
	require.NoError(t.f, err)
	byID := map[int]Location{}
	for i, record := range records {
		var id int
		require.NoError(t.f, json.Unmarshal(record[d.Columns[0].Name], &id))
		byID[id] = locations[i]
	}
	return byID
}

func (t table) without(ids ...int) Edit {
	var edit Edit
	at := t.locate()
	for _, id := range ids {
		edit.Remove = append(edit.Remove, at[id])
	}
	return edit
}

func inserting(rows map[int]Location) (edit Edit) {
	for _, from := range rows {
		edit.Add = append(edit.Add, NewRow{From: from})
	}
	return edit
}

// lineage returns the row id and the sequence number of each row, by its first column.
func (t table) lineage() map[int][2]int64 {
	ctx, c, done := t.f.reader().begin(t.f.Context())
	defer done()
	found := map[int][2]int64{}
	for id, location := range t.locate() {
		ids, err := c.lineageAt(ctx, []Location{location}, datafile.RowIDID, (*datafile.Batch).Lineage)
		require.NoError(t.f, err)
		updates, err := c.lineageAt(ctx, []Location{location}, datafile.LastUpdatedID, (*datafile.Batch).Lineage)
		require.NoError(t.f, err)
		found[id] = [2]int64{ids[0], updates[0]}
	}
	return found
}

func (t table) liveFiles(content manifest.Content) (files []*manifest.Entry) {
	for e, err := range t.f.files.LiveFiles(t.f.Context(), t.meta, manifest.Everything) {
		require.NoError(t.f, err)
		if e.Content == content {
			files = append(files, e)
		}
	}
	return files
}

func (t table) holds(rows ...string) {
	t.f.Helper()
	require.ElementsMatch(t.f, rows, t.rows(""))
}
