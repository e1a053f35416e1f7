package branching

import (
	"context"
	"fmt"

	"github.com/icefork/icefork/branching/state"
)

// emptyAllTables writes a version without rows of every table of a state.
func (l *Lake) emptyAllTables(ctx context.Context, from state.State) ([]state.Change, error) {
	const filesPerFlush = 256
	var emptied []state.Change
	files := l.files.NewBatch()
	for item, err := range from.Scan(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		if !item.IsTable() || item.Original != nil {
			continue
		}
		empty, err := files.PutSchemaOnly(ctx, item.Entry, l.now())
		if err != nil {
			return nil, fmt.Errorf("empty %s: %w", item.Key, err)
		}
		if emptied = append(emptied, state.Change{Key: item.Key, Before: item.Entry, After: empty}); len(emptied)%filesPerFlush == 0 {
			if err := files.Flush(ctx); err != nil {
				return nil, err
			}
		}
	}
	return emptied, files.Flush(ctx)
}
