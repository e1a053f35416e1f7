package manifest

// Manifest is a manifest as a manifest list describes it. One that a reader returned is shared, and immutable.
type Manifest struct {
	Path   string `avro:"manifest_path"`
	Length int64  `avro:"manifest_length"`
	SpecID int    `avro:"partition_spec_id"`
	// Content is 0 if the manifest lists data files, and 1 if it lists delete files.
	Content     int   `avro:"content"`
	Sequence    int64 `avro:"sequence_number"`
	MinSequence int64 `avro:"min_sequence_number"`
	SnapshotID  int64 `avro:"added_snapshot_id"`

	// Format version 1 may leave the counts out.
	AddedFiles    *int64 `avro:"added_files_count"`
	ExistingFiles *int64 `avro:"existing_files_count"`
	DeletedFiles  *int64 `avro:"deleted_files_count"`
	AddedRows     *int64 `avro:"added_rows_count"`
	ExistingRows  *int64 `avro:"existing_rows_count"`
	DeletedRows   *int64 `avro:"deleted_rows_count"`

	// Summaries has an item for each field of the spec, or none.
	Summaries   []Summary `avro:"partitions"`
	KeyMetadata []byte    `avro:"key_metadata"`
	FirstRowID  *int64    `avro:"first_row_id"`
}

// Summary bounds one partition field over a manifest's files. The bounds leave out null and NaN.
type Summary struct {
	ContainsNull bool   `avro:"contains_null"`
	ContainsNaN  *bool  `avro:"contains_nan"`
	Lower        []byte `avro:"lower_bound"`
	Upper        []byte `avro:"upper_bound"`
}

// ListsDeletes reports whether the manifest lists delete files, rather than data files.
func (m *Manifest) ListsDeletes() bool { return m.Content != 0 }

// LiveFiles returns how many live files the list says that the manifest has.
func (m *Manifest) LiveFiles() (count int64, known bool) {
	if m.AddedFiles == nil || m.ExistingFiles == nil || *m.AddedFiles < 0 || *m.ExistingFiles < 0 {
		return 0, false
	}
	return *m.AddedFiles + *m.ExistingFiles, true
}

// MayListLiveFiles is false if readers skip the manifest.
func (m *Manifest) MayListLiveFiles() bool {
	count, known := m.LiveFiles()
	return !known || count > 0
}

// MayListAddedFiles is false if incremental readers skip the manifest.
func (m *Manifest) MayListAddedFiles() bool { return m.AddedFiles == nil || *m.AddedFiles != 0 }

// IsCounted reports whether the list gave all of the manifest's counts.
func (m *Manifest) IsCounted() bool {
	for _, count := range []*int64{
		m.AddedFiles, m.ExistingFiles, m.DeletedFiles, m.AddedRows, m.ExistingRows, m.DeletedRows,
	} {
		if count == nil || *count < 0 {
			return false
		}
	}
	return true
}

// ResetCounts sets all counts to zero, ready for Count.
func (m *Manifest) ResetCounts() {
	m.AddedFiles, m.ExistingFiles, m.DeletedFiles = new(int64), new(int64), new(int64)
	m.AddedRows, m.ExistingRows, m.DeletedRows = new(int64), new(int64), new(int64)
}

// Count adds an entry to the counts.
func (m *Manifest) Count(e *Entry) {
	files, rows := m.ExistingFiles, m.ExistingRows
	switch e.Status {
	case Added:
		files, rows = m.AddedFiles, m.AddedRows
	case Deleted:
		files, rows = m.DeletedFiles, m.DeletedRows
	}
	*files++
	*rows += e.Rows
}
