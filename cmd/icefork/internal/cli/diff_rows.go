package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// tableRowDiff is one table in the answer of "icefork diff --rows --json".
type tableRowDiff struct {
	Identifier spec.Identifier `json:"identifier"`
	spec.RowDiff
}

// diffRows compares the rows of one table, or with a nil table those of every table that changed.
func diffRows(
	ctx context.Context, a *command.App, query spec.RowDiffQuery, table *spec.Identifier, options rowOptions,
) error {
	var tables []spec.Identifier
	if table != nil {
		tables = append(tables, *table)
	} else {
		diff, err := wholeDiff(ctx, a, query.DiffQuery)
		if err != nil {
			return err
		}
		tables = changedTables(diff)
		// All tables are compared at one commit, whatever is written meanwhile.
		query.To = "@" + diff.To
		if !query.MergeBase {
			query.From = "@" + diff.From
		}
	}
	if options.format == term.FormatCSV {
		return printRowDiffCSV(ctx, a, query, tables, cmp.Or(int(options.limit), math.MaxInt))
	}

	diffs := []tableRowDiff{}
	for _, id := range tables {
		query.Table = term.DottedName(id)
		diff := tableRowDiff{Identifier: id}
		rows := []spec.RowChange{}
		err := visitRowDiff(ctx, a, query, cmp.Or(int(options.limit), defaultRowLimit), func(page spec.RowDiff) {
			diff.RowDiff, rows = page, append(rows, page.Rows...)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", query.Table, err)
		}
		diff.Rows, diff.NextPageToken = rows, ""
		diffs = append(diffs, diff)
	}
	return a.Answer(map[string]any{"tables": diffs}, func() { printRowDiffs(a.Out, options.format, diffs) })
}

// changedTables lists a name once, though a diff has it twice if a table was dropped and another renamed to it.
func changedTables(diff spec.Diff) (tables []spec.Identifier) {
	seen := map[string]bool{}
	for _, change := range diff.Changes {
		name := term.DottedName(change.Identifier)
		if change.Kind == spec.KindTable && !seen[name] {
			tables, seen[name] = append(tables, change.Identifier), true
		}
	}
	return tables
}

// visitRowDiff visits pages until they have had limit rows.
func visitRowDiff(
	ctx context.Context, a *command.App, query spec.RowDiffQuery, limit int, visit func(spec.RowDiff),
) error {
	for page, err := range a.Client.DiffRows(ctx, query, min(limit, maxRowsPerPage)) {
		if err != nil {
			return err
		}
		page.Rows = page.Rows[:min(limit, len(page.Rows))]
		visit(page)
		limit -= len(page.Rows)
		if limit == 0 || a.Out.Err() != nil {
			break
		}
	}
	return nil
}

// printRowDiffCSV prints each page as it arrives.
func printRowDiffCSV(
	ctx context.Context, a *command.App, query spec.RowDiffQuery, tables []spec.Identifier, limit int,
) error {
	if len(tables) == 0 {
		return nil
	}
	if len(tables) > 1 {
		return term.UsageErrorf("%d tables changed, and a CSV file holds one: choose it with --table", len(tables))
	}
	query.Table = term.DottedName(tables[0])
	// Only the first page's header is printed.
	skip := 0
	return visitRowDiff(ctx, a, query, limit, func(page spec.RowDiff) {
		term.RowStyleOf(term.FormatCSV).Print(a.Out, "", rowDiffCSV(page)[skip:])
		skip = 1
	})
}
