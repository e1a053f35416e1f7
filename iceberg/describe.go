package iceberg

import (
	"fmt"
	"strings"
)

// DescribePartitioning spells out the default partition spec, as in "day(ordered_at), region". It is "" for none.
func (t *Table) DescribePartitioning() string {
	var terms []string
	for _, f := range t.SpecByID(t.DefaultSpecID).Fields {
		if f.Transform != "void" {
			terms = append(terms, t.describeTerm(f.Transform, f.SourceID))
		}
	}
	return strings.Join(terms, ", ")
}

// DescribeSortOrder spells out the default sort order, as in "id asc nulls-first". It is "" for none.
func (t *Table) DescribeSortOrder() string {
	var terms []string
	for _, order := range t.SortOrders {
		if order.ID != t.DefaultSortOrderID {
			continue
		}
		for _, f := range order.fields {
			terms = append(terms, t.describeTerm(f.transform, f.sourceID)+" "+f.direction+" "+f.nullOrder)
		}
	}
	return strings.Join(terms, ", ")
}

func (t *Table) describeTerm(transform string, sourceID int) string {
	column := fmt.Sprint("column ", sourceID)
	for _, c := range t.Schema().Columns() {
		if c.ID == sourceID {
			column = c.Name
		}
	}
	if transform == "identity" {
		return column
	}
	return transform + "(" + column + ")"
}
