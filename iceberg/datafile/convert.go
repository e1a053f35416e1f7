package datafile

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec/fault"
)

// convert copies some rows of a batch into arrays of the layout's first columns. Rows must not be empty.
func (l *Layout) convert(b *Batch, columns []*Field, rows []int) ([]arrow.Array, error) {
	arrays := make([]arrow.Array, len(columns))
	for i, f := range columns {
		var err error
		if arrays[i], err = l.convertColumn(b, f, i, rows); err != nil {
			return nil, err
		}
	}
	return arrays, nil
}

func (l *Layout) convertColumn(b *Batch, f *Field, column int, rows []int) (arrow.Array, error) {
	v, err := b.Vector(f)
	if err != nil {
		return nil, err
	}
	to := l.columns[column]
	if v.values != nil && len(v.Children) == 0 && arrow.TypeEqual(v.values.DataType(), to.Type) &&
		(to.Nullable || v.isNull == nil) {
		return take(v.values, rows)
	}
	builder := array.NewBuilder(memory.DefaultAllocator, to.Type)
	builder.Reserve(len(rows))
	appendRow := v.appender(builder, to)
	for _, row := range rows {
		if err := appendRow(row); err != nil {
			return nil, fault.BadRequest.Errorf("cannot write a row of %.400q: %w", b.file.Entry.Path, err)
		}
	}
	return builder.NewArray(), nil
}

// appender returns a function that appends one of the vector's values to a builder of a field.
func (v *Vector) appender(builder array.Builder, to arrow.Field) func(i int) error {
	// A nested field that the file lacks is all null, and has no members.
	var appendValue func(int) error
	if v.valueAt != nil {
		appendValue = v.valueAppender(builder, to.Type)
	}
	return func(i int) error {
		if !v.Null(i) {
			return appendValue(i)
		}
		if !to.Nullable {
			return fmt.Errorf("the column %.200q is required, and the row has no value in it", v.Path)
		}
		builder.AppendNull()
		return nil
	}
}

// valueAppender is appender for values that are not null.
func (v *Vector) valueAppender(builder array.Builder, to arrow.DataType) func(i int) error {
	var parts []func(int) error
	appendParts := func(i int) error {
		for _, appendPart := range parts {
			if err := appendPart(i); err != nil {
				return err
			}
		}
		return nil
	}
	switch builder := builder.(type) {
	case *array.StructBuilder:
		for i, f := range to.(*arrow.StructType).Fields() {
			at := slices.IndexFunc(v.members, func(m *Vector) bool { return m.Name == f.Name })
			parts = append(parts, v.members[at].appender(builder.FieldBuilder(i), f))
		}
		return func(i int) error {
			builder.Append(true)
			return appendParts(i)
		}
	case *array.MapBuilder:
		parts = append(parts, v.members[0].appender(builder.KeyBuilder(), to.(*arrow.MapType).KeyField()),
			v.members[1].appender(builder.ItemBuilder(), to.(*arrow.MapType).ItemField()))
	case *array.ListBuilder:
		parts = append(parts, v.members[0].appender(builder.ValueBuilder(), to.(*arrow.ListType).ElemField()))
	default:
		return func(i int) error { return appendPrimitive(builder, v.valueAt(i)) }
	}
	return func(i int) error {
		builder.(array.ListLikeBuilder).Append(true)
		for at, end := v.values.(array.ListLike).ValueOffsets(i); at < end; at++ {
			if err := appendParts(int(at)); err != nil {
				return err
			}
		}
		return nil
	}
}

func appendPrimitive(builder array.Builder, v value.Value) error {
	switch builder := builder.(type) {
	case *array.BooleanBuilder:
		builder.Append(v.(int64) != 0)
	case *array.Int32Builder:
		if n := v.(int64); n != int64(int32(n)) {
			return fmt.Errorf("%d is too large for an int", n)
		}
		builder.Append(int32(v.(int64)))
	case *array.Int64Builder:
		builder.Append(v.(int64))
	case *array.Float32Builder:
		builder.Append(float32(v.(float64)))
	case *array.Float64Builder:
		builder.Append(v.(float64))
	case *array.Date32Builder:
		builder.Append(arrow.Date32(v.(int64)))
	case *array.Time64Builder:
		builder.Append(arrow.Time64(v.(int64)))
	case *array.TimestampBuilder:
		builder.Append(arrow.Timestamp(v.(int64)))
	case *array.Decimal128Builder:
		builder.Append(decimal128.FromBigInt(v.(*big.Int)))
	case *array.StringBuilder:
		builder.Append(v.(string))
	case *array.BinaryBuilder:
		builder.AppendString(v.(string))
	case *array.FixedSizeBinaryBuilder:
		if len(v.(string)) != builder.Type().(*arrow.FixedSizeBinaryType).ByteWidth {
			return fmt.Errorf("a value of a fixed length has %d bytes, which is not that length", len(v.(string)))
		}
		builder.Append([]byte(v.(string)))
	case *extensions.UUIDBuilder:
		return appendPrimitive(builder.StorageBuilder(), v)
	default:
		return fmt.Errorf("a %T is no value of %s", v, builder.Type())
	}
	return nil
}
