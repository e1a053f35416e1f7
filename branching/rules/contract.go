package rules

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec"
)

// NeedsFiles reports whether judging the contract takes the table's list of files.
func NeedsFiles(c spec.Contract) bool {
	return c.MinRows > 0 || slices.ContainsFunc(c.Columns, func(c spec.ColumnContract) bool { return c.NotNull || c.Min != nil || c.Max != nil })
}

// Judge lists how a table, whose live files are given, breaches its contract. It leaves append-only to the caller, who knows the past.
func Judge(c spec.Contract, table *iceberg.Table, files []*iceberg.File) []string {
	j := judge{columns: table.Schema().Columns(), totals: iceberg.Sum(files)}
	j.data = slices.DeleteFunc(slices.Clone(files), func(f *iceberg.File) bool { return !f.IsData() || f.Count() == 0 })
	for _, column := range c.Columns {
		j.column(column)
	}
	if c.ExactColumns {
		j.extraColumns(c.Columns)
	}
	j.rows(c.MinRows)
	return j.breaches
}

type judge struct {
	columns  []iceberg.Column
	data     []*iceberg.File
	totals   iceberg.Totals
	breaches []string
}

func (j *judge) breach(format string, args ...any) {
	j.breaches = append(j.breaches, fmt.Sprintf(format, args...))
}

// inFiles tells of a breach that the statistics show in a data file. Deletes may hide those very rows.
func (j *judge) inFiles(format string, args ...any) {
	if j.totals.DeleteFiles > 0 {
		format += "; the statistics cannot prove that those rows were deleted, until the table is compacted"
	}
	j.breach(format, args...)
}

func (j *judge) unproven(what string, f *iceberg.File) {
	j.breach("the statistics cannot prove that %s: %s has none for that column", what, f.FilePath())
}

func (j *judge) find(matches func(iceberg.Column) bool) (iceberg.Column, bool) {
	if i := slices.IndexFunc(j.columns, matches); i >= 0 {
		return j.columns[i], true
	}
	return iceberg.Column{}, false
}

func (j *judge) column(want spec.ColumnContract) {
	c, found := j.find(func(c iceberg.Column) bool { return c.Name == want.Name })
	if !found {
		j.breach("the column %s is missing", want.Name)
		return
	}
	if typeName, _ := iceberg.NormalType(want.Type); want.Type != "" && typeName != c.Type {
		j.breach("the column %s is of type %s, not %s", c.Name, c.Type, typeName)
		return
	}
	if want.NotNull && !j.required(c) {
		j.notNull(c)
	}
	j.limit(c, want.Min, -1, "below the min", (*iceberg.File).LowerBoundValues)
	j.limit(c, want.Max, +1, "above the max", (*iceberg.File).UpperBoundValues)
}

func (j *judge) required(c iceberg.Column) bool {
	parent, nested := j.find(func(parent iceberg.Column) bool { return parent.ID == c.ParentID })
	return c.Required && (!nested || j.required(parent))
}

func (j *judge) notNull(c iceberg.Column) {
	var nulls int64
	for _, f := range j.data {
		count, known := f.NullValueCounts()[c.ID]
		if !known {
			j.unproven(c.Name+" is never null", f)
			return
		}
		nulls += count
	}
	if nulls > 0 {
		j.inFiles("the column %s must not be null, and has %d null values", c.Name, nulls)
	}
}

// limit checks that no file's bound lies on the wrong side of a limit. Nulls are within any limit, and NaN within none.
func (j *judge) limit(c iceberg.Column, literal json.RawMessage, wrongSide int, beyond string, bounds func(*iceberg.File) map[int][]byte) {
	limit, err := limitOf(c.Type, literal)
	if err != nil {
		j.breach("the column %s cannot be compared with its limit: %v", c.Name, err)
	}
	if err != nil || limit == nil {
		return
	}
	for _, f := range j.data {
		if nulls, known := f.NullValueCounts()[c.ID]; known && nulls == f.ValueCounts()[c.ID] && nulls >= f.Count() {
			continue
		}
		order, bound, known := limit.Place(bounds(f)[c.ID])
		switch {
		case f.NaNValueCounts()[c.ID] > 0:
			j.inFiles("the column %s holds NaN, which is within no limit", c.Name)
		case !known:
			j.unproven(fmt.Sprintf("%s is never %s, %s", c.Name, beyond, literal), f)
		case order != wrongSide:
			continue
		case c.Type == "string" || c.Type == "binary":
			// Writers cut long bounds short, so the value itself may be within the limit.
			j.inFiles("the statistics cannot prove that %s is never %s, %s: they bound it by %q", c.Name, beyond, literal, bound)
		default:
			j.inFiles("the column %s holds %v, which is %s, %s", c.Name, bound, beyond, literal)
		}
		return
	}
}

func (j *judge) extraColumns(listed []spec.ColumnContract) {
	for _, c := range j.columns {
		covers := func(want spec.ColumnContract) bool {
			return want.Name == c.Name || strings.HasPrefix(want.Name, c.Name+".")
		}
		if c.ParentID < 0 && !slices.ContainsFunc(listed, covers) {
			j.breach("the column %s is not in the contract, which asks for exact columns", c.Name)
		}
	}
}

func (j *judge) rows(least int64) {
	switch t := j.totals; {
	case least == 0:
	case t.Rows < least:
		j.breach("the table has %d rows, fewer than the minimum of %d", max(0, t.Rows-t.PositionDeletes), least)
	case t.EqualityDeletes > 0 || t.Rows-t.PositionDeletes < least:
		j.breach("the statistics cannot prove that %d rows are left after the table's deletes, until it is compacted", least)
	}
}
