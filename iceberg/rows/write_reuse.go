package rows

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
)

// reuseFiles adds, as they are, the files all of whose rows are added unchanged. It returns the other rows.
func (w *writer) reuseFiles(ctx context.Context, rows []NewRow) ([]NewRow, error) {
	files := w.wholeFiles(rows)
	if err := w.dropKnownFiles(ctx, files); err != nil {
		return nil, err
	}
	if err := w.dropWrongLineage(ctx, files, rows); err != nil {
		return nil, err
	}
	for _, file := range files {
		w.out.AddFile(manifest.Addition{File: &file.File.File, Rank: 1})
	}
	if len(files) == 0 {
		return rows, nil
	}
	return rowsWhere(rows, func(row NewRow) bool { return !files.has(row) }), nil
}

func rowsWhere(rows []NewRow, holds func(NewRow) bool) (chosen []NewRow) {
	for _, row := range rows {
		if holds(row) {
			chosen = append(chosen, row)
		}
	}
	return chosen
}

// fileSet holds files by their paths.
type fileSet map[string]*liveFile

func (s fileSet) has(row NewRow) bool { return s[row.From.file.File.Path] != nil }

// wholeFiles returns the files that would give the table exactly their new rows.
func (w *writer) wholeFiles(rows []NewRow) fileSet {
	files, positions, spoiled := fileSet{}, map[string]*roaring.Bitmap{}, map[string]bool{}
	for _, row := range rows {
		file := row.From.file
		path := file.File.Path
		if files[path] == nil {
			files[path], positions[path] = file, roaring.New()
		}
		if !positions[path].CheckedAdd(row.From.position) || len(row.Keeps) > 0 || len(file.Deletes) > 0 {
			spoiled[path] = true
		}
	}
	for path, file := range files {
		if spoiled[path] || int64(positions[path].GetCardinality()) != file.File.Rows || !w.readsAlike(file) {
			delete(files, path)
		}
	}
	return files
}

// readsAlike reports whether the table makes the same of a file's partition, and of columns without ids.
func (w *writer) readsAlike(file *liveFile) bool {
	specID, mapping := file.File.Partition.Spec.ID, file.table.Properties[iceberg.NameMappingProperty]
	return file.table.SpecByID(specID).Equal(w.table.SpecByID(specID)) &&
		(mapping == "" || mapping == w.table.Properties[iceberg.NameMappingProperty])
}

// dropKnownFiles drops the files that the table lists, or has deletes of: it may have had their rows, and lost them.
func (w *writer) dropKnownFiles(ctx context.Context, files fileSet) error {
	sources := map[*iceberg.Table]bool{}
	for _, file := range files {
		sources[file.table] = true
	}
	isNew := map[string]bool{}
	for source := range sources {
		err := w.files.VisitChanges(ctx, w.table, source, func(e *manifest.Entry, added bool) error {
			if !added {
				delete(files, e.Path)
				delete(files, e.ReferencedFile)
			} else if file := files[e.Path]; file != nil && file.table == source {
				isNew[e.Path] = true
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for path := range files {
		if !isNew[path] {
			delete(files, path)
		}
	}
	return nil
}

// dropWrongLineage drops the files that do not store, for each row, the lineage that it would be written with.
func (w *writer) dropWrongLineage(ctx context.Context, files fileSet, rows []NewRow) error {
	if w.table.FormatVersion < 3 {
		return nil
	}
	rows = rowsWhere(rows, files.has)
	meant, err := w.replacedIDs(ctx, rows)
	if err != nil {
		return err
	}
	ids, err := w.lineageAt(ctx, sourcesOf(rows), datafile.RowIDID, (*datafile.Batch).StoredLineage)
	if err != nil {
		return err
	}
	updates, err := w.lineageAt(ctx, sourcesOf(rows), datafile.LastUpdatedID, (*datafile.Batch).StoredLineage)
	if err != nil {
		return err
	}
	for i, row := range rows {
		if ids[i] != meant[i] || updates[i] != datafile.Unassigned {
			delete(files, row.From.file.File.Path)
		}
	}
	return nil
}
