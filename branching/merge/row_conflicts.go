package merge

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
)

// clashes counts the keys or rows that conflict, and keeps the first to show them.
type clashes struct {
	count int64
	// shown has a row of the base, the source and the target. One that a version lacks is zero.
	shown [][3]rows.Location
}

func (c *clashes) add(count int, base, source, target []rows.Member) {
	c.count += int64(count)
	if len(c.shown) < spec.MaxShownRows {
		c.shown = append(c.shown, [...]rows.Location{last(base), last(source), last(target)})
	}
}

// with returns both, and shows c's first.
func (c clashes) with(more clashes) clashes {
	shown := slices.Concat(c.shown, more.shown)
	return clashes{c.count + more.count, shown[:min(len(shown), spec.MaxShownRows)]}
}

func last(members []rows.Member) rows.Location {
	if len(members) == 0 {
		return rows.Location{}
	}
	return members[len(members)-1].Location
}

func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// show reads the conflicting rows into a cause.
func (k combiner) show(m *rows.Comparison, cause *conflict.Cause, found clashes) error {
	var all, keyed []rows.Location
	for _, row := range found.shown {
		all, keyed = append(all, row[:]...), append(keyed, cmp.Or(row[:]...))
	}
	values, err := m.ValuesAt(k.ctx, all)
	if err != nil {
		return err
	}
	keys := make([]spec.Row, len(keyed))
	if len(m.Key) > 0 {
		if keys, err = m.KeysAt(k.ctx, keyed); err != nil {
			return err
		}
	}
	cause.Count, cause.Columns = found.count, m.Columns
	for i, key := range keys {
		row := spec.RowConflict{Key: key, Base: values[3*i], Source: values[3*i+1], Target: values[3*i+2]}
		for _, column := range m.Columns {
			if isDisputed(row, column.Name) {
				row.Columns = append(row.Columns, column.Name)
			}
		}
		cause.Rows = append(cause.Rows, row)
	}
	return nil
}

// isDisputed reports whether the sides gave a cell two new values, or one changed it and the other deleted the row.
func isDisputed(row spec.RowConflict, column string) bool {
	base, source, target := row.Base[column], row.Source[column], row.Target[column]
	return !bytes.Equal(source, target) && !bytes.Equal(source, base) && !bytes.Equal(target, base)
}
