package ui

import (
	"cmp"
	"slices"

	"github.com/icefork/icefork/spec"
)

// grid is rows of a table, as the template "grid" shows them.
type grid struct {
	Columns []gridColumn
	Rows    []gridRow
	// IsDiff gives each row a mark.
	IsDiff bool
}

type gridColumn struct {
	spec.RowColumn
	Numeric, Key bool
	// Changed counts the rows that changed in this column, on all pages.
	Changed int64
}

type gridRow struct {
	Change string
	Cells  []cell
}

func gridOfRows(columns []spec.RowColumn, rows []spec.Row) (g grid) {
	for _, column := range columns {
		g.Columns = append(g.Columns, gridColumn{RowColumn: column, Numeric: isNumeric(column)})
	}
	for _, row := range rows {
		g.addRow("", row, row)
	}
	return g
}

// gridOfDiff puts the key and the changed columns first, so that they are in sight in a wide table.
func gridOfDiff(diff spec.RowDiff) grid {
	g := grid{IsDiff: true}
	for _, c := range diff.Columns {
		g.Columns = append(g.Columns,
			gridColumn{c.RowColumn, isNumeric(c.RowColumn), slices.Contains(diff.Key, c.Name), c.Changed})
	}
	slices.SortStableFunc(g.Columns, func(a, b gridColumn) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, row := range diff.Rows {
		switch row.Change {
		case spec.ChangeAdded:
			g.addRow(row.Change, row.After, row.After)
		case spec.ChangeRemoved:
			g.addRow(row.Change, row.Before, row.Before)
		default:
			g.addRow(row.Change, row.Before, row.After)
		}
	}
	return g
}

// IsFull reports whether there may be more rows than the grid shows.
func (g grid) IsFull() bool { return len(g.Rows) == rowsPerPage }

func (c gridColumn) rank() int {
	switch {
	case c.Key:
		return 0
	case c.Changed > 0:
		return 1
	}
	return 2
}

func (g *grid) addRow(change string, before, after spec.Row) {
	row := gridRow{Change: change}
	for _, column := range g.Columns {
		row.Cells = append(row.Cells, changedCell(column.RowColumn, before[column.Name], after[column.Name]))
	}
	g.Rows = append(g.Rows, row)
}
