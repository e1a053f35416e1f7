package icebergtest

import (
	"cmp"
	"fmt"
	"slices"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/iceberg"
)

// ScannedRow is a row with its lineage.
type ScannedRow struct {
	Row
	// RowID is _row_id, or -1 if the row has none.
	RowID int64
	// Sequence is _last_updated_sequence_number: before v3, that of the row's file.
	Sequence int64

	position position
}

// File returns the location of the row's data file.
func (r ScannedRow) File() string { return r.position.path }

// task is a data file with its deletes applied.
type task struct {
	*file
	stored, rows     []ScannedRow
	vector           *file
	deletedPositions []position
}

// Scan returns the live rows of the table's current snapshot, ordered by ID and Value.
func (e *Engine) Scan(t *iceberg.Table) ([]ScannedRow, error) {
	return e.scan(t.Current(), extraIDsOf(t.Schema()))
}

// ScanSnapshot is Scan for any snapshot, without Row.Extra. It fails if a file is listed twice or has two vectors.
func (e *Engine) ScanSnapshot(s *iceberg.Snapshot) ([]ScannedRow, error) {
	return e.scan(s, extraIDs{})
}

func (e *Engine) scan(s *iceberg.Snapshot, extras extraIDs) (rows []ScannedRow, err error) {
	tasks, err := e.plan(s, extras)
	for _, task := range tasks {
		rows = append(rows, task.rows...)
	}
	return sorted(rows), err
}

func sorted(rows []ScannedRow) []ScannedRow {
	slices.SortFunc(rows, func(a, b ScannedRow) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Value, b.Value))
	})
	return rows
}

// IDs returns the ID of each row.
func IDs(rows []ScannedRow) []int64 {
	var ids []int64
	for _, row := range rows {
		ids = append(ids, row.ID)
	}
	return ids
}

// plan returns a task for each live data file, in an order that does not depend on random names.
func (e *Engine) plan(s *iceberg.Snapshot, extras extraIDs) (tasks []task, err error) {
	live, err := e.liveFiles(s)
	if err != nil {
		return nil, err
	}
	var data, deletes []*file
	for _, f := range live {
		if f.isData() {
			data = append(data, f)
		} else {
			deletes = append(deletes, f)
		}
	}
	for _, f := range data {
		task, err := e.read(f, deletes, extras)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// applies holds the scope rules of the format's "Scan Planning".
func applies(deletes, data *file) bool {
	samePartition := deletes.partitionKey == data.partitionKey
	if deletes.ContentType() == icebergo.EntryContentEqDeletes {
		return data.sequence < deletes.sequence && (samePartition || len(deletes.partition.values) == 0)
	}
	referenced := deletes.ReferencedDataFile()
	return data.sequence <= deletes.sequence && samePartition && (referenced == nil || *referenced == data.FilePath())
}

func (e *Engine) read(data *file, deletes []*file, extras extraIDs) (task, error) {
	t := task{file: data}
	var positions []position
	var ids []int64
	for _, f := range deletes {
		if !applies(f, data) {
			continue
		}
		content, err := e.contentOf(f)
		switch {
		case err != nil:
			return t, err
		case f.isVector() && t.vector != nil:
			return t, fmt.Errorf("%s has two deletion vectors", data.FilePath())
		case f.isVector():
			t.vector, positions = f, content.positions
		case t.vector == nil:
			positions = append(positions, content.positions...)
		}
		ids = append(ids, content.ids...)
	}
	content, err := e.contentOf(data)
	if err != nil {
		return t, err
	}
	t.stored = rowsOf(content.columns, content.records, extras)
	for i, row := range t.stored {
		row.position = position{data.FilePath(), i}
		if first := data.FirstRowID(); row.RowID == inherited && first != nil {
			row.RowID = *first + int64(i)
		}
		if row.Sequence == inherited {
			row.Sequence = data.sequence
		}
		if slices.Contains(positions, row.position) {
			t.deletedPositions = append(t.deletedPositions, row.position)
		} else if !slices.Contains(ids, row.ID) {
			t.rows = append(t.rows, row)
		}
	}
	return t, nil
}

// History returns the current snapshot and those of its ancestors that have not expired, newest first.
func History(t *iceberg.Table) (history []*iceberg.Snapshot) {
	for s := t.Current(); s != nil; s = t.Snapshot(*s.ParentID) {
		history = append(history, s)
		if s.ParentID == nil {
			break
		}
	}
	return history
}

// AppendedSince is Java's incremental append scan, from after a snapshot (or with
// nil from the start) to the current one. It ignores every snapshot but appends.
func (e *Engine) AppendedSince(t *iceberg.Table, after *iceberg.Snapshot) (rows []ScannedRow, err error) {
	history := History(t)
	if after != nil && t.Current() != nil && t.Current().ID == after.ID {
		return nil, nil
	}
	if after != nil {
		first := slices.IndexFunc(history, func(s *iceberg.Snapshot) bool {
			return s.ParentID != nil && *s.ParentID == after.ID
		})
		if first < 0 {
			return nil, fmt.Errorf("snapshot %d is not a parent ancestor of the current snapshot", after.ID)
		}
		history = history[:first+1]
	}
	appends, manifests := map[int64]bool{}, map[string]icebergo.ManifestFile{}
	for _, s := range slices.Backward(history) {
		if s.Operation() != iceberg.OperationAppend {
			continue
		}
		appends[s.ID] = true
		list, err := e.manifestList(s)
		if err != nil {
			return nil, err
		}
		for _, m := range list {
			if m.ManifestContent() == icebergo.ManifestContentData && appends[m.SnapshotID()] {
				manifests[m.FilePath()] = m
			}
		}
	}
	for _, m := range manifests {
		files, err := e.entries(m)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			if f.entry.Status() == icebergo.EntryStatusADDED && appends[f.entry.SnapshotID()] {
				task, err := e.read(f, nil, extraIDsOf(t.Schema()))
				if err != nil {
					return nil, err
				}
				rows = append(rows, task.rows...)
			}
		}
	}
	return sorted(rows), nil
}
