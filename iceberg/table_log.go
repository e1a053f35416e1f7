package iceberg

import (
	"errors"
	"slices"
	"strconv"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
)

const (
	// logToleranceMS is how far Java lets the times in a document run backwards.
	logToleranceMS = 60_000

	previousVersionsProperty = "write.metadata.previous-versions-max"
	defaultPreviousVersions  = 100

	snapshotLogEntryBytes = len(`{"timestamp-ms":1700000000000,"snapshot-id":9223372036854775807},`)
)

// snapshotLogEntry records when a snapshot became the current one.
type snapshotLogEntry struct{ timestampMS, snapshotID int64 }

// metadataLogEntry names an earlier metadata file.
type metadataLogEntry struct {
	timestampMS int64
	raw         rawjson.Value
}

func parseSnapshotLogEntry(o *rawjson.Object) snapshotLogEntry {
	return snapshotLogEntry{timestampMS: o.NonNegative("timestamp-ms"), snapshotID: o.Long("snapshot-id")}
}

func parseMetadataLogEntry(o *rawjson.Object) metadataLogEntry {
	o.Text("metadata-file")
	return metadataLogEntry{timestampMS: o.NonNegative("timestamp-ms"), raw: o.Raw}
}

// write bypasses the writer's methods, as a long history has many of these.
func (e snapshotLogEntry) write(w *rawjson.Writer) {
	w.Separate()
	w.Buf = strconv.AppendInt(append(w.Buf, `{"timestamp-ms":`...), e.timestampMS, 10)
	w.Buf = strconv.AppendInt(append(w.Buf, `,"snapshot-id":`...), e.snapshotID, 10)
	w.Close('}')
}

func (e metadataLogEntry) write(w *rawjson.Writer) { w.Raw(e.raw) }

func (t *Table) validateLogs() error {
	if !logInOrder(t.snapshotLog, func(e snapshotLogEntry) int64 { return e.timestampMS }, t.LastUpdatedMS) {
		return errors.New("snapshot-log is out of order, or ends after last-updated-ms")
	}
	if !logInOrder(t.metadataLog, func(e metadataLogEntry) int64 { return e.timestampMS }, t.LastUpdatedMS) {
		return errors.New("metadata-log is out of order, or ends after last-updated-ms")
	}
	return nil
}

func logInOrder[T any](log []T, timeOf func(T) int64, nextMS int64) bool {
	for _, entry := range slices.Backward(log) {
		if timeOf(entry)-nextMS > logToleranceMS {
			return false
		}
		nextMS = timeOf(entry)
	}
	return true
}

// pruneSnapshotLog drops the log up to the last entry of a snapshot that is
// gone. With a gap, time travel would find the snapshot before it.
func (t *Table) pruneSnapshotLog() {
	present := t.indexSnapshots()
	for i, entry := range slices.Backward(t.snapshotLog) {
		if present[entry.snapshotID] == nil {
			t.snapshotLog = t.snapshotLog[i+1:]
			return
		}
	}
}

// logCurrentSnapshot records the current snapshot, at atMS if the log stays sorted that way.
func (t *Table) logCurrentSnapshot(atMS int64) {
	if n := len(t.snapshotLog); n > 0 {
		atMS = max(atMS, t.snapshotLog[n-1].timestampMS)
	}
	t.snapshotLog = append(t.snapshotLog, snapshotLogEntry{timestampMS: atMS, snapshotID: t.currentSnapshotID()})
}

// logPreviousFile records the file that this table replaces, and caps the log.
func (t *Table) logPreviousFile(location string, writtenMS int64) {
	if n := len(t.metadataLog); n > 0 {
		writtenMS = max(writtenMS, t.metadataLog[n-1].timestampMS)
	}
	w := rawjson.Writer{Buf: make([]byte, 0, len(location)+64)}
	w.Open('{')
	w.Key("timestamp-ms").Long(writtenMS)
	w.Key("metadata-file").Text(location)
	w.Close('}')

	limit, err := strconv.Atoi(t.Properties[previousVersionsProperty])
	if err != nil {
		limit = defaultPreviousVersions
	}
	t.metadataLog = append(t.metadataLog, metadataLogEntry{timestampMS: writtenMS, raw: w.Buf})
	t.metadataLog = t.metadataLog[max(0, len(t.metadataLog)-max(1, limit)):]
}

// lastLoggedMS is the time of the later of the two logs' last entries.
func (t *Table) lastLoggedMS() (last int64) {
	if n := len(t.snapshotLog); n > 0 {
		last = t.snapshotLog[n-1].timestampMS
	}
	if n := len(t.metadataLog); n > 0 {
		last = max(last, t.metadataLog[n-1].timestampMS)
	}
	return last
}
