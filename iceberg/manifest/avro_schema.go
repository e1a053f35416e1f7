package manifest

import "fmt"

// object is a part of an Avro schema, as JSON.
type object map[string]any

func (o object) with(key string, v any) object {
	o[key] = v
	return o
}

func record(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": fields}
}

func required(id int, name string, kind any) object {
	return object{"field-id": id, "name": name, "type": kind}
}

func optional(id int, name string, kind any) object {
	return required(id, name, []any{"null", kind}).with("default", nil)
}

func list(elementID int, kind any) object {
	return object{"type": "array", "element-id": elementID, "items": kind}
}

// byColumn is a map from column id. Avro's own maps have strings for keys.
func byColumn(keyID int, kind string) object {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required(keyID, "key", "int"), required(keyID+1, "value", kind))
	return object{"type": "array", "logicalType": "map", "items": pair}
}

// recordBuilder leaves out the fields that a format version lacks.
type recordBuilder struct {
	version int
	fields  []object
}

func (b *recordBuilder) add(fields ...object) { b.fields = append(b.fields, fields...) }

func (b *recordBuilder) since(version int, fields ...object) {
	if b.version >= version {
		b.add(fields...)
	}
}

func (b *recordBuilder) until(version int, fields ...object) {
	if b.version <= version {
		b.add(fields...)
	}
}

// listSchema returns the schema of a manifest list.
func listSchema(version int) object {
	count := required
	if version == 1 {
		count = optional
	}
	partitions := optional(507, "partitions", list(508, record("r508",
		required(509, "contains_null", "boolean"),
		optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"),
		optional(511, "upper_bound", "bytes"),
	)))
	b := recordBuilder{version: version}
	b.add(
		required(500, "manifest_path", "string"),
		required(501, "manifest_length", "long"),
		required(502, "partition_spec_id", "int"),
	)
	b.since(2,
		required(517, "content", "int"),
		required(515, "sequence_number", "long"),
		required(516, "min_sequence_number", "long"),
	)
	b.add(
		required(503, "added_snapshot_id", "long"),
		count(504, "added_files_count", "int"),
		count(505, "existing_files_count", "int"),
		count(506, "deleted_files_count", "int"),
	)
	b.until(1, partitions)
	b.add(
		count(512, "added_rows_count", "long"),
		count(513, "existing_rows_count", "long"),
		count(514, "deleted_rows_count", "long"),
	)
	b.since(2, partitions)
	b.add(optional(519, "key_metadata", "bytes"))
	b.since(3, optional(520, "first_row_id", "long"))
	return record("manifest_file", b.fields...)
}

const partitionFieldID = 102

// entrySchema returns the schema of a manifest.
func entrySchema(version int, partition object) object {
	file := recordBuilder{version: version}
	file.since(2, required(134, "content", "int"))
	file.add(
		required(100, "file_path", "string"),
		required(101, "file_format", "string"),
		required(partitionFieldID, "partition", partition),
		required(103, "record_count", "long"),
		required(104, "file_size_in_bytes", "long"),
	)
	file.until(1, required(105, "block_size_in_bytes", "long"))
	file.add(metricsFields()...)
	file.add(optional(131, "key_metadata", "bytes"), optional(132, "split_offsets", list(133, "long")))
	file.since(2, optional(135, "equality_ids", list(136, "int")))
	file.add(optional(140, "sort_order_id", "int"))
	file.since(3, optional(142, "first_row_id", "long"))
	file.since(2, optional(143, "referenced_data_file", "string"))
	file.since(3, optional(144, "content_offset", "long"), optional(145, "content_size_in_bytes", "long"))

	entry := recordBuilder{version: version}
	entry.add(required(0, "status", "int"), optional(1, "snapshot_id", "long"))
	entry.since(2, optional(3, "sequence_number", "long"), optional(4, "file_sequence_number", "long"))
	entry.add(required(2, "data_file", record("r2", file.fields...)))
	return record("manifest_entry", entry.fields...)
}

func metricsFields() []object {
	return []object{
		optional(108, "column_sizes", byColumn(117, "long")),
		optional(109, "value_counts", byColumn(119, "long")),
		optional(110, "null_value_counts", byColumn(121, "long")),
		optional(137, "nan_value_counts", byColumn(138, "long")),
		optional(125, "lower_bounds", byColumn(126, "bytes")),
		optional(128, "upper_bounds", byColumn(129, "bytes")),
	}
}

// entryRecord is an entry as Avro stores it.
type entryRecord struct {
	Status       int        `avro:"status"`
	SnapshotID   *int64     `avro:"snapshot_id"`
	Sequence     *int64     `avro:"sequence_number"`
	FileSequence *int64     `avro:"file_sequence_number"`
	File         fileRecord `avro:"data_file"`
}

type fileRecord struct {
	Content   int            `avro:"content"`
	Path      string         `avro:"file_path"`
	Format    string         `avro:"file_format"`
	Partition map[string]any `avro:"partition"`
	Rows      int64          `avro:"record_count"`
	Bytes     int64          `avro:"file_size_in_bytes"`
	BlockSize int64          `avro:"block_size_in_bytes"`
	Metrics
	KeyMetadata    []byte  `avro:"key_metadata"`
	SplitOffsets   []int64 `avro:"split_offsets"`
	EqualityIDs    []int   `avro:"equality_ids"`
	SortOrderID    *int    `avro:"sort_order_id"`
	FirstRowID     *int64  `avro:"first_row_id"`
	ReferencedFile string  `avro:"referenced_data_file,omitzero"`
	VectorOffset   *int64  `avro:"content_offset"`
	VectorBytes    *int64  `avro:"content_size_in_bytes"`
}
