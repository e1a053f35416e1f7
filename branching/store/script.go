package store

import (
	"math/bits"
	"strings"
)

// script is statements whose results nobody reads, so that they can go to the database together.
type script []statement

func (s *script) add(query string, args ...any) { *s = append(*s, statement{query, args}) }

// insertRows adds the rows to a table, many to a statement. Each statement takes
// a power of two of them, so that few need to be prepared.
func insertRows[T any](s *script, tableAndColumns string, rows []T, values func(T) []any) {
	const maxRows = 64
	for len(rows) > 0 {
		count := min(1<<(bits.Len(uint(len(rows)))-1), maxRows)
		args := values(rows[0])
		marks := "(?" + strings.Repeat(", ?", len(args)-1) + ")"
		for _, row := range rows[1:count] {
			args = append(args, values(row)...)
		}
		s.add("INSERT INTO "+tableAndColumns+" VALUES "+marks+strings.Repeat(", "+marks, count-1), args...)
		rows = rows[count:]
	}
}
