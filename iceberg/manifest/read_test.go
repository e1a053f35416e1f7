package manifest

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/icefork/icefork/iceberg/value"
)

// foreignFile is an Avro file with no Iceberg keys in its header, as Impala and BigQuery write.
func foreignFile(t testing.TB, schema object, codec ocf.Codec, records ...any) []byte {
	t.Helper()
	text, err := json.Marshal(schema)
	require.NoError(t, err)
	compiled, err := avro.Parse(string(text), avro.WithLaxNames(nil))
	require.NoError(t, err)
	var data bytes.Buffer
	w, err := ocf.NewWriter(&data, compiled, ocf.WithCodec(codec), ocf.WithBlockCount(1))
	require.NoError(t, err)
	for _, record := range records {
		require.NoError(t, w.Encode(record))
	}
	require.NoError(t, w.Close())
	return data.Bytes()
}

type row = map[string]any

func leastSchema(partition ...object) object {
	return record("e", required(0, "status", "int"), required(2, "data_file", record("f",
		required(100, "file_path", "string"), required(101, "file_format", "string"),
		required(102, "partition", record("p", append([]object{}, partition...)...)),
		required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"),
	)))
}

func leastRow(path string, partition row) row {
	return row{"status": 1, "data_file": row{
		"file_path": path, "file_format": "Parquet", "partition": partition, "record_count": 3, "file_size_in_bytes": 9,
	}}
}

func readAll(data []byte, m *Manifest, spec *Spec) (entries []*Entry, err error) {
	for e, err := range Read(data, m, spec, Everything) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func TestAPartitionValueIsTheSameInEveryEncoding(t *testing.T) {
	fixed := func(size int) object { return object{"type": "fixed", "name": "x", "size": size} }
	logical := func(kind, name string) object { return object{"type": kind, "logicalType": name} }
	id := uuidValue(someUUID)
	for _, c := range []struct {
		transform, sourceType string
		avroType, stored      any
		want                  value.Value
	}{
		{"identity", "uuid", fixed(16).with("logicalType", "uuid"), []byte(id), id},
		{"identity", "uuid", fixed(16), []byte(id), id},
		{"identity", "uuid", "bytes", []byte(id), id},
		{"identity", "uuid", logical("string", "uuid"), someUUID, id},
		{"identity", "decimal(10, 0)", fixed(5), []byte{0xFF, 0xFF, 0xFF, 0xFF, 0xFE}, big.NewInt(-2)},
		{
			"identity", "decimal(10, 2)", logical("bytes", "decimal").with("precision", 10).with("scale", 2),
			big.NewRat(-2, 100), big.NewInt(-2),
		},
		{"identity", "long", "int", 7, int64(7)},
		{"identity", "double", "float", float32(0.5), 0.5},
		{"day", "timestamp", "int", 7, int64(7)},
		{"day", "timestamp", logical("int", "date"), 7, int64(7)},
		{"identity", "timestamp", logical("long", "timestamp-millis"), 7, int64(7000)},
		{"identity", "string", []any{"string", "null"}, nil, nil},
		{"zorder", "int", "int", 7, int64(7)},
		{"identity", "", "string", "of a dropped column", "of a dropped column"},
	} {
		spec := specOf(field("año", c.transform, c.sourceType))
		for _, stored := range []object{
			required(1000, "año", c.avroType), required(1000, "other name", c.avroType), {"name": "a_xF1o", "type": c.avroType},
		} {
			data := foreignFile(t, leastSchema(stored), nil, leastRow("a", row{stored["name"].(string): c.stored}))
			entries, err := readAll(data, &Manifest{}, spec)
			require.NoError(t, err, c)
			require.Equal(t, spec.Partition(c.want).Key, entries[0].Partition.Key, c)
		}
	}
}

func TestPartitionFieldsAreFoundByID(t *testing.T) {
	decimal := object{
		"type": "fixed", "name": "decimal_2_0", "size": 1, "logicalType": "decimal", "precision": 2, "scale": 0,
	}
	schema := leastSchema(required(1001, "a", decimal), required(1000, "b", "decimal_2_0"))
	spec := specOf(field("a", "identity", "decimal(2, 0)"), field("b", "identity", "decimal(2, 0)"),
		field("c", "identity", "int"))

	entries, err := readAll(foreignFile(t, schema, nil, leastRow("a", row{"a": big.NewRat(1, 1), "b": big.NewRat(2, 1)})),
		&Manifest{}, spec)

	require.NoError(t, err)
	require.Equal(t, "a=2/b=1/c=null", entries[0].Partition.String())
}

func TestAValueOfAnotherTypeIsRefused(t *testing.T) {
	data := foreignFile(t, leastSchema(required(1000, "p", "string")), nil, leastRow("a", row{"p": "7"}))
	_, err := readAll(data, &Manifest{}, specOf(field("p", "identity", "int")))
	require.ErrorContains(t, err, `"p" is of type int, but holds 7`)
}

func TestAnyFieldMayBeNullableRenamedMovedOrUnknown(t *testing.T) {
	pair := record("kv", optional(119, "key", "int"), optional(120, "value", "long"))
	schema := record("e",
		optional(2, "file", record("f",
			optional(104, "size", "long"), optional(103, "rows", "int"), optional(111, "distinct_counts", list(1, "long")),
			optional(102, "partition", record("p", []object{}...)), optional(100, "path", "string"),
			optional(134, "content", "int"),
			optional(109, "value_counts", list(1, []any{"null", pair})), optional(135, "equality_ids", list(136, "long")),
		)),
		optional(0, "status", "int"),
	)
	data := foreignFile(t, schema, nil, row{"status": 1, "file": row{
		"size": 9, "rows": 3, "path": "a", "content": 2, "distinct_counts": []int{1},
		"value_counts": []any{row{"key": 5, "value": 3}}, "equality_ids": []int{5},
	}})

	entries, err := readAll(data, &Manifest{Content: 1, Sequence: 4, SnapshotID: -8}, specOf())

	require.NoError(t, err)
	e := entries[0]
	require.Equal(t, []any{"a", int64(3), int64(9), EqualityDeletes, []int{5}, int64(3), int64(4), int64(-8)},
		[]any{e.Path, e.Rows, e.Bytes, e.Content, e.EqualityIDs, e.Column(5).Values, e.Sequence, e.SnapshotID})

	listSchema := record("m",
		optional(504, "added_data_files_count", "int"), optional(501, "manifest_length", "long"),
		optional(500, "manifest_path", "string"), optional(502, "partition_spec_id", "int"),
	)
	manifests, err := ReadList(foreignFile(t, listSchema, nil, row{
		"manifest_path": "m", "partition_spec_id": 2, "added_data_files_count": 1,
	}))
	require.NoError(t, err)
	require.Equal(t, []*Manifest{{Path: "m", SpecID: 2, AddedFiles: new(int64(1))}}, manifests)
}

func TestAListWithAnUnknownContentIsRefused(t *testing.T) {
	m := &Manifest{Path: "m", Content: 2}
	m.ResetCounts()
	data, err := encode(listSchema(2), nil, []*Manifest{m})
	require.NoError(t, err)
	_, err = ReadList(data)
	require.ErrorContains(t, err, "unknown content 2")
}

func TestEveryCodecIsRead(t *testing.T) {
	for _, codec := range []ocf.Codec{
		nil, ocf.DeflateCodec(flate.BestSpeed), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil),
	} {
		entries, err := readAll(foreignFile(t, leastSchema(), codec, leastRow("a", row{}), leastRow("b", row{})), &Manifest{},
			specOf())
		require.NoError(t, err)
		require.Equal(t, []string{"b", "PARQUET"}, []string{entries[1].Path, entries[1].Format})
	}
}

func TestRowIDsAreInheritedByLiveDataFiles(t *testing.T) {
	removed := leastRow("b", row{})
	removed["status"] = 2
	data := foreignFile(t, leastSchema(), nil, leastRow("a", row{}), removed, leastRow("c", row{}))

	entries, err := readAll(data, &Manifest{FirstRowID: new(int64(100))}, specOf())

	require.NoError(t, err)
	require.Equal(t, []*int64{new(int64(100)), nil, new(int64(103))}, []*int64{
		entries[0].FirstRowID, entries[1].FirstRowID, entries[2].FirstRowID,
	})
}

func TestACutManifestIsToldFromAWrongList(t *testing.T) {
	whole := foreignFile(t, leastSchema(), nil, leastRow("a", row{}), leastRow("b", row{}))
	cut := whole[:len(foreignFile(t, leastSchema(), nil, leastRow("a", row{})))]
	listed := func(length int, files int64) *Manifest {
		return &Manifest{Length: int64(length), AddedFiles: &files, ExistingFiles: new(int64)}
	}
	for name, c := range map[string]struct {
		data []byte
		m    *Manifest
		want string
	}{
		"a wrong length":     {whole, listed(0, 2), ""},
		"wrong counts":       {whole, listed(len(whole), 7), ""},
		"cut between blocks": {cut, listed(len(whole), 2), "fewer files"},
		"cut, and uncounted": {cut, &Manifest{Length: int64(len(whole))}, "its list says"},
		"cut within a block": {whole[:len(whole)-1], listed(0, 0), "cut short"},
		"not Avro":           {[]byte("AGS1"), listed(4, 1), "encrypted"},
		"not a manifest": {
			foreignFile(t, record("r", required(0, "status", "int")), nil), listed(0, 0), "no field file_path",
		},
	} {
		_, err := readAll(c.data, c.m, specOf())
		if c.want == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, c.want, name)
		}
	}
}

func TestWhatAFileInflatesToIsBounded(t *testing.T) {
	codec := func() ocf.Codec { return ocf.MustZstdCodec(nil, nil) }
	oneBlock := foreignFile(t, leastSchema(), codec(), leastRow(strings.Repeat("a", 1<<20), row{}))
	block := oneBlock[len(foreignFile(t, leastSchema(), codec())):]
	for want, data := range map[string][]byte{
		"it inflates to more than 256 MiB": append(oneBlock, bytes.Repeat(block, 700)...),
		"a block cannot be inflated": foreignFile(t, leastSchema(), codec(),
			leastRow(strings.Repeat("a", MaxBlockBytes), row{})),
		"an entry is malformed, or larger": foreignFile(t, leastSchema(), codec(),
			leastRow(strings.Repeat("a", maxRecordBytes), row{})),
	} {
		var err error
		for _, err = range Read(data, &Manifest{}, nil, Paths) {
			continue
		}
		require.ErrorContains(t, err, want)
	}
}

func TestASchemaWhoseReferencesMultiplyIsRefused(t *testing.T) {
	fields := []object{required(0, "f0", record("r0", required(1, "a", "int")))}
	for i := 1; i < 40; i++ {
		inner := fmt.Sprint("r", i-1)
		fields = append(fields,
			required(9, fmt.Sprint("f", i), record(fmt.Sprint("r", i), required(1, "a", inner), required(2, "b", inner))))
	}
	text, err := json.Marshal(record("e", fields...))
	require.NoError(t, err)
	_, err = decoderFor(decoderKey{schema: string(text), projection: Paths})
	require.ErrorContains(t, err, "too large")
}

func FuzzRead(f *testing.F) {
	f.Add(foreignFile(f, leastSchema(required(1000, "p", "int")), nil, leastRow("a", row{"p": 1})))
	spec := specOf(field("p", "identity", "int"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := readAll(data, &Manifest{}, spec)
		for _, e := range entries {
			require.NotEmpty(t, e.Path)
			require.NotEmpty(t, e.Partition.String())
		}
		list, _ := ReadList(data)
		for _, m := range list {
			require.NotEmpty(t, m.Path)
		}
	})
}
