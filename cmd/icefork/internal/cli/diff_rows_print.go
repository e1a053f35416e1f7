package cli

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
)

// printRowDiffs prints text or Markdown.
func printRowDiffs(out *term.Printer, format string, diffs []tableRowDiff) {
	if len(diffs) == 0 {
		out.Line("No table changed.")
	}
	style := term.RowStyleOf(format)
	for i, diff := range diffs {
		if i > 0 {
			out.Blank()
		}
		heading, figures := rowDiffHeading(style, diff), figureLines(style, diff.RowDiff)
		if format == term.FormatMarkdown {
			printMarkdownSummary(out, heading, figures)
		} else {
			out.Line("%s", strings.Join(heading, "   "))
			out.Table("  ", figures)
		}
		if len(diff.Rows) > 0 {
			out.Blank()
			style.Print(out, "  ", changeLines(style, diff.RowDiff))
		}
		if more := diff.Added + diff.Removed + diff.Changed - int64(len(diff.Rows)); more > 0 {
			out.Blank()
			out.Line("%s not shown: raise --limit, or use --format csv.", term.Count(more, "more row"))
		}
	}
}

func printMarkdownSummary(out *term.Printer, heading []string, figures [][]string) {
	out.Line("### %s: %s", heading[0], strings.Join(heading[1:], "; "))
	if len(figures) > 0 {
		out.Blank()
	}
	for _, cells := range figures {
		out.Line("- %s: %s", cells[0], strings.Join(cells[1:], ", "))
	}
}

func rowDiffHeading(style term.RowStyle, diff tableRowDiff) []string {
	var counts, key []string
	add := func(count int64, change string) {
		if count > 0 {
			counts = append(counts, humanize.Comma(count)+" "+change)
		}
	}
	add(diff.Added, spec.ChangeAdded)
	add(diff.Removed, spec.ChangeRemoved)
	add(diff.Changed, spec.ChangeChanged)
	name := style.Text(term.DottedName(diff.Identifier))
	if len(counts) == 0 {
		return []string{name, "no row differs"}
	}
	if len(diff.Key) == 0 {
		return []string{name, strings.Join(counts, ", "), "no key"}
	}
	for _, column := range diff.Key {
		key = append(key, style.Text(column))
	}
	return []string{name, strings.Join(counts, ", "), "key " + strings.Join(key, ", ")}
}

// figureLines has a line for each column, outside the key, in which rows changed or whose sum or nulls differ.
func figureLines(style term.RowStyle, diff spec.RowDiff) (lines [][]string) {
	for _, column := range diff.Columns {
		before, after := column.Before, column.After
		cells := []string{style.Text(column.Name)}
		if column.Changed > 0 {
			cells = append(cells, humanize.Comma(column.Changed)+" changed")
		}
		if !bytes.Equal(before.Sum, after.Sum) {
			cells = append(cells, "sum "+style.Cell(column.RowColumn, before.Sum)+" → "+style.Cell(column.RowColumn, after.Sum))
		}
		if before.Nulls != after.Nulls {
			cells = append(cells, "nulls "+humanize.Comma(before.Nulls)+" → "+humanize.Comma(after.Nulls))
		}
		if len(cells) > 1 && !slices.Contains(diff.Key, column.Name) {
			lines = append(lines, cells)
		}
	}
	return lines
}

func columnsOfDiff(diff spec.RowDiff) (columns []spec.RowColumn) {
	for _, column := range diff.Columns {
		columns = append(columns, column.RowColumn)
	}
	return columns
}

func changeLines(style term.RowStyle, diff spec.RowDiff) [][]string {
	columns := columnsOfDiff(diff)
	lines := [][]string{append([]string{""}, style.Names(columns)...)}
	for _, row := range diff.Rows {
		switch row.Change {
		case spec.ChangeAdded:
			lines = append(lines, append([]string{"+"}, style.Cells(columns, row.After)...))
		case spec.ChangeRemoved:
			lines = append(lines, append([]string{"-"}, style.Cells(columns, row.Before)...))
		default:
			cells := style.Cells(columns, row.After)
			for i, old := range style.Cells(columns, row.Before) {
				if old != cells[i] {
					cells[i] = old + " → " + cells[i]
				}
			}
			lines = append(lines, append([]string{"~"}, cells...))
		}
	}
	return lines
}

// rowDiffCSV returns a header and the rows. A changed row takes two lines, before and after.
func rowDiffCSV(diff spec.RowDiff) [][]string {
	style, columns := term.RowStyleOf(term.FormatCSV), columnsOfDiff(diff)
	lines := [][]string{append([]string{"change"}, style.Names(columns)...)}
	add := func(change string, row spec.Row) {
		lines = append(lines, append([]string{change}, style.Cells(columns, row)...))
	}
	for _, row := range diff.Rows {
		switch row.Change {
		case spec.ChangeAdded:
			add(row.Change, row.After)
		case spec.ChangeRemoved:
			add(row.Change, row.Before)
		default:
			add("before", row.Before)
			add("after", row.After)
		}
	}
	return lines
}
