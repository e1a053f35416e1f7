package scan

import (
	"math"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

type partitionField struct {
	// field is the partition value, by its position in the spec.
	field
	source    field
	transform value.Transform
}

// partitioning is a partition spec, with a scan's filter and its negation projected onto it.
type partitioning struct {
	fields           []partitionField
	filter, negation filter
}

func newPartitioning(spec *iceberg.PartitionSpec, types map[int]value.Type, rows, others filter) *partitioning {
	p := &partitioning{}
	for position, f := range spec.Fields {
		source, transform := field{f.SourceID, types[f.SourceID]}, value.TransformNamed(f.Transform)
		p.fields = append(p.fields, partitionField{field{position, transform.ResultType(source.Type)}, source, transform})
	}
	project := func(test predicate) filter {
		var projected filter = always
		for _, f := range p.fields {
			if f.source.id == test.field.id && f.transform.Takes(test.field.Type) {
				projected = and(projected, f.project(test))
			}
		}
		return projected
	}
	p.filter, p.negation = rows.rewrite(project), others.rewrite(project)
	return p
}

func (p *partitioning) isUnpartitioned() bool {
	return !slices.ContainsFunc(p.fields, func(f partitionField) bool { return f.transform.Name != "void" })
}

func (p *partitioning) mayMatchPartition(partition *manifest.Partition) bool {
	return p.filter.mayMatch(func(f field) span { return p.fields[f.id].widen(spanOfValue(partition.Values[f.id])) })
}

// mustMatchPartition reports whether the filter holds for every row in the partition. A null or a NaN can fail both a
// test and its negation, and clients differ on the sign of zero, so nulls and floats prove nothing.
func (p *partitioning) mustMatchPartition(partition *manifest.Partition) bool {
	return !p.negation.mayMatch(func(f field) span {
		if partition.Values[f.id] == nil || f.IsFloating() {
			return span{}
		}
		return p.fields[f.id].widen(spanOfValue(partition.Values[f.id]))
	})
}

func (p *partitioning) mayMatchManifest(m *manifest.Manifest) bool {
	summaries := m.Summaries
	return p.filter.mayMatch(func(f field) span {
		if len(summaries) != len(p.fields) {
			return span{}
		}
		return p.fields[f.id].widen(spanOfSummary(f.Type, summaries[f.id]))
	})
}

// mayList reports whether a manifest with these summaries can have a file in the partition.
func (p *partitioning) mayList(summaries []manifest.Summary, partition *manifest.Partition) bool {
	return len(summaries) != len(p.fields) || !slices.ContainsFunc(p.fields, func(f partitionField) bool {
		return f.transform.IsKnown() &&
			!spanOfSummary(f.Type, summaries[f.id]).mayShareWith(spanOfValue(partition.Values[f.id]))
	})
}

// widen allows for old writers, which put a time before 1970 in the period after its own.
func (f partitionField) widen(s span) span {
	exact := f.transform.Name == "day" && f.source.Family == "date"
	if n, ok := s.lower.(int64); ok && n <= 0 && f.transform.IsPeriod() && !exact {
		s.lower = n - 1
	}
	return s
}

// project returns a filter on the partition value that holds wherever the test holds for a row.
func (f partitionField) project(test predicate) filter {
	source := test.field.Type
	projected := predicate{op: test.op, field: field{f.id, f.transform.ResultType(source)}, values: test.values}
	switch {
	case f.transform.IsIdentity():
		projected.transform = test.transform
		return projected
	case f.transform == test.transform, test.op == opIsNull, test.op == opNotNull:
		return projected
	case !test.transform.IsIdentity(), test.op != opIn && !f.transform.KeepsOrder():
		return always
	}
	switch test.op {
	case opIn, opAtMost, opAtLeast:
	case opLess:
		projected.op, projected.values = opAtMost, []value.Value{neighbor(test.values[0], -1)}
	case opGreater:
		projected.op, projected.values = opAtLeast, []value.Value{neighbor(test.values[0], 1)}
	case opStartsWith, opNotStartsWith:
		if utf8.RuneCountInString(test.values[0].(string)) <= f.transform.Width {
			return projected
		}
		if test.op == opNotStartsWith {
			return always
		}
		projected.op = opIn
	default:
		return always
	}
	values := make([]value.Value, len(projected.values))
	for i, v := range projected.values {
		values[i] = f.transform.Apply(source, v)
		if values[i] == nil {
			return always
		}
	}
	slices.SortFunc(values, value.Compare)
	projected.values = values
	return projected
}

// neighbor returns the value one step away, or v itself where there is none.
func neighbor(v value.Value, step int64) value.Value {
	switch n := v.(type) {
	case int64:
		if n != math.MinInt64 && n != math.MaxInt64 {
			return n + step
		}
	case *big.Int:
		return new(big.Int).Add(n, big.NewInt(step))
	}
	return v
}
