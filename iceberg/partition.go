package iceberg

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	icebergo "github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// Unpartitioned is the name of the one partition of a spec without fields.
const Unpartitioned = "(unpartitioned)"

// Partition is one partition of one spec.
type Partition struct {
	// Key is equal for equal partitions, whatever promotions of type lie between.
	Key    string
	SpecID int

	fields []PartitionField
	values []any
}

// partitionOf returns the partition with these values by field id, reusing one that is in known.
func partitionOf(spec *PartitionSpec, byField map[int]any, known map[string]*Partition) *Partition {
	p := &Partition{SpecID: spec.ID, fields: spec.Fields, values: make([]any, len(spec.Fields))}
	key := strconv.AppendInt(nil, int64(spec.ID), 10)
	for i, field := range spec.Fields {
		p.values[i] = byField[field.FieldID]
		key = strconv.AppendQuote(append(key, '/'), valueKey(p.values[i]))
	}
	if same := known[string(key)]; same != nil {
		return same
	}
	p.Key = string(key)
	known[p.Key] = p
	return p
}

func asInteger(value any) (int64, bool) {
	switch v := value.(type) {
	case int:
		return int64(v), true
	case int32:
		return int64(v), true
	case int64:
		return v, true
	case icebergo.Date:
		return int64(v), true
	case icebergo.Time:
		return int64(v), true
	case icebergo.Timestamp:
		return int64(v), true
	case icebergo.TimestampNano:
		return int64(v), true
	}
	return 0, false
}

// valueKey spells a value alike however a writer encoded it. Only null is empty.
func valueKey(value any) string {
	if n, ok := asInteger(value); ok {
		return "=" + strconv.FormatInt(n, 10)
	}
	switch v := value.(type) {
	case nil:
		return ""
	case float32:
		return valueKey(float64(v))
	case []byte:
		return "=" + string(v)
	case [16]byte:
		return "=" + string(v[:])
	case uuid.UUID:
		return "=" + string(v[:])
	}
	return fmt.Sprint("=", value)
}

// String returns the partition as people write it: month=3/origin=JFK.
func (p *Partition) String() string {
	escape := strings.NewReplacer("%", "%25", "/", "%2F")
	var parts []string
	for i, field := range p.fields {
		if field.Transform != "void" {
			value := escape.Replace(humanValue(field.Transform, p.values[i]))
			if value == "null" && p.values[i] != nil {
				// A resolution names a partition by this text, and must not reach null's with it.
				value = "%6Eull"
			}
			parts = append(parts, escape.Replace(field.Name)+"="+value)
		}
	}
	if len(parts) == 0 {
		return Unpartitioned
	}
	return strings.Join(parts, "/")
}

func humanValue(transform string, value any) string {
	if n, ok := asInteger(value); ok {
		if start, layout := periodStart(transform, n); layout != "" {
			return start.Format(layout)
		}
	}
	return icebergo.IdentityTransform{}.ToHumanStr(value)
}

// periodStart returns when the nth period since 1970 begins, and the layout
// that names the period. The layout is empty for a transform that is not one of time.
func periodStart(transform string, n int64) (start time.Time, layout string) {
	switch transform {
	case "year":
		return time.Date(1970+int(n), 1, 1, 0, 0, 0, 0, time.UTC), "2006"
	case "month":
		return time.Date(1970, time.Month(1+n), 1, 0, 0, 0, 0, time.UTC), "2006-01"
	case "day":
		return time.Unix(n*24*3600, 0).UTC(), "2006-01-02"
	case "hour":
		return time.Unix(n*3600, 0).UTC(), "2006-01-02-15"
	}
	return start, ""
}

// Apart reports whether no row can belong to both partitions. When it cannot tell, they are not.
func (p *Partition) Apart(other *Partition) bool {
	if p.SpecID == other.SpecID {
		return p.Key != other.Key
	}
	for i, a := range p.fields {
		for j, b := range other.fields {
			if a.SourceID == b.SourceID && valuesApart(a.Transform, p.values[i], b.Transform, other.values[j]) {
				return true
			}
		}
	}
	return false
}

// valuesApart reports whether no value of a column can give x under transform a and y under b.
func valuesApart(a string, x any, b string, y any) bool {
	switch {
	case a == "void" || b == "void":
		return false
	case a == b:
		return valueKey(x) != valueKey(y)
	case a == "identity":
		transformed, known := transformValue(b, x)
		return known && valueKey(transformed) != valueKey(y)
	case b == "identity":
		return valuesApart(b, y, a, x)
	}
	// Old writers put dates before 1970 in the wrong period, so those prove nothing.
	m, isM := asInteger(x)
	n, isN := asInteger(y)
	aStart, aLayout := periodStart(a, m)
	bStart, bLayout := periodStart(b, n)
	if !isM || !isN || m <= 0 || n <= 0 || aLayout == "" || bLayout == "" {
		return false
	}
	coarser := min(aLayout, bLayout)
	return aStart.Format(coarser) != bStart.Format(coarser)
}

// transformValue applies a transform to a column's value, for the types where that is certain.
func transformValue(name string, value any) (result any, known bool) {
	var literal icebergo.Literal
	var columnType icebergo.Type
	switch v := value.(type) {
	case string:
		literal, columnType = icebergo.StringLiteral(v), icebergo.PrimitiveTypes.String
	case icebergo.Date:
		literal, columnType = icebergo.DateLiteral(v), icebergo.PrimitiveTypes.Date
	case icebergo.Timestamp:
		literal, columnType = icebergo.TimestampLiteral(v), icebergo.PrimitiveTypes.Timestamp
	case int32, int64:
		n, _ := asInteger(v)
		literal, columnType = icebergo.Int64Literal(n), icebergo.PrimitiveTypes.Int64
	}
	transform, err := icebergo.ParseTransform(name)
	if n, _ := asInteger(value); literal == nil || n < 0 || err != nil || !transform.CanTransform(columnType) {
		return nil, false
	}
	applied := transform.Apply(icebergo.Optional[icebergo.Literal]{Val: literal, Valid: true})
	if !applied.Valid {
		return nil, false
	}
	return applied.Val.Any(), true
}
