package rows

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
)

type object = map[string]any

// fixture writes real Parquet files, delete files and manifests.
type fixture struct {
	testing.TB
	files        *tableio.Files
	workLimit    int64
	rowsPerGroup int64
	count        int64
}

func newFixture(t testing.TB) *fixture {
	w, err := warehouse.Open(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return &fixture{TB: t, files: tableio.NewFiles(w), workLimit: math.MaxInt64, rowsPerGroup: 3}
}

func (f *fixture) reader() *Reader { return NewReader(f.files, f.workLimit) }

func localPath(location string) string { return strings.TrimPrefix(location, "file://") }

func (f *fixture) put(suffix string, data []byte) string {
	f.count++
	location := fmt.Sprintf("%s/%06d.%s", f.files.Warehouse().Root(), f.count, suffix)
	require.NoError(f, os.WriteFile(localPath(location), data, 0o600))
	return location
}

func convert[T any](t testing.TB, from any) (to T) {
	data, err := json.Marshal(from)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &to))
	return to
}

// schemaOf takes fields such as "1 id long", or "2 n int 5" with a default. A nested type is JSON.
func schemaOf(fields ...string) object {
	var list []object
	for _, text := range fields {
		parts := strings.SplitN(text, " ", 3)
		field := object{"id": json.RawMessage(parts[0]), "name": parts[1], "required": false}
		if strings.HasPrefix(parts[2], "{") {
			field["type"] = json.RawMessage(parts[2])
		} else if name, initial, found := strings.Cut(parts[2], " "); found {
			field["type"], field["initial-default"] = name, json.RawMessage(initial)
		} else {
			field["type"] = name
		}
		list = append(list, field)
	}
	return object{"type": "struct", "fields": list}
}

// table is one version of a table. It is immutable, so a test can branch from it.
type table struct {
	f         *fixture
	meta      *iceberg.Table
	manifests []listed
}

type listed struct {
	*manifest.Manifest
	entries []*manifest.Entry
}

func (f *fixture) create(fields ...string) table {
	meta, err := iceberg.NewTable(convert[iceberg.TableDefinition](f, object{
		"schema": schemaOf(fields...), "location": f.files.Warehouse().Root(), "properties": object{"format-version": "3"},
	}), uuid.NewString(), time.Now())
	require.NoError(f, err)
	return table{f: f, meta: meta}
}

func (t table) update(updates ...object) table {
	var err error
	t.meta, err = sim.NewEngine().Apply(t.meta, sim.Updates(updates...))
	require.NoError(t.f, err)
	return t
}

func (t table) withSchema(schema object) table {
	return t.update(object{"action": "add-schema", "schema": schema},
		object{"action": "set-current-schema", "schema-id": -1})
}

func (t table) evolve(fields ...string) table { return t.withSchema(schemaOf(fields...)) }

func (t table) set(property, text string) table {
	return t.update(object{"action": "set-properties", "updates": object{property: text}})
}

// partitionBy makes spec 1 the identity of a column. Spec 0 stays unpartitioned.
func (t table) partitionBy(id int, name string) table {
	field := object{"source-id": id, "field-id": 1000, "name": name, "transform": "identity"}
	return t.update(object{"action": "add-spec", "spec": object{"spec-id": 1, "fields": []object{field}}},
		object{"action": "set-default-spec", "spec-id": -1})
}

func (t table) partition(values []value.Value) *manifest.Partition {
	return t.meta.ManifestSpec(len(values)).Partition(values...)
}

func arrowFields(fields []iceberg.Field, withIDs bool) (converted []arrow.Field) {
	for _, f := range fields {
		field := arrow.Field{Name: f.OwnName, Nullable: !f.Required, Type: arrowType(f, arrowFields(f.Fields, withIDs))}
		if withIDs {
			field.Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{strconv.Itoa(f.ID)})
		}
		converted = append(converted, field)
	}
	return converted
}

func arrowType(f iceberg.Field, nested []arrow.Field) arrow.DataType {
	switch t := value.TypeNamed(f.Type); t.Family {
	case "struct":
		return arrow.StructOf(nested...)
	case "list":
		return arrow.ListOfField(nested[0])
	case "map":
		return arrow.MapOfFields(nested[0], nested[1])
	case "decimal":
		return &arrow.Decimal128Type{Precision: int32(t.Size), Scale: int32(t.Scale)}
	case "fixed":
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Size}
	}
	return map[string]arrow.DataType{
		"boolean": arrow.FixedWidthTypes.Boolean, "int": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
		"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64, "date": arrow.FixedWidthTypes.Date32,
		"time": arrow.FixedWidthTypes.Time64us, "timestamp": &arrow.TimestampType{Unit: arrow.Microsecond},
		"timestamptz": arrow.FixedWidthTypes.Timestamp_us, "timestamp_ns": &arrow.TimestampType{Unit: arrow.Nanosecond},
		"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "uuid": extensions.NewUUIDType(),
	}[f.Type]
}

// parquet writes a file from rows in Arrow's JSON form.
func (f *fixture) parquet(fields []arrow.Field, rows string) *manifest.Entry {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	require.NoError(f, err)
	return f.writeRecord(record)
}

func (f *fixture) writeRecord(record arrow.RecordBatch, options ...parquet.WriterProperty) *manifest.Entry {
	var data bytes.Buffer
	properties := parquet.NewWriterProperties(append(options, parquet.WithMaxRowGroupLength(f.rowsPerGroup))...)
	w, err := pqarrow.NewFileWriter(record.Schema(), &data, properties, pqarrow.DefaultWriterProps())
	require.NoError(f, err)
	require.NoError(f, w.Write(record))
	require.NoError(f, w.Close())
	size := int64(data.Len())
	return &manifest.Entry{
		File:   manifest.File{Path: f.put("parquet", data.Bytes()), Rows: record.NumRows(), Bytes: size},
		Format: "PARQUET", FileBytes: size,
	}
}

func (t table) data(rows string, partition ...value.Value) *manifest.Entry {
	return t.dataWith(arrowFields(t.meta.Schema().Fields(), true), rows, partition...)
}

func (t table) dataWith(fields []arrow.Field, rows string, partition ...value.Value) *manifest.Entry {
	e := t.f.parquet(fields, rows)
	e.Partition = t.partition(partition)
	return e
}

func (t table) positionDeletes(of *manifest.Entry, positions ...uint64) *manifest.Entry {
	var rows []object
	for _, position := range positions {
		rows = append(rows, object{"file_path": of.Path, "pos": position})
	}
	schema := convert[*iceberg.Schema](t.f, schemaOf("2147483546 file_path string", "2147483545 pos long"))
	e := t.f.parquet(arrowFields(schema.Fields(), true), string(convert[json.RawMessage](t.f, rows)))
	e.Content, e.Partition = manifest.PositionDeletes, of.Partition
	return e
}

func (t table) vector(of *manifest.Entry, positions ...uint64) *manifest.Entry {
	bitmap, err := roaring64.BitmapOf(positions...).ToBytes()
	require.NoError(t.f, err)
	body := append([]byte{0xd1, 0xd3, 0x39, 0x64}, bitmap...)
	blob := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	blob = binary.BigEndian.AppendUint32(blob, crc32.ChecksumIEEE(body))
	return &manifest.Entry{
		File: manifest.File{
			Path: t.f.put("puffin", append([]byte("PFA1"), blob...)), Content: manifest.PositionDeletes,
			Partition: of.Partition, Rows: int64(len(positions)), Bytes: int64(len(blob)), VectorOffset: new(int64(4)),
			ReferencedFile: of.Path,
		},
		Format: "PUFFIN", FileBytes: int64(4 + len(blob)),
	}
}

func (t table) equalityDeletes(id int, rows string, partition ...value.Value) *manifest.Entry {
	e := t.data(rows, partition...)
	e.Content, e.EqualityIDs = manifest.EqualityDeletes, []int{id}
	return e
}

func (t table) add(files ...*manifest.Entry) table { return t.replace(nil, files...) }

// replace commits a snapshot. It keeps the manifests that list no removed file.
func (t table) replace(removed []*manifest.Entry, added ...*manifest.Entry) table {
	t.f.count++
	id, sequence := t.f.count, t.meta.LastSequenceNumber+1
	write := func(entries []*manifest.Entry) listed {
		m := &manifest.Manifest{Sequence: sequence, SnapshotID: id, Content: min(1, int(entries[0].Content))}
		data, err := manifest.Write(t.meta.ManifestLayout(entries[0].Partition.Spec.ID), m, entries)
		require.NoError(t.f, err)
		m.Path = t.f.put("avro", data)
		return listed{m, entries}
	}
	var manifests []listed
	for _, m := range t.manifests {
		kept := slices.DeleteFunc(slices.Clone(m.entries), func(e *manifest.Entry) bool {
			return slices.ContainsFunc(removed, func(r *manifest.Entry) bool { return r.ID() == e.ID() })
		})
		if len(kept) == len(m.entries) {
			manifests = append(manifests, m)
		} else if len(kept) > 0 {
			manifests = append(manifests, write(kept))
		}
	}
	groups := map[[2]int][]*manifest.Entry{}
	for _, file := range added {
		e := *file
		e.Status, e.SnapshotID, e.Sequence, e.FileSequence = manifest.Existing, id, sequence, &sequence
		group := [2]int{e.Partition.Spec.ID, min(1, int(e.Content))}
		groups[group] = append(groups[group], &e)
	}
	for _, group := range [][2]int{{0, 0}, {0, 1}, {1, 0}, {1, 1}} {
		if entries := groups[group]; entries != nil {
			manifests = append(manifests, write(entries))
		}
	}
	var list []*manifest.Manifest
	for _, m := range manifests {
		list = append(list, m.Manifest)
	}
	data, err := manifest.WriteList(manifest.ListHeader{FormatVersion: 3, SnapshotID: id, Sequence: sequence}, list)
	require.NoError(t.f, err)
	t.manifests = manifests
	return t.update(object{"action": "add-snapshot", "snapshot": object{
		"snapshot-id": id, "sequence-number": sequence, "timestamp-ms": time.Now().UnixMilli(), "first-row-id": 0,
		"added-rows": 0, "manifest-list": t.f.put("avro", data), "summary": object{"operation": "overwrite"},
	}}, object{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id})
}

func entries(files ...*manifest.Entry) []*manifest.Entry { return files }

// line spells a row as its values in JSON, in the order of the columns.
func line(columns []spec.RowColumn, record spec.Row) string {
	var values []string
	for _, column := range columns {
		values = append(values, string(record[column.Name]))
	}
	return strings.Join(values, " ")
}

// compare returns a line for each change, such as "+ 1 2", "- 1 2" or "1 2 -> 1 3".
func (f *fixture) compare(query Query) ([]string, *Summary, error) {
	ctx, done := f.files.Scope(f.Context())
	defer done()
	r := f.reader()
	d, err := r.Delta(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	summary, err := r.Summarize(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	records, err := r.ValuesAt(ctx, d.Locate(slices.Concat(d.Left, d.Came)))
	if err != nil {
		return nil, nil, err
	}
	left, came := records[:len(d.Left)], records[len(d.Left):]
	var lines []string
	for _, c := range summary.Changes {
		switch {
		case c.Before == NoRow:
			lines = append(lines, "+ "+line(d.Columns, came[c.After]))
		case c.After == NoRow:
			lines = append(lines, "- "+line(d.Columns, left[c.Before]))
		default:
			lines = append(lines, line(d.Columns, left[c.Before])+" -> "+line(d.Columns, came[c.After]))
		}
	}
	return lines, summary, nil
}

func (f *fixture) diff(from, to table, key ...string) []string {
	f.Helper()
	lines, _, err := f.compare(Query{From: from.meta, To: to.meta, Key: key})
	require.NoError(f, err)
	return lines
}

func (t table) tryPreview(filter string, limit int) (lines []string, err error) {
	preview, err := t.f.reader().Preview(t.f.Context(), t.meta, filter, limit)
	for _, record := range preview.Rows {
		lines = append(lines, line(preview.Columns, record))
	}
	return lines, err
}

func (t table) rows(filter string) []string {
	t.f.Helper()
	lines, err := t.tryPreview(filter, 1000)
	require.NoError(t.f, err)
	return lines
}

func (f *fixture) remove(files ...*manifest.Entry) {
	for _, file := range files {
		require.NoError(f, os.Remove(localPath(file.Path)))
	}
}
