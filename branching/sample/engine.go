package sample

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	icebergo "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/iceberg"
)

type object = map[string]any

// decode makes a part of a request, as the REST protocol writes it.
func decode[T any](from any) (part T, err error) {
	encoded, err := json.Marshal(from)
	if err != nil {
		return part, err
	}
	return part, json.Unmarshal(encoded, &part)
}

func (t table) schema() object {
	var fields []object
	for i, c := range t.columns {
		fields = append(fields, object{"id": i + 1, "name": c.name, "type": c.kind, "required": !c.optional})
		if c.doc != "" {
			fields[i]["doc"] = c.doc
		}
	}
	return object{"type": "struct", "schema-id": 0, "fields": fields}
}

func (t table) definition() (iceberg.TableDefinition, error) {
	definition := object{"schema": t.schema()}
	if t.comment != "" {
		definition["properties"] = object{"comment": t.comment}
	}
	if t.daily {
		definition["partition-spec"] = object{"spec-id": 0, "fields": []object{{"source-id": 1, "field-id": 1000, "name": "day", "transform": "day"}}}
	}
	return decode[iceberg.TableDefinition](definition)
}

// engine writes the files of a commit, as Spark or PyIceberg would.
type engine struct {
	files  *iceberg.Files
	random *rand.Rand
	rows   int64
}

// batch is the rows of one data file, all of one day.
type batch struct {
	table table
	day   time.Time
	rows  int
	// replaces removes the files of that day, or of all days in a table without partitions.
	replaces bool
}

func (e *engine) writeData(ctx context.Context, to *iceberg.Table, b batch) (icebergo.DataFile, error) {
	vectors := make([]vector, len(b.table.columns))
	counts, zeros, nans, lower, upper := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for i, c := range b.table.columns {
		v := vector{id: i + 1, column: c}
		for n := range int64(b.rows) {
			v.values = append(v.values, c.value(row{e.random, b.day, e.rows + n, n}))
		}
		vectors[i], counts[v.id], zeros[v.id] = v, int64(b.rows), 0
		lower[v.id], upper[v.id] = bound(slices.MinFunc(v.values, compareValues)), bound(slices.MaxFunc(v.values, compareValues))
		if c.kind == "double" {
			nans[v.id] = 0
		}
	}
	e.rows += int64(b.rows)

	folder, partition := to.Properties[iceberg.DataPathProperty], map[int]any{}
	spec, err := to.SpecByID(to.DefaultSpecID).Native()
	if err != nil {
		return nil, err
	}
	if b.table.daily {
		folder += "/day=" + b.day.Format(time.DateOnly)
		partition[spec.Field(0).FieldID] = daysSinceEpoch(b.day)
	}
	location, data := folder+"/"+uuid.NewString()+".parquet", encodeParquet(vectors)
	file, err := icebergo.NewDataFileBuilder(spec, icebergo.EntryContentData, location, icebergo.ParquetFile, partition, nil, nil, int64(b.rows), int64(len(data)))
	if err != nil {
		return nil, err
	}
	file.ValueCounts(counts).NullValueCounts(zeros).NaNValueCounts(nans).LowerBoundValues(lower).UpperBoundValues(upper)
	return file.Build(), e.files.Warehouse().Write(ctx, location, data)
}

func compareValues(a, b any) int {
	switch a := a.(type) {
	case int32:
		return cmp.Compare(a, b.(int32))
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Compare(a, b.(float64))
	}
	return cmp.Compare(a.(string), b.(string))
}

func bound(value any) []byte {
	if text, ok := value.(string); ok {
		return []byte(text)
	}
	return appendPlain(nil, value)
}

// snapshot is one that is being written. Its one manifest lists all of its files.
type snapshot struct {
	id, sequence  int64
	parent        *int64
	added         *iceberg.File
	kept, removed []*iceberg.File
}

// plan writes a batch, and returns the commit that adds it to the table.
func (e *engine) plan(ctx context.Context, to *iceberg.Table, b batch, now time.Time) (change catalog.TableChange, err error) {
	live, err := e.files.Diff(ctx, nil, to)
	if err != nil {
		return change, err
	}
	s := snapshot{id: e.random.Int64N(math.MaxInt64), sequence: to.LastSequenceNumber + 1, added: &iceberg.File{}}
	if s.added.DataFile, err = e.writeData(ctx, to, b); err != nil {
		return change, err
	}
	for _, f := range live.Added {
		if b.replaces && (!b.table.daily || f.Partition.String() == "day="+b.day.Format(time.DateOnly)) {
			s.removed = append(s.removed, f)
		} else {
			s.kept = append(s.kept, f)
		}
	}
	if current := to.Current(); current != nil {
		s.parent = &current.ID
	}
	list, err := e.writeManifests(ctx, to, s)
	if err != nil {
		return change, err
	}
	return decode[catalog.TableChange](object{"table": b.table.id, "updates": []object{
		{"action": "add-snapshot", "snapshot": object{
			"snapshot-id": s.id, "parent-snapshot-id": s.parent, "sequence-number": s.sequence, "timestamp-ms": now.UnixMilli(),
			"schema-id": to.CurrentSchemaID, "manifest-list": list, "summary": s.summary(),
		}},
		{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": s.id},
	}})
}

// writeManifests returns the location of the manifest list.
func (e *engine) writeManifests(ctx context.Context, to *iceberg.Table, s snapshot) (string, error) {
	schema, schemaErr := to.Schema().Native()
	spec, err := to.SpecByID(to.DefaultSpecID).Native()
	if err = cmp.Or(err, schemaErr); err != nil {
		return "", err
	}
	var manifest, list bytes.Buffer
	out, err := icebergo.NewManifestWriter(to.FormatVersion, &manifest, spec, schema, s.id)
	if err != nil {
		return "", err
	}
	entryOf := func(f *iceberg.File) icebergo.ManifestEntry {
		return icebergo.NewManifestEntry(icebergo.EntryStatusEXISTING, &f.SnapshotID, &f.Sequence, &f.Sequence, f.DataFile)
	}
	err = out.Add(icebergo.NewManifestEntry(icebergo.EntryStatusADDED, &s.id, nil, nil, s.added.DataFile))
	for _, f := range s.kept {
		err = cmp.Or(err, out.Existing(entryOf(f)))
	}
	for _, f := range s.removed {
		err = cmp.Or(err, out.Delete(entryOf(f)))
	}
	if err = cmp.Or(err, out.Close()); err != nil {
		return "", err
	}
	name := uuid.NewString()
	listed, err := out.ToManifestFile(to.MetadataFolder()+"/"+name+"-m0.avro", int64(manifest.Len()))
	if err != nil {
		return "", err
	}
	location, warehouse := fmt.Sprintf("%s/snap-%d-1-%s.avro", to.MetadataFolder(), s.id, name), e.files.Warehouse()
	if err := icebergo.WriteManifestList(to.FormatVersion, &list, s.id, s.parent, &s.sequence, 0, []icebergo.ManifestFile{listed}); err != nil {
		return "", err
	}
	return location, cmp.Or(warehouse.Write(ctx, listed.FilePath(), manifest.Bytes()), warehouse.Write(ctx, location, list.Bytes()))
}

func (s snapshot) summary() map[string]string {
	summary := map[string]string{"operation": iceberg.OperationAppend, "total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0"}
	put := func(files []*iceberg.File, rowsKey, filesKey, bytesKey string) {
		sum := iceberg.Sum(files)
		for key, n := range map[string]int64{rowsKey: sum.Rows, filesKey: sum.DataFiles, bytesKey: sum.Bytes} {
			summary[key] = strconv.FormatInt(n, 10)
		}
	}
	put([]*iceberg.File{s.added}, "added-records", "added-data-files", "added-files-size")
	put(append(slices.Clip(s.kept), s.added), "total-records", "total-data-files", "total-files-size")
	if len(s.removed) > 0 {
		summary["operation"] = iceberg.OperationOverwrite
		put(s.removed, "deleted-records", "deleted-data-files", "removed-files-size")
	}
	return summary
}
