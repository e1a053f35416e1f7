package iceberg

import (
	"bytes"
	"slices"
)

// StatisticsFile is a file of column or partition statistics for one snapshot. It is immutable.
type StatisticsFile struct {
	SnapshotID int64
	Path       string

	raw rawJSON
}

func parsePartitionStatistics(o *jsonObject) *StatisticsFile {
	o.long("file-size-in-bytes")
	return &StatisticsFile{SnapshotID: o.long("snapshot-id"), Path: o.text("statistics-path"), raw: o.withoutNulls()}
}

func parseColumnStatistics(o *jsonObject) *StatisticsFile {
	file := parsePartitionStatistics(o)
	var w jsonWriter
	w.open('{')
	w.key("snapshot-id").long(file.SnapshotID)
	w.key("statistics-path").text(file.Path)
	w.key("file-size-in-bytes").long(o.long("file-size-in-bytes"))
	w.key("file-footer-size-in-bytes").long(o.long("file-footer-size-in-bytes"))
	writeArray(&w, "blob-metadata", readObjects(o, "blob-metadata", parseBlobMetadata), func(blob rawJSON, w *jsonWriter) { w.raw(blob) })
	w.splice(o.unread())
	w.close('}')
	file.raw = w.buf
	return file
}

func parseBlobMetadata(o *jsonObject) rawJSON {
	o.text("type")
	o.long("snapshot-id")
	o.long("sequence-number")
	readArray(o, "fields", o.asInt)
	memberOr(o, "properties", (*jsonObject).textMembers, nil)
	return o.withoutNulls()
}

// putStatistics replaces the file of the same snapshot, or adds this one.
func putStatistics(files []*StatisticsFile, file *StatisticsFile) []*StatisticsFile {
	at := slices.IndexFunc(files, func(f *StatisticsFile) bool { return f.SnapshotID == file.SnapshotID })
	if at < 0 {
		return append(files, file)
	}
	return slices.Insert(dropStatistics(files, map[int64]bool{file.SnapshotID: true}), at, file)
}

func dropStatistics(files []*StatisticsFile, snapshotIDs map[int64]bool) []*StatisticsFile {
	return slices.DeleteFunc(files, func(f *StatisticsFile) bool { return snapshotIDs[f.SnapshotID] })
}

func (f *StatisticsFile) equal(other *StatisticsFile) bool { return bytes.Equal(f.raw, other.raw) }
func (f *StatisticsFile) write(w *jsonWriter)              { w.raw(f.raw) }
