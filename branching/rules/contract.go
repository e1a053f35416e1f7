package rules

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec"
)

// NeedsFiles reports whether judging the contract takes the table's list of files.
func NeedsFiles(c spec.Contract) bool {
	return c.MinRows > 0 || slices.ContainsFunc(c.Columns, func(c spec.ColumnContract) bool { return c.NotNull || isSet(c.Min) || isSet(c.Max) })
}

// Judge lists how a table, whose live files are given, breaches its contract. It leaves append-only to the caller, who knows the past.
func Judge(c spec.Contract, table *iceberg.Table, files []*iceberg.File) []string {
	j := judge{columns: table.Schema().Columns(), byID: map[int]iceberg.Column{}, listed: map[string]iceberg.Column{}, totals: iceberg.Sum(files)}
	var ids []int
	for _, column := range j.columns {
		j.byID[column.ID] = column
		if slices.ContainsFunc(c.Columns, func(want spec.ColumnContract) bool { return want.Name == column.Name }) {
			j.listed[column.Name], ids = column, append(ids, column.ID)
		}
	}
	j.statistics = statisticsOf(files, ids)
	for _, column := range c.Columns {
		j.column(column)
	}
	if c.ExactColumns {
		j.extraColumns()
	}
	j.rows(c.MinRows)
	return j.breaches
}

type judge struct {
	columns []iceberg.Column
	byID    map[int]iceberg.Column
	// listed holds the table's columns that the contract names.
	listed     map[string]iceberg.Column
	statistics map[int][]statistics
	totals     iceberg.Totals
	breaches   []string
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

func (j *judge) unproven(what string, s statistics) {
	j.breach("the statistics cannot prove that %s: %s has none for that column", what, s.path)
}

func (j *judge) column(want spec.ColumnContract) {
	c, found := j.listed[want.Name]
	if !found {
		j.breach("the column %s is missing", want.Name)
		return
	}
	if typeName, _ := iceberg.NormalType(want.Type); want.Type != "" && typeName != c.Type {
		j.breach("the column %s is of type %s, not %s", c.Name, c.Type, typeName)
		return
	}
	if want.NotNull {
		j.notNull(c)
	}
	// Nulls are within any limit, and NaN within none.
	if (isSet(want.Min) || isSet(want.Max)) && slices.ContainsFunc(j.statistics[c.ID], func(s statistics) bool { return s.hasNaN }) {
		j.inFiles("the column %s holds NaN, which is within no limit", c.Name)
		return
	}
	j.limit(c, want.Min, -1, "below the min", func(s statistics) []byte { return s.lower })
	j.limit(c, want.Max, +1, "above the max", func(s statistics) []byte { return s.upper })
}

// required reports whether the schema rules nulls out: in the row, or if the column is repeated, in its list or map.
func (j *judge) required(c iceberg.Column) (required, repeated bool) {
	parent, nested := j.byID[c.ParentID]
	if !nested || parent.Type != "struct" {
		return c.Required, nested
	}
	required, repeated = j.required(parent)
	return required && c.Required, repeated
}

// notNull takes the schema's word only where a file has no count, since a column can be made required over its nulls.
func (j *judge) notNull(c iceberg.Column) {
	required, repeated := j.required(c)
	if required && repeated {
		// Parquet counts an empty list as a null element.
		return
	}
	var nulls int64
	for _, s := range j.statistics[c.ID] {
		if !s.countsNulls && !required {
			j.unproven(c.Name+" is never null", s)
			return
		}
		nulls += s.nulls
	}
	if nulls > 0 {
		j.inFiles("the column %s must not be null, and has %s", c.Name, english.Plural(int(nulls), "null value", ""))
	}
}

// limit checks that no file's bound lies on the wrong side of a limit.
func (j *judge) limit(c iceberg.Column, literal json.RawMessage, wrongSide int, beyond string, boundOf func(statistics) []byte) {
	limit, err := limitOf(c.Type, literal)
	if err != nil {
		j.breach("the column %s cannot be compared with its limit: %v", c.Name, err)
	}
	if err != nil || limit == nil {
		return
	}
	for _, s := range j.statistics[c.ID] {
		order, bound, known := limit.Place(boundOf(s))
		switch {
		case s.allNull, known && order != wrongSide:
			continue
		case !known:
			j.unproven(fmt.Sprintf("%s is never %s, %s", c.Name, beyond, literal), s)
		case c.Type == "string" || c.Type == "binary":
			// Writers cut long bounds short, so the value itself may be within the limit.
			j.inFiles("the statistics cannot prove that %s is never %s, %s: they bound it by %q", c.Name, beyond, literal, bound)
		default:
			j.inFiles("the column %s holds %v, which is %s, %s", c.Name, bound, beyond, literal)
		}
		return
	}
}

// extraColumns looks at the table's own columns, and into each struct of which the contract names a field.
func (j *judge) extraColumns() {
	covered, entered := map[int]bool{}, map[int]bool{}
	for _, c := range j.listed {
		for found := true; found; c, found = j.byID[c.ParentID] {
			covered[c.ID], entered[c.ParentID] = true, true
		}
	}
	for _, c := range j.columns {
		parent, nested := j.byID[c.ParentID]
		if !covered[c.ID] && (!nested || entered[parent.ID] && parent.Type == "struct") {
			j.breach("the column %s is not in the contract, which asks for exact columns", c.Name)
		}
	}
}

func (j *judge) rows(least int64) {
	switch t := j.totals; {
	case least == 0:
	case t.Rows < least:
		count := english.Plural(int(t.Rows), "row", "")
		if t.DeleteFiles > 0 {
			count = "at most " + count
		}
		j.breach("the table has %s, fewer than the minimum of %d", count, least)
	case t.EqualityDeletes > 0 || t.Rows-t.PositionDeletes < least:
		j.breach("the statistics cannot prove the minimum of %s after the table's deletes, until it is compacted", english.Plural(int(least), "row", ""))
	}
}
