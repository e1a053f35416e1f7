package iceberg

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
)

// StatisticsFile is a file of column or partition statistics for one snapshot. It is immutable.
type StatisticsFile struct {
	SnapshotID int64
	Path       string

	raw rawjson.Value
}

func parsePartitionStatistics(o *rawjson.Object) *StatisticsFile {
	o.Long("file-size-in-bytes")
	return &StatisticsFile{SnapshotID: o.Long("snapshot-id"), Path: o.Text("statistics-path"), raw: o.WithoutNulls()}
}

func parseColumnStatistics(o *rawjson.Object) *StatisticsFile {
	file := parsePartitionStatistics(o)
	var w rawjson.Writer
	w.Open('{')
	w.Key("snapshot-id").Long(file.SnapshotID)
	w.Key("statistics-path").Text(file.Path)
	w.Key("file-size-in-bytes").Long(o.Long("file-size-in-bytes"))
	w.Key("file-footer-size-in-bytes").Long(o.Long("file-footer-size-in-bytes"))
	rawjson.WriteArray(&w, "blob-metadata", rawjson.Objects(o, "blob-metadata", parseBlobMetadata),
		func(blob rawjson.Value, w *rawjson.Writer) { w.Raw(blob) })
	w.Splice(o.Unread())
	w.Close('}')
	file.raw = w.Buf
	return file
}

func parseBlobMetadata(o *rawjson.Object) rawjson.Value {
	o.Text("type")
	o.Long("snapshot-id")
	o.Long("sequence-number")
	rawjson.Array(o, "fields", o.AsInt)
	rawjson.MemberOr(o, "properties", (*rawjson.Object).TextMembers, nil)
	return o.WithoutNulls()
}

// putStatistics replaces the file of the same snapshot, or adds this one.
func putStatistics(files []*StatisticsFile, file *StatisticsFile) []*StatisticsFile {
	at := slices.IndexFunc(files, func(f *StatisticsFile) bool { return f.SnapshotID == file.SnapshotID })
	if at < 0 {
		return append(files, file)
	}
	return slices.Insert(dropStatistics(files, map[int64]bool{file.SnapshotID: true}), at, file)
}

func statisticsOf(files []*StatisticsFile, snapshotID int64) *StatisticsFile {
	if at := slices.IndexFunc(files, func(f *StatisticsFile) bool { return f.SnapshotID == snapshotID }); at >= 0 {
		return files[at]
	}
	return nil
}

// of returns the same file as the statistics of another snapshot.
func (f *StatisticsFile) of(snapshotID int64) *StatisticsFile {
	var w rawjson.Writer
	w.Open('{')
	w.Key("snapshot-id").Long(snapshotID)
	for key, value := range f.raw.Members() {
		if name := string(key.Unquoted()); name != "snapshot-id" {
			w.Key(name).Raw(value)
		}
	}
	w.Close('}')
	return &StatisticsFile{SnapshotID: snapshotID, Path: f.Path, raw: w.Buf}
}

func dropStatistics(files []*StatisticsFile, snapshotIDs map[int64]bool) []*StatisticsFile {
	return slices.DeleteFunc(files, func(f *StatisticsFile) bool { return snapshotIDs[f.SnapshotID] })
}

func (f *StatisticsFile) equal(other *StatisticsFile) bool { return bytes.Equal(f.raw, other.raw) }
func (f *StatisticsFile) write(w *rawjson.Writer)          { w.Raw(f.raw) }

// EncryptionKey is an encrypted key that a table's snapshots may refer to. It is immutable.
type EncryptionKey struct {
	ID string

	raw rawjson.Value
}

func parseEncryptionKey(o *rawjson.Object) *EncryptionKey {
	key := &EncryptionKey{ID: o.Text("key-id"), raw: o.WithoutNulls()}
	encoded, encoding := o.Text("encrypted-key-metadata"), base64.RawStdEncoding
	if strings.HasSuffix(encoded, "=") {
		encoding = base64.StdEncoding
	}
	// Go's decoder skips line breaks, and Java's does not.
	if _, err := encoding.DecodeString(encoded); err != nil || strings.ContainsAny(encoded, "\r\n") {
		o.Failf("encrypted-key-metadata of key %s is not base64", key.ID)
	}
	rawjson.MemberOr(o, "encrypted-by-id", (*rawjson.Object).Text, "")
	rawjson.MemberOr(o, "properties", (*rawjson.Object).TextMembers, nil)
	return key
}

func (k *EncryptionKey) equal(other *EncryptionKey) bool { return bytes.Equal(k.raw, other.raw) }
func (k *EncryptionKey) write(w *rawjson.Writer)         { w.Raw(k.raw) }
