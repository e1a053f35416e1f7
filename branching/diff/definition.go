package diff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec"
)

// CompareDefinitions lists how two versions of a table differ, apart from their rows, snapshots and properties.
func CompareDefinitions(before, after *iceberg.Table) (columns []spec.ColumnChange, others []spec.DefinitionChange) {
	for _, column := range conflict.CompareColumns(before, after) {
		columns = append(columns, column.ColumnChange)
	}
	compare := func(part string, describe func(*iceberg.Table) string) {
		if from, to := describe(before), describe(after); from != to {
			others = append(others, spec.DefinitionChange{Part: part, From: from, To: to})
		}
	}
	compare(spec.PartKey, func(t *iceberg.Table) string { return strings.Join(t.Schema().IdentifierNames(), ", ") })
	if columns == nil && others == nil && !before.Schema().Equal(after.Schema()) {
		others = append(others, spec.DefinitionChange{Part: spec.PartColumnDetails})
	}
	compare(spec.PartPartitioning, (*iceberg.Table).DescribePartitioning)
	compare(spec.PartSortOrder, (*iceberg.Table).DescribeSortOrder)
	compare(spec.PartFormatVersion, func(t *iceberg.Table) string { return strconv.Itoa(t.FormatVersion) })
	compare(spec.PartLocation, func(t *iceberg.Table) string { return t.Location })

	refs := slices.AppendSeq(slices.Collect(maps.Keys(before.Refs)), maps.Keys(after.Refs))
	slices.Sort(refs)
	for _, name := range slices.Compact(refs) {
		compare(spec.PartTableRef, func(t *iceberg.Table) string {
			if r, found := t.Refs[name]; found && name != iceberg.CurrentRef {
				return fmt.Sprintf("%s %s at %d", r.Type, name, r.SnapshotID)
			}
			return ""
		})
	}
	return columns, others
}
