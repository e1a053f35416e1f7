package icebergtest

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// The files have a few rows each, so anything that saves space only costs time.
var plainParquet = parquetfile.WithWriterProps(parquet.NewWriterProperties(
	parquet.WithDictionaryDefault(false), parquet.WithStats(false), parquet.WithCreatedBy("icebergtest")))

func encodeParquet(columns []column) ([]byte, error) {
	var fields schema.FieldList
	for _, c := range columns {
		fields = append(fields, c.node())
	}
	var data bytes.Buffer
	root := schema.MustGroup(schema.NewGroupNode("table", parquet.Repetitions.Required, fields, -1))
	out := parquetfile.NewParquetWriter(&data, root, plainParquet)
	group := must(out.AppendRowGroupChecked())
	for _, c := range columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return nil, err
		}
		switch chunk := chunk.(type) {
		case *parquetfile.Int32ColumnChunkWriter:
			err = writeChunk(chunk.WriteBatch, c.values, func(v any) int32 { return int32(v.(int64)) })
		case *parquetfile.Int64ColumnChunkWriter:
			err = writeChunk(chunk.WriteBatch, c.values, func(v any) int64 { return v.(int64) })
		case *parquetfile.ByteArrayColumnChunkWriter:
			err = writeChunk(chunk.WriteBatch, c.values, func(v any) parquet.ByteArray { return []byte(v.(string)) })
		}
		if err != nil {
			return nil, err
		}
	}
	err := cmp.Or(group.Close(), out.Close())
	return data.Bytes(), err
}

func (c column) node() schema.Node {
	repetition := parquet.Repetitions.Optional
	if c.Required {
		repetition = parquet.Repetitions.Required
	}
	switch c.Type {
	case "int":
		return schema.NewInt32Node(c.Name, repetition, int32(c.ID))
	case "long":
		return schema.NewInt64Node(c.Name, repetition, int32(c.ID))
	}
	return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(
		c.Name, repetition, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, int32(c.ID)))
}

func writeChunk[T any](write func([]T, []int16, []int16) (int64, error), values []any, convert func(any) T) error {
	present, levels := make([]T, 0, len(values)), make([]int16, len(values))
	for i, v := range values {
		if v != nil {
			present, levels[i] = append(present, convert(v)), 1
		}
	}
	_, err := write(present, levels, nil)
	return err
}

// decodeParquet returns the top-level columns of integers and strings, and the number of rows.
func decodeParquet(data []byte) (columns []column, rows int64, err error) {
	in, err := parquetfile.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		return nil, 0, err
	}
	for i, stored := range in.MetaData().Schema.Columns() {
		var c column
		c.ID, c.Name, c.Type = int(stored.SchemaNode().FieldID()), stored.Name(), typeNames[stored.PhysicalType()]
		if c.ID < 0 {
			return nil, 0, fmt.Errorf("column %s has no field id", c.Name)
		}
		if c.Type == "" || len(stored.ColumnPath()) > 1 {
			continue
		}
		for group := range in.NumRowGroups() {
			values, err := decodeChunk(in.RowGroup(group), i)
			if err != nil {
				return nil, 0, err
			}
			c.values = append(c.values, values...)
		}
		columns = append(columns, c)
	}
	return columns, in.NumRows(), nil
}

var typeNames = map[parquet.Type]string{
	parquet.Types.Int32: "int", parquet.Types.Int64: "long", parquet.Types.ByteArray: "string",
}

func decodeChunk(group *parquetfile.RowGroupReader, index int) ([]any, error) {
	chunk, err := group.Column(index)
	if err != nil {
		return nil, err
	}
	defer chunk.Close()
	rows, defined := group.NumRows(), chunk.Descriptor().MaxDefinitionLevel()
	switch chunk := chunk.(type) {
	case *parquetfile.Int32ColumnChunkReader:
		return readChunk(chunk.ReadBatch, rows, defined, func(v int32) any { return int64(v) })
	case *parquetfile.Int64ColumnChunkReader:
		return readChunk(chunk.ReadBatch, rows, defined, func(v int64) any { return v })
	}
	read := chunk.(*parquetfile.ByteArrayColumnChunkReader).ReadBatch
	return readChunk(read, rows, defined, func(v parquet.ByteArray) any { return string(v) })
}

func readChunk[T any](
	read func(int64, []T, []int16, []int16) (int64, int, error), rows int64, defined int16, convert func(T) any,
) ([]any, error) {
	present, levels, values := make([]T, rows), make([]int16, rows), make([]any, rows)
	if total, _, err := read(rows, present, levels, nil); err != nil || total != rows {
		return nil, cmp.Or(err, fmt.Errorf("a column has %d values for %d rows", total, rows))
	}
	for i, level := range levels {
		if level == defined {
			values[i], present = convert(present[0]), present[1:]
		}
	}
	return values, nil
}
