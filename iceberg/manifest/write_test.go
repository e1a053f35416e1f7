package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro/ocf"
	"pgregory.net/rapid"

	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec/proptest"
)

func dataEntry(p *Partition) *Entry {
	return &Entry{
		File: File{Path: "a.parquet", Partition: p, Rows: 3, Bytes: 9}, Status: Added, Format: "PARQUET", FileBytes: 9,
	}
}

// write returns a manifest with a file for each value of its one partition field.
func write(t *testing.T, f PartitionField, values ...value.Value) (*Manifest, []byte) {
	t.Helper()
	spec, m := specOf(f), &Manifest{Path: "m.avro"}
	var entries []*Entry
	for _, v := range values {
		entries = append(entries, dataEntry(spec.Partition(v)))
	}
	data, err := Write(Layout{FormatVersion: 2, Spec: spec}, m, entries)
	require.NoError(t, err)
	return m, data
}

func TestPartitionFieldsHaveJavasAvroTypes(t *testing.T) {
	for sourceType, want := range map[string]string{
		"decimal(10, 0)": `{"logicalType":"decimal","name":"decimal_1000","precision":10,"scale":0,"size":5,"type":"fixed"}`,
		"decimal(38, 9)": `{"logicalType":"decimal","name":"decimal_1000","precision":38,"scale":9,"size":16,"type":"fixed"}`,
		"decimal(2, 2)":  `{"logicalType":"decimal","name":"decimal_1000","precision":2,"scale":2,"size":1,"type":"fixed"}`,
		"uuid":           `{"logicalType":"uuid","name":"uuid_1000","size":16,"type":"fixed"}`,
		"fixed[3]":       `"bytes"`,
		"timestamptz":    `{"adjust-to-utc":true,"logicalType":"timestamp-micros","type":"long"}`,
		"timestamp_ns":   `{"adjust-to-utc":false,"logicalType":"timestamp-nanos","type":"long"}`,
	} {
		_, data := write(t, field("p", "identity", sourceType), nil)
		reader, err := ocf.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		require.Contains(t, string(reader.Metadata()["avro.schema"]), `"name":"p","type":["null",`+want+`]`)
	}
}

func TestPartitionNamesBecomeDistinctAvroNames(t *testing.T) {
	var fields []PartitionField
	for _, name := range []string{"address.city", "Order Date", "1st", "año", "a-b", "a_x2Db"} {
		fields = append(fields, field(name, "identity", "int"))
	}
	var names []any
	for _, f := range partitionRecord(specOf(fields...))["fields"].([]object) {
		names = append(names, f["name"])
	}
	require.Equal(t, []any{"address_x2Ecity", "Order_x20Date", "_1st", "a_xF1o", "a_x2Db", "a_x2Db_"}, names)
}

func TestSummaries(t *testing.T) {
	double := value.TypeNamed("double").ToBytes
	low, high := uuidValue("10000000-0000-0000-0000-000000000000"), uuidValue("20000000-0000-0000-0000-000000000000")
	for name, c := range map[string]struct {
		sourceType string
		values     []value.Value
		want       []Summary
	}{
		"the empty string is a bound": {"string", []value.Value{""}, []Summary{{false, new(false), []byte{}, []byte{}}}},
		"only null":                   {"int", []value.Value{nil}, []Summary{{true, new(false), nil, nil}}},
		"NaN and both zeros": {
			"double", []value.Value{0.0, math.NaN(), math.Copysign(0, -1)},
			[]Summary{{false, new(true), double(math.Copysign(0, -1)), double(0.0)}},
		},
		"decimals have a sign": {
			"decimal(9, 2)", []value.Value{big.NewInt(128), big.NewInt(-1)},
			[]Summary{{false, new(false), []byte{0xFF}, []byte{0, 128}}},
		},
		"UUIDs in one order": {
			"uuid", []value.Value{high, low}, []Summary{{false, new(false), []byte(low), []byte(high)}},
		},
		"UUIDs that Java orders its way": {"uuid", []value.Value{low, uuidValue(someUUID)}, nil},
	} {
		m, _ := write(t, field("p", "identity", c.sourceType), c.values...)
		require.Equal(t, c.want, m.Summaries, name)
	}
}

func TestWhatDoesNotReadBackIsRefused(t *testing.T) {
	unpartitioned := specOf()
	vector := dataEntry(unpartitioned.Partition())
	vector.Content, vector.VectorOffset = PositionDeletes, new(int64(4))
	_, err := Write(Layout{FormatVersion: 2, Spec: unpartitioned}, &Manifest{Content: 1}, []*Entry{vector})
	require.ErrorContains(t, err, "does not read back")

	floats := specOf(field("p", "identity", "float"))
	_, err = Write(Layout{FormatVersion: 2, Spec: floats}, &Manifest{}, []*Entry{dataEntry(floats.Partition(0.1))})
	require.ErrorContains(t, err, "does not read back")

	_, err = WriteList(ListHeader{FormatVersion: 1}, []*Manifest{{Path: "deletes.avro", Content: 1}})
	require.ErrorContains(t, err, "does not read back")
}

func bytesOfLength(least, most int) *rapid.Generator[value.Value] {
	return rapid.Map(rapid.SliceOfN(rapid.Byte(), least, most), func(b []byte) value.Value { return string(b) })
}

func asValues[T any](g *rapid.Generator[T]) *rapid.Generator[value.Value] {
	return rapid.Map(g, func(v T) value.Value { return v })
}

func valuesByType() map[string]*rapid.Generator[value.Value] {
	ints, longs := asValues(rapid.Int64Range(math.MinInt32, math.MaxInt32)), asValues(rapid.Int64())
	decimals := func(most int64) *rapid.Generator[value.Value] {
		return asValues(rapid.Map(rapid.Int64Range(-most, most), big.NewInt))
	}
	return map[string]*rapid.Generator[value.Value]{
		"boolean": rapid.Map(rapid.Bool(), value.Bool), "int": ints, "date": ints, "long": longs,
		"time": asValues(rapid.Int64Range(0, 86_399_999_999)), "timestamp": longs, "timestamptz": longs,
		"timestamp_ns": longs, "timestamptz_ns": longs, "double": asValues(rapid.Float64()),
		"float":         rapid.Map(rapid.Float32(), func(f float32) value.Value { return float64(f) }),
		"decimal(2, 0)": decimals(99), "decimal(10, 0)": decimals(9_999_999_999), "decimal(38, 10)": decimals(math.MaxInt64),
		"string": asValues(rapid.String()), "binary": bytesOfLength(0, 40), "fixed[3]": bytesOfLength(3, 3),
		"uuid": bytesOfLength(16, 16),
	}
}

// Write compares what it reads back, so this needs only to succeed, and to satisfy the library's strict reader.
func TestEveryPartitionIsWritten(t *testing.T) {
	values := valuesByType()
	types := slices.Sorted(maps.Keys(values))
	proptest.Check(t, func(t *rapid.T) {
		var fields []PartitionField
		var tuple []value.Value
		for i, name := range rapid.SliceOfNDistinct(rapid.StringN(1, 5, -1), 0, 6, rapid.ID).Draw(t, "names") {
			sourceType := rapid.SampledFrom(types).Draw(t, "type")
			transform := rapid.SampledFrom([]string{"identity", "bucket[7]", "truncate[1]", "year", "day", "hour"}).
				Draw(t, "transform")
			f := field(name, transform, sourceType)
			if !f.Transform.Takes(f.Source) {
				f.Transform = value.Transform{}
			}
			v := rapid.OneOf(values[sourceType], rapid.Just[value.Value](nil)).Draw(t, fmt.Sprint("value ", i))
			fields, tuple = append(fields, f), append(tuple, f.Transform.Apply(f.Source, v))
		}
		spec, m, version := specOf(fields...), &Manifest{Path: "m.avro"}, rapid.IntRange(1, 3).Draw(t, "version")
		data, err := Write(Layout{FormatVersion: version, Spec: spec}, m, []*Entry{dataEntry(spec.Partition(tuple...))})
		require.NoError(t, err)
		list, err := WriteList(ListHeader{FormatVersion: version}, []*Manifest{m})
		require.NoError(t, err)
		for _, file := range [][]byte{data, list} {
			reader, err := ocf.NewReader(bytes.NewReader(file))
			require.NoError(t, err)
			require.NoError(t, reader.Decode(new(any)))
		}
	})
}
