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

// CheckContract lists a table's violations of its contract. It reads the table's live files only if the contract needs
// them. The caller checks append-only, which needs the previous version.
func CheckContract(c spec.Contract, table *iceberg.Table, files iter.Seq2[*manifest.Entry, error]) ([]string, error) {
	k := checker{columns: table.Schema().Columns(), byID: map[int]iceberg.Column{}, listed: map[string]*statistics{}}
	for _, column := range k.columns {
		k.byID[column.ID] = column
		if i := slices.IndexFunc(c.Columns, func(want spec.ColumnContract) bool { return want.Name == column.Name }); i >= 0 {
			k.listed[column.Name] = newStatistics(column, c.Columns[i])
		}
	}
	if needsFiles(c) {
		for e, err := range files {
			if err != nil {
				return nil, err
			}
			k.totals.Add(&e.File)
			for _, s := range k.listed {
				s.add(e)
			}
		}
	}
	for _, column := range c.Columns {
		k.checkColumn(column)
	}
	if c.ExactColumns {
		k.checkExtraColumns()
	}
	k.checkRows(c.MinRows)
	return k.violations, nil
}

type checker struct {
	columns []iceberg.Column
	byID    map[int]iceberg.Column
	// listed holds the table's columns that the contract names.
	listed     map[string]*statistics
	totals     manifest.Totals
	violations []string
}

func (k *checker) report(format string, args ...any) {
	k.violations = append(k.violations, fmt.Sprintf(format, args...))
}

// reportInFiles reports a violation that the statistics show in a data file. Deletes may hide the violating rows.
func (k *checker) reportInFiles(format string, args ...any) {
	if k.totals.DeleteFiles > 0 {
		format += "; the statistics cannot prove that those rows were deleted, until the table is compacted"
	}
	k.report(format, args...)
}

func (k *checker) reportUnproven(what, path string) {
	k.report("the statistics cannot prove that %s: %s has none for that column", what, path)
}

func (k *checker) checkColumn(want spec.ColumnContract) {
	c, found := k.listed[want.Name]
	if !found {
		k.report("the column %s is missing", want.Name)
		return
	}
	if typeName, _ := iceberg.NormalType(want.Type); want.Type != "" && typeName != c.Type {
		k.report("the column %s is of type %s, not %s", c.Name, c.Type, typeName)
		return
	}
	if want.NotNull {
		k.checkNotNull(c)
	}
	// Nulls are within any limit, and NaN within none.
	if (isSet(want.Min) || isSet(want.Max)) && c.hasNaN {
		k.reportInFiles("the column %s holds NaN, which is within no limit", c.Name)
		return
	}
	k.checkLimit(c.Column, c.min, "below the min")
	k.checkLimit(c.Column, c.max, "above the max")
}

// required reports whether the schema rules nulls out: in the row, or if the column is repeated, in its list or map.
func (k *checker) required(c iceberg.Column) (required, repeated bool) {
	parent, nested := k.byID[c.ParentID]
	if !nested || parent.Type != "struct" {
		return c.Required, nested
	}
	required, repeated = k.required(parent)
	return required && c.Required, repeated
}

// checkNotNull trusts the schema only where a file has no null count, since a column that holds nulls can be made
// required.
func (k *checker) checkNotNull(c *statistics) {
	required, repeated := k.required(c.Column)
	switch {
	case required && repeated:
		// Parquet counts an empty list as a null element.
	case c.withoutNullCount != "" && !required:
		k.reportUnproven(c.Name+" is never null", c.withoutNullCount)
	case c.nulls > 0:
		k.reportInFiles("the column %s must not be null, and has %s", c.Name, english.Plural(int(c.nulls), "null value", ""))
	}
}

func (k *checker) checkLimit(c iceberg.Column, l limitCheck, beyond string) {
	switch {
	case l.err != nil:
		k.report("the column %s cannot be compared with its limit: %v", c.Name, l.err)
	case l.failedIn == "":
	case l.bound == nil:
		k.reportUnproven(fmt.Sprintf("%s is never %s, %s", c.Name, beyond, l.literal), l.failedIn)
	case c.Type == "string" || c.Type == "binary":
		// Writers truncate long bounds, so the value itself may be within the limit.
		k.reportInFiles("the statistics cannot prove that %s is never %s, %s: they bound it by %q",
			c.Name, beyond, l.literal, l.bound)
	default:
		k.reportInFiles("the column %s holds %v, which is %s, %s", c.Name, l.bound, beyond, l.literal)
	}
}

// checkExtraColumns checks the table's top-level columns, and each struct of which the contract names a field.
func (k *checker) checkExtraColumns() {
	covered, entered := map[int]bool{}, map[int]bool{}
	for _, listed := range k.listed {
		for c, found := listed.Column, true; found; c, found = k.byID[c.ParentID] {
			covered[c.ID], entered[c.ParentID] = true, true
		}
	}
	for _, c := range k.columns {
		parent, nested := k.byID[c.ParentID]
		if !covered[c.ID] && (!nested || entered[parent.ID] && parent.Type == "struct") {
			k.report("the column %s is not in the contract, which asks for exact columns", c.Name)
		}
	}
}

func (k *checker) checkRows(least int64) {
	t := k.totals
	switch {
	case least == 0:
	case t.Rows < least:
		count := english.Plural(int(t.Rows), "row", "")
		if t.DeleteFiles > 0 {
			count = "at most " + count
		}
		k.report("the table has %s, fewer than the minimum of %d", count, least)
	case t.EqualityDeletes > 0 || t.Rows-t.PositionDeletes < least:
		k.report("the statistics cannot prove the minimum of %s after the table's deletes, until it is compacted",
			english.Plural(int(least), "row", ""))
	}
}
