package rows

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec/fault"
)

// storedAs returns a table whose one column has a Parquet type that no Arrow writer would choose.
func storedAs[T any](t *testing.T, kind string, node schema.Node, values []T, definitions, repetitions []int16) table {
	f := newFixture(t)
	var data bytes.Buffer
	fields := schema.FieldList{node}
	root := schema.MustGroup(schema.NewGroupNode("table", parquet.Repetitions.Required, fields, datafile.NoID))
	w := file.NewParquetWriter(&data, root)
	group, err := w.AppendRowGroupChecked()
	require.NoError(t, err)
	column, err := group.NextColumn()
	require.NoError(t, err)
	_, err = column.(interface {
		WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
	}).WriteBatch(values, definitions, repetitions)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	base, size := f.create("1 v "+kind), int64(data.Len())
	return base.add(&manifest.Entry{
		File: manifest.File{
			Path: f.put("parquet", data.Bytes()), Rows: int64(w.NumRows()), Bytes: size, Partition: base.partition(nil),
		},
		Format: "PARQUET", FileBytes: size,
	})
}

func storedValues[T parquet.ColumnTypes](t *testing.T, kind string, logical schema.LogicalType, values ...T) table {
	node := schema.MustPrimitive(schema.NewPrimitiveNodeLogical(
		"v", parquet.Repetitions.Required, logical, parquet.GetColumnType[T](), -1, 1))
	return storedAs(t, kind, node, values, nil, nil)
}

func int96(t *testing.T, text string) (stored parquet.Int96) {
	at, err := time.Parse(time.DateTime, text)
	require.NoError(t, err)
	midnight := at.Truncate(24 * time.Hour)
	binary.LittleEndian.PutUint64(stored[:], uint64(at.Sub(midnight)))
	binary.LittleEndian.PutUint32(stored[8:], uint32(2_440_588+midnight.Unix()/(24*60*60)))
	return stored
}

func TestInt96TimestampsOfEveryYear(t *testing.T) {
	times := []parquet.Int96{int96(t, "0001-01-01 00:00:00"), int96(t, "9999-12-31 23:59:59.999999")}
	for range 100 {
		times = append(times, int96(t, "1969-12-31 23:59:59.123456789"))
	}
	base := storedValues(t, "timestamp", nil, times...)
	require.Equal(t,
		[]string{`"0001-01-01T00:00:00.000000"`, `"9999-12-31T23:59:59.999999"`, `"1969-12-31T23:59:59.123456"`},
		base.rows("")[:3])
	require.Equal(t, []string{`- "9999-12-31T23:59:59.999999"`},
		base.f.diff(base, base.add(base.vector(base.manifests[0].entries[0], 1))))
	require.Equal(t, []string{`"1969-12-31T23:59:59.123456789"`}, storedValues(t, "timestamp_ns", nil, times[2]).rows(""))
}

func TestDecimalsInEveryPhysicalType(t *testing.T) {
	cents, want := schema.NewDecimalLogicalType(9, 2), []string{`"-1.29"`, `"2.55"`}
	require.Equal(t, want, storedValues[int32](t, "decimal(9,2)", cents, -129, 255).rows(""))
	require.Equal(t, want, storedValues[int64](t, "decimal(20,2)", cents, -129, 255).rows(""))
	require.Equal(t, want, storedValues(t, "decimal(9,2)", cents, parquet.ByteArray{0xff, 0x7f}, []byte{0, 0xff}).rows(""))
	storedValues[int32](t, "decimal(9,3)", cents, 1).requireRefused(fault.BadRequest, "which is of type decimal")
}

func TestUnsignedAndMissingLogicalTypes(t *testing.T) {
	unsigned := func(bits int8) schema.LogicalType { return schema.NewIntLogicalType(bits, false) }
	require.Equal(t, []string{"255"}, storedValues[int32](t, "int", unsigned(8), 255).rows(""))
	require.Equal(t, []string{"4294967295"}, storedValues[int32](t, "long", unsigned(32), -1).rows(""))
	require.Equal(t, []string{`"a"`}, storedValues(t, "string", nil, parquet.ByteArray("a")).rows(""))

	const text = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
	for _, misfit := range []table{
		storedValues[int64](t, "long", unsigned(64), -1),
		storedValues[int64](t, "timestamp", nil, 1),
		storedValues(t, "uuid", schema.StringLogicalType{}, parquet.ByteArray(text)),
		storedValues(t, "fixed[2]", nil, parquet.ByteArray("abc")),
	} {
		misfit.requireRefused(fault.BadRequest, "in the column v, which is of type")
	}
}

func TestListsOfTwoLevels(t *testing.T) {
	const kind = `{"type": "list", "element-id": 2, "element": "int", "element-required": true}`
	repeated := func(name string, id int32) schema.Node {
		return schema.NewInt32Node(name, parquet.Repetitions.Repeated, id)
	}
	list := schema.MustGroup(schema.NewGroupNodeLogical(
		"v", parquet.Repetitions.Optional, schema.FieldList{repeated("array", 2)}, schema.NewListLogicalType(), 1))
	require.Equal(t, []string{"[1,2]", "[]", "null", "[3]"},
		storedAs(t, kind, list, []int32{1, 2, 3}, []int16{2, 2, 1, 0, 2}, []int16{0, 1, 0, 0, 0}).rows(""))
	require.Equal(t, []string{"[1,2]", "[]"},
		storedAs(t, kind, repeated("v", 1), []int32{1, 2}, []int16{1, 1, 0}, []int16{0, 1, 0}).rows(""))
}
