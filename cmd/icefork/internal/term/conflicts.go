package term

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/icefork/icefork/spec"
)

// PrintConflicts lists conflicts, each with the rows that it shows. It ends with a blank line.
func PrintConflicts(p *Printer, conflicts []spec.Conflict) {
	if len(conflicts) == 0 {
		return
	}
	var lines [][]string
	for _, conflict := range conflicts {
		lines = append(lines, []string{DottedName(conflict.Identifier), conflict.Message})
		if n := len(conflict.Partitions); n > 1 || n == 1 && !strings.Contains(conflict.Message, conflict.Partitions[0]) {
			lines = append(lines, []string{"", "partitions: " + SomeOf(conflict.Partitions, n)})
		}
	}
	p.Table("  ", lines)
	p.Blank()
	for _, conflict := range conflicts {
		if len(conflict.Rows) > 0 {
			printConflictingRows(p, conflict)
		}
	}
}

func printConflictingRows(p *Printer, conflict spec.Conflict) {
	style := RowStyleOf(FormatText)
	key, others := shownColumns(conflict)
	heading := []string{DottedName(conflict.Identifier), Count(conflict.Count, "conflicting row"), "no key"}
	if len(key) > 0 {
		heading[2] = "key " + strings.Join(style.Names(key), ", ")
	}
	if shown := int64(len(conflict.Rows)); shown < conflict.Count {
		heading = append(heading, humanize.Comma(shown)+" shown")
	}
	p.Line("%s", strings.Join(heading, "   "))

	lines := [][]string{slices.Concat(style.Names(key), []string{""}, style.Names(others))}
	for _, row := range conflict.Rows {
		lines = append(lines, versionLines(style, row, key, others)...)
	}
	p.Table("  ", lines)
	p.Blank()
}

// shownColumns leaves out the columns in which no row's versions differ, unless nothing else tells the rows apart.
func shownColumns(conflict spec.Conflict) (key, others []spec.RowColumn) {
	for _, column := range conflict.Columns {
		differs := func(row spec.RowConflict) bool { return versionsDiffer(row, column.Name) }
		if _, inKey := conflict.Rows[0].Key[column.Name]; inKey {
			key = append(key, column)
		} else if !hasKey(conflict) || slices.ContainsFunc(conflict.Rows, differs) {
			others = append(others, column)
		}
	}
	return key, others
}

func hasKey(conflict spec.Conflict) bool {
	return len(conflict.Rows) > 0 && len(conflict.Rows[0].Key) > 0
}

func versionsDiffer(row spec.RowConflict, column string) bool {
	differ := func(a, b spec.Row) bool { return a != nil && b != nil && !bytes.Equal(a[column], b[column]) }
	return differ(row.Base, row.Source) || differ(row.Base, row.Target) || differ(row.Source, row.Target)
}

// versionLines has a line for the base, if it had the row, and for each side. The first line has the key.
func versionLines(style RowStyle, row spec.RowConflict, key, others []spec.RowColumn) (lines [][]string) {
	add := func(version string, values spec.Row) {
		keyCells, cells := make([]string, len(key)), make([]string, len(others))
		if len(lines) == 0 {
			keyCells = style.Cells(key, row.Key)
		}
		note := "(no such row)"
		if values != nil {
			cells, note = style.Cells(others, values), ""
		}
		lines = append(lines, slices.Concat(keyCells, []string{version}, cells, []string{note}))
	}
	if row.Base != nil {
		add("base", row.Base)
	}
	add(spec.TakeSource, row.Source)
	add(spec.TakeTarget, row.Target)
	if note := &lines[0][len(lines[0])-1]; len(row.Columns) > 0 && *note == "" {
		*note = "disputed: " + strings.Join(row.Columns, ", ")
	}
	return lines
}
