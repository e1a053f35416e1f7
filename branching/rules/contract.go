package rules

import (
	"fmt"
	"iter"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
)

func needsFiles(c spec.Contract) bool {
	return c.MinRows > 0 || slices.ContainsFunc(c.Columns, func(c spec.ColumnContract) bool {
		return c.NotNull || isSet(c.Min) || isSet(c.Max)
	})
}

// Judge lists how a table breaches its contract. It goes through the table's live files only if the contract needs
// them. It leaves append-only to the caller, who knows the past.
func Judge(c spec.Contract, table *iceberg.Table, files iter.Seq2[*manifest.Entry, error]) ([]string, error) {
	j := judge{columns: table.Schema().Columns(), byID: map[int]iceberg.Column{}, listed: map[string]*statistics{}}
	for _, column := range j.columns {
		j.byID[column.ID] = column
		if i := slices.IndexFunc(c.Columns, func(want spec.ColumnContract) bool { return want.Name == column.Name }); i >= 0 {
			j.listed[column.Name] = newStatistics(column, c.Columns[i])
		}
	}
	if needsFiles(c) {
		for e, err := range files {
			if err != nil {
				return nil, err
			}
			j.totals.Add(&e.File)
			for _, s := range j.listed {
				s.add(e)
			}
		}
	}
	for _, column := range c.Columns {
		j.column(column)
	}
	if c.ExactColumns {
		j.extraColumns()
	}
	j.rows(c.MinRows)
	return j.breaches, nil
}

type judge struct {
	columns []iceberg.Column
	byID    map[int]iceberg.Column
	// listed holds the table's columns that the contract names.
	listed   map[string]*statistics
	totals   manifest.Totals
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

func (j *judge) unproven(what, path string) {
	j.breach("the statistics cannot prove that %s: %s has none for that column", what, path)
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
	if (isSet(want.Min) || isSet(want.Max)) && c.hasNaN {
		j.inFiles("the column %s holds NaN, which is within no limit", c.Name)
		return
	}
	j.limit(c.Column, c.min, "below the min")
	j.limit(c.Column, c.max, "above the max")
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
func (j *judge) notNull(c *statistics) {
	switch required, repeated := j.required(c.Column); {
	case required && repeated:
		// Parquet counts an empty list as a null element.
	case c.withoutNullCount != "" && !required:
		j.unproven(c.Name+" is never null", c.withoutNullCount)
	case c.nulls > 0:
		j.inFiles("the column %s must not be null, and has %s", c.Name, english.Plural(int(c.nulls), "null value", ""))
	}
}

func (j *judge) limit(c iceberg.Column, l limitCheck, beyond string) {
	switch {
	case l.err != nil:
		j.breach("the column %s cannot be compared with its limit: %v", c.Name, l.err)
	case l.failedIn == "":
	case l.bound == nil:
		j.unproven(fmt.Sprintf("%s is never %s, %s", c.Name, beyond, l.literal), l.failedIn)
	case c.Type == "string" || c.Type == "binary":
		// Writers cut long bounds short, so the value itself may be within the limit.
		j.inFiles("the statistics cannot prove that %s is never %s, %s: they bound it by %q",
			c.Name, beyond, l.literal, l.bound)
	default:
		j.inFiles("the column %s holds %v, which is %s, %s", c.Name, l.bound, beyond, l.literal)
	}
}

// extraColumns looks at the table's own columns, and into each struct of which the contract names a field.
func (j *judge) extraColumns() {
	covered, entered := map[int]bool{}, map[int]bool{}
	for _, listed := range j.listed {
		for c, found := listed.Column, true; found; c, found = j.byID[c.ParentID] {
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
		j.breach("the statistics cannot prove the minimum of %s after the table's deletes, until it is compacted",
			english.Plural(int(least), "row", ""))
	}
}
