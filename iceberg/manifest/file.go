package manifest

// Content says what a file holds.
type Content uint8

// The contents of a file. A deletion vector holds position deletes.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// Status says what the snapshot that wrote a manifest did to a file.
type Status uint8

// The statuses of an entry.
const (
	Existing Status = iota
	Added
	Deleted
)

// rowIDColumn is the reserved column in which a rewrite or an update stores the ids that its rows had.
const rowIDColumn = 2147483540

// File is a data file, a delete file or a deletion vector. It holds only what a merge decides by,
// so that a million files fit in memory.
type File struct {
	Path      string
	Partition *Partition
	Rows      int64
	// Bytes is the size of the file, or a deletion vector's share of it.
	Bytes int64
	// Sequence is the data sequence number, which decides what a delete applies to.
	Sequence int64
	// SnapshotID is the snapshot that added the file, or that removed it.
	SnapshotID int64
	FirstRowID *int64
	// VectorOffset is set for a deletion vector.
	VectorOffset *int64
	// ReferencedFile is set if all of a file's position deletes are in one data file.
	ReferencedFile string

	// Manifest lists the file, as its entry number Position.
	Manifest *Manifest
	Position int32

	Content Content
	// HasValueCounts is false if the writer kept no statistics, or if they were not read.
	HasValueCounts bool
	storedRowIDs   *Column
}

// FileID tells files apart. Many deletion vectors share one path.
type FileID struct {
	Path   string
	Offset int64
}

// ID returns the file's identity.
func (f *File) ID() FileID {
	if f.VectorOffset == nil {
		return FileID{Path: f.Path}
	}
	return FileID{f.Path, *f.VectorOffset}
}

// IsData reports whether the file holds rows, rather than deleting them.
func (f *File) IsData() bool { return f.Content == Data }

// IsEqualityDelete reports whether the file deletes rows by their values.
func (f *File) IsEqualityDelete() bool { return f.Content == EqualityDeletes }

// IsVector reports whether the file is a deletion vector.
func (f *File) IsVector() bool { return f.VectorOffset != nil }

// StoredRowIDs returns the statistics of the row ids that the file stores, rather than inherits.
func (f *File) StoredRowIDs() Column {
	if f.storedRowIDs == nil {
		return Metrics{}.Column(rowIDColumn)
	}
	return *f.storedRowIDs
}

// Entry is all that a manifest says of a file, with what it inherits from the list filled in.
type Entry struct {
	File
	Status       Status
	FileSequence *int64
	// Format is in upper case: PARQUET.
	Format string
	// FileBytes differs from Bytes only for a deletion vector.
	FileBytes    int64
	KeyMetadata  []byte
	SplitOffsets []int64
	EqualityIDs  []int
	SortOrderID  *int
	Metrics
}

// IsLive reports whether the file is part of the snapshots that list the manifest.
func (e *Entry) IsLive() bool { return e.Status != Deleted }

// Metrics are a file's statistics.
type Metrics struct {
	ColumnSizes ByColumn[int64]  `avro:"column_sizes"`
	ValueCounts ByColumn[int64]  `avro:"value_counts"`
	NullCounts  ByColumn[int64]  `avro:"null_value_counts"`
	NaNCounts   ByColumn[int64]  `avro:"nan_value_counts"`
	LowerBounds ByColumn[[]byte] `avro:"lower_bounds"`
	UpperBounds ByColumn[[]byte] `avro:"upper_bounds"`
}

// ByColumn is a map from column id, in the form in which Avro stores it.
type ByColumn[V any] []columnValue[V]

type columnValue[V any] struct {
	ID    int `avro:"key"`
	Value V   `avro:"value"`
}

// Set adds the value for a column that has none.
func (b *ByColumn[V]) Set(id int, v V) { *b = append(*b, columnValue[V]{id, v}) }

// Get returns the value for a column.
func (b ByColumn[V]) Get(id int) (v V, found bool) {
	for _, pair := range b {
		if pair.ID == id {
			return pair.Value, true
		}
	}
	return v, false
}

// Column is a file's statistics of one column. A count that is not known is negative, and such a bound is nil.
type Column struct {
	Values, Nulls, NaNs int64
	Lower, Upper        []byte
}

// Column returns the statistics of the column with this id.
func (m Metrics) Column(id int) Column {
	count := func(counts ByColumn[int64]) int64 {
		if n, found := counts.Get(id); found {
			return n
		}
		return -1
	}
	lower, _ := m.LowerBounds.Get(id)
	upper, _ := m.UpperBounds.Get(id)
	return Column{count(m.ValueCounts), count(m.NullCounts), count(m.NaNCounts), lower, upper}
}
