package branching

import (
	"context"
	"fmt"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
)

// emptyAllTables writes a version without rows of every table of a state.
func (l *Lake) emptyAllTables(ctx context.Context, state State) ([]transition, error) {
	const filesPerFlush = 256
	var emptied []transition
	files := l.files.Stage()
	for item, err := range state.Scan(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		if !item.IsTable() || item.Original != nil {
			continue
		}
		empty, err := l.emptyTable(ctx, files, item.Entry)
		if err != nil {
			return nil, fmt.Errorf("empty %s: %w", item.Key, err)
		}
		if emptied = append(emptied, transition{item.Key, item.Entry, empty}); len(emptied)%filesPerFlush == 0 {
			if err := files.Flush(ctx); err != nil {
				return nil, err
			}
		}
	}
	return emptied, files.Flush(ctx)
}

// emptyTable stages a version of the table that has its schemas, specs and properties, and no snapshot.
func (l *Lake) emptyTable(ctx context.Context, files *iceberg.Files, original *entry.Entry) (*entry.Entry, error) {
	table, err := ReadTable(ctx, files, original)
	if err != nil {
		return nil, err
	}
	edit := table.Edit()
	edit.DropHistory()
	if table, err = edit.Finish("", l.now()); err != nil {
		return nil, err
	}
	empty, err := NextTableEntry(ctx, files, original, table, entry.NewLineage)
	if err != nil {
		return nil, err
	}
	empty.SchemaOnly, empty.Original = true, original
	return empty, nil
}
