package scan

import (
	"math"
	"math/big"
	"slices"
	"unicode/utf8"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/iceberg"
)

type partitionField struct {
	// field is the partition value, by its position in the spec.
	field
	source    field
	transform transform
}

// partitioning is a partition spec, with a scan's filter projected onto it.
type partitioning struct {
	fields []partitionField
	filter filter
}

func newPartitioning(spec *iceberg.PartitionSpec, types map[int]valueType, rows filter) *partitioning {
	p := &partitioning{}
	for position, f := range spec.Fields {
		source, transform := field{f.SourceID, types[f.SourceID]}, transformNamed(f.Transform)
		p.fields = append(p.fields, partitionField{field{position, transform.resultType(source.valueType)}, source, transform})
	}
	p.filter = rows.rewrite(func(test predicate) filter {
		var projected filter = always
		for _, f := range p.fields {
			if f.source.id == test.field.id && f.transform.takes(test.field.valueType) {
				projected = and(projected, f.project(test))
			}
		}
		return projected
	})
	return p
}

func (p *partitioning) isUnpartitioned() bool {
	return !slices.ContainsFunc(p.fields, func(f partitionField) bool { return f.transform.name != "void" })
}

func (p *partitioning) mayMatchPartition(partition *iceberg.Partition) bool {
	return p.filter.mayMatch(func(f field) span { return p.fields[f.id].widen(spanOfValue(f.valueType, partition.Value(f.id))) })
}

func (p *partitioning) mayMatchManifest(m icebergo.ManifestFile) bool {
	summaries := m.Partitions()
	return p.filter.mayMatch(func(f field) span {
		if len(summaries) != len(p.fields) {
			return span{}
		}
		return p.fields[f.id].widen(spanOfSummary(f.valueType, summaries[f.id]))
	})
}

// mayList reports whether a manifest with these summaries can have a file in the partition.
func (p *partitioning) mayList(summaries []icebergo.FieldSummary, partition *iceberg.Partition) bool {
	return len(summaries) != len(p.fields) || !slices.ContainsFunc(p.fields, func(f partitionField) bool {
		return f.transform.isKnown() && !spanOfSummary(f.valueType, summaries[f.id]).mayShareWith(spanOfValue(f.valueType, partition.Value(f.id)))
	})
}

// widen allows for old writers, which put a time before 1970 in the period after its own.
func (f partitionField) widen(s span) span {
	exact := f.transform.name == "day" && f.source.family == "date"
	if n, ok := s.lower.(int64); ok && n <= 0 && f.transform.isPeriod() && !exact {
		s.lower = n - 1
	}
	return s
}

// project returns a filter on the partition value that holds wherever the test holds for a row.
func (f partitionField) project(test predicate) filter {
	source := test.field.valueType
	projected := predicate{op: test.op, field: field{f.id, f.transform.resultType(source)}, values: test.values}
	switch {
	case f.transform.isIdentity():
		projected.transform = test.transform
		return projected
	case f.transform == test.transform, test.op == opIsNull, test.op == opNotNull:
		return projected
	case !test.transform.isIdentity(), test.op != opIn && !f.transform.keepsOrder():
		return always
	}
	switch test.op {
	case opIn, opAtMost, opAtLeast:
	case opLess:
		projected.op, projected.values = opAtMost, []value{neighbor(test.values[0], -1)}
	case opGreater:
		projected.op, projected.values = opAtLeast, []value{neighbor(test.values[0], 1)}
	case opStartsWith, opNotStartsWith:
		if utf8.RuneCountInString(test.values[0].(string)) <= f.transform.width {
			return projected
		}
		if test.op == opNotStartsWith {
			return always
		}
		projected.op = opIn
	default:
		return always
	}
	values := make([]value, len(projected.values))
	for i, v := range projected.values {
		if values[i] = f.transform.apply(source, v); values[i] == nil {
			return always
		}
	}
	slices.SortFunc(values, compare)
	projected.values = values
	return projected
}

// neighbor returns the value one step away, or v itself where there is none.
func neighbor(v value, step int64) value {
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
