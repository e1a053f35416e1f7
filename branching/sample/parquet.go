package sample

import (
	"encoding/binary"
	"fmt"
	"math"
)

// This is just enough Parquet for the sample: one row group of plain,
// uncompressed columns without nulls. Arrow's writer would be linked, with its
// compute kernels and codecs, into every server for the sake of a demo.

const parquetMagic = "PAR1"

// vector is one column of a file. Its values are all of the Go type that appendPlain takes for it.
type vector struct {
	id     int
	column column
	values []any
}

// parquetType is how a file stores an Iceberg type. Converted is -1 for none.
type parquetType struct{ physical, converted int32 }

func parquetTypeOf(icebergType string) parquetType {
	const int32Type, int64Type, doubleType, bytesType = 1, 2, 5, 6
	const none, utf8, date, timestampMicros = -1, 0, 6, 10
	return map[string]parquetType{
		"int": {int32Type, none}, "long": {int64Type, none}, "double": {doubleType, none},
		"string": {bytesType, utf8}, "date": {int32Type, date}, "timestamptz": {int64Type, timestampMicros},
	}[icebergType]
}

// appendPlain is the PLAIN encoding. Except for a string's length prefix, it is also Iceberg's encoding of a bound.
func appendPlain(to []byte, value any) []byte {
	switch v := value.(type) {
	case int32:
		return binary.LittleEndian.AppendUint32(to, uint32(v))
	case int64:
		return binary.LittleEndian.AppendUint64(to, uint64(v))
	case float64:
		return binary.LittleEndian.AppendUint64(to, math.Float64bits(v))
	case string:
		return append(binary.LittleEndian.AppendUint32(to, uint32(len(v))), v...)
	}
	panic(fmt.Sprintf("a column of the sample holds a %T", value))
}

// encodeParquet numbers the fields of its structures as parquet.thrift does.
func encodeParquet(vectors []vector) []byte {
	const dataPage, plain, runLength, uncompressed, required = int32(0), int32(0), int32(3), int32(0), int32(0)
	file, rows := []byte(parquetMagic), len(vectors[0].values)
	schema, chunks := []any{thrift{4: "table", 5: int32(len(vectors))}}, []any{}
	for _, v := range vectors {
		var page []byte
		for _, value := range v.values {
			page = appendPlain(page, value)
		}
		start, stored := int64(len(file)), parquetTypeOf(v.column.kind)
		header := thrift{
			1: dataPage, 2: int32(len(page)), 3: int32(len(page)),
			5: thrift{1: int32(rows), 2: plain, 3: runLength, 4: runLength},
		}
		file = append(appendThrift(file, header), page...)
		size := int64(len(file)) - start
		chunks = append(chunks, thrift{2: start, 3: thrift{
			1: stored.physical, 2: []any{plain}, 3: []any{v.column.name}, 4: uncompressed, 5: int64(rows), 6: size, 7: size,
			9: start,
		}})
		element := thrift{1: stored.physical, 3: required, 4: v.column.name, 6: stored.converted, 9: int32(v.id)}
		if stored.converted < 0 {
			element[6] = nil
		}
		schema = append(schema, element)
	}
	group := thrift{1: chunks, 2: int64(len(file) - len(parquetMagic)), 3: int64(rows)}
	footer := appendThrift(nil, thrift{
		1: int32(1), 2: schema, 3: int64(rows), 4: []any{group}, 6: "icefork version 1.0 (build demo)",
	})
	return append(binary.LittleEndian.AppendUint32(append(file, footer...), uint32(len(footer))), parquetMagic...)
}

// thrift is a structure, with each field at the index of its id. A list has 1 to 14 items.
type thrift [10]any

func thriftTypeOf(value any) byte {
	switch value.(type) {
	case int32:
		return 5
	case int64:
		return 6
	case string:
		return 8
	case []any:
		return 9
	}
	return 12
}

// appendThrift is the compact protocol.
func appendThrift(to []byte, value any) []byte {
	switch v := value.(type) {
	case int32:
		return binary.AppendVarint(to, int64(v))
	case int64:
		return binary.AppendVarint(to, v)
	case string:
		return append(binary.AppendUvarint(to, uint64(len(v))), v...)
	case []any:
		to = append(to, byte(len(v))<<4|thriftTypeOf(v[0]))
		for _, item := range v {
			to = appendThrift(to, item)
		}
		return to
	}
	last := 0
	for id, field := range value.(thrift) {
		if field != nil {
			to = append(to, byte(id-last)<<4|thriftTypeOf(field))
			to = appendThrift(to, field)
			last = id
		}
	}
	return append(to, 0)
}
