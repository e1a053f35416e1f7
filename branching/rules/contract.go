package rules

import (
	"fmt"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
)

// Demands is what a contract asks of the rows of one version of a table.
type Demands struct {
	Values     []ValueRule
	Unique     []Key
	References []Reference
}

// JudgesRows reports whether a contract asks anything of single rows.
func JudgesRows(c spec.Contract) bool {
	return len(c.Unique) > 0 || slices.ContainsFunc(c.Columns, func(c spec.ColumnContract) bool {
		return c.NotNull || isSet(c.Min) || isSet(c.Max) || len(c.AcceptedValues) > 0 || c.References != nil
	})
}

// CheckSchema lists the ways in which a table's schema breaks its contract, and returns what is left for the rows to
// prove. The caller also checks min-rows and append-only.
func CheckSchema(c spec.Contract, table *iceberg.Table) (Demands, []string) {
	k := newChecker(table)
	for _, column := range c.Columns {
		k.checkColumn(column)
	}
	for _, names := range c.Unique {
		k.checkUnique(names)
	}
	if c.ExactColumns {
		k.checkExtraColumns(c.Columns)
	}
	return k.demands, k.violations
}

// ReadsAlike reports whether the named columns are the same in two versions of a table, so that a row which both have
// holds the same values in them.
func ReadsAlike(before, after *iceberg.Table, names ...string) bool {
	old, current := newChecker(before), newChecker(after)
	return before.UUID == after.UUID &&
		before.Properties[iceberg.NameMappingProperty] == after.Properties[iceberg.NameMappingProperty] &&
		!slices.ContainsFunc(names, func(name string) bool {
			a, b := old.byName[name], current.byName[name]
			return a.ID != b.ID || a.Type != b.Type
		})
}

// ColumnsOf lists the columns that a contract names.
func ColumnsOf(c spec.Contract) []string {
	names := slices.Concat(c.Unique...)
	for _, column := range c.Columns {
		names = append(names, column.Name)
	}
	return names
}

// TooFewRows describes a table that breaks min-rows.
func TooFewRows(count, least int64) string {
	return fmt.Sprintf("the table has %s, fewer than the minimum of %d", countRows(count), least)
}

type checker struct {
	columns    []iceberg.Column
	byID       map[int]iceberg.Column
	byName     map[string]iceberg.Column
	demands    Demands
	violations []string
}

func newChecker(table *iceberg.Table) *checker {
	k := &checker{columns: table.Schema().Columns(), byID: map[int]iceberg.Column{}, byName: map[string]iceberg.Column{}}
	for _, column := range k.columns {
		k.byID[column.ID], k.byName[column.Name] = column, column
	}
	return k
}

func (k *checker) report(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(k.violations, message) {
		k.violations = append(k.violations, message)
	}
}

func (k *checker) checkColumn(want spec.ColumnContract) {
	c, found := k.byName[want.Name]
	if !found {
		k.report("the column %s is missing", want.Name)
		return
	}
	if typeName, _ := iceberg.NormalType(want.Type); want.Type != "" && typeName != c.Type {
		k.report("the column %s is of type %s, not %s", c.Name, c.Type, typeName)
		return
	}
	if want.NotNull {
		required, repeated := k.required(c)
		k.demands.Values = append(k.demands.Values, notNull(c, required, repeated))
	}
	if isSet(want.Min) || isSet(want.Max) {
		rule, err := withinLimits(c, want)
		k.demand(rule, err, c, "its limit")
	}
	if len(want.AcceptedValues) > 0 {
		rule, err := accepted(c, want.AcceptedValues)
		k.demand(rule, err, c, "its accepted values")
	}
	if want.References != nil && k.checkKeyColumn(c.Name) {
		k.demands.References = append(k.demands.References, Reference{c, *want.References})
	}
}

func (k *checker) demand(rule ValueRule, err error, c iceberg.Column, comparedWith string) {
	if err != nil {
		k.report("the column %s cannot be compared with %s: %v", c.Name, comparedWith, err)
		return
	}
	k.demands.Values = append(k.demands.Values, rule)
}

func (k *checker) checkUnique(names []string) {
	var key Key
	for _, name := range names {
		if k.checkKeyColumn(name) {
			key = append(key, k.byName[name])
		}
	}
	if len(key) == len(names) {
		k.demands.Unique = append(k.demands.Unique, key)
	}
}

// checkKeyColumn reports whether rows can be told apart by a column.
func (k *checker) checkKeyColumn(name string) bool {
	c, found := k.byName[name]
	if !found {
		k.report("the column %s is missing", name)
		return false
	}
	if _, repeated := k.required(c); repeated || !value.TypeNamed(c.Type).IsOrdered() {
		k.report("the column %s cannot be a key: that takes a primitive column outside any list or map", name)
		return false
	}
	return true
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

// checkExtraColumns checks the table's top-level columns, and each struct of which the contract names a field.
func (k *checker) checkExtraColumns(listed []spec.ColumnContract) {
	covered, entered := map[int]bool{}, map[int]bool{}
	for _, column := range listed {
		for c, found := k.byName[column.Name]; found; c, found = k.byID[c.ParentID] {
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
