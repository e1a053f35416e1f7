package iceberg

import (
	"maps"
	"slices"
)

// RefsOnlyJSON returns the document with only the snapshots that a branch or
// tag points at. The caller must not change it.
func (t *Table) RefsOnlyJSON() []byte {
	wanted := t.referencedSnapshotIDs()
	if len(wanted) == len(t.Snapshots) {
		return t.encoded
	}
	referenced := make([]*Snapshot, 0, len(wanted))
	for _, s := range t.Snapshots {
		if wanted[s.ID] {
			referenced = append(referenced, s)
		}
	}
	encoded, _ := t.encode(referenced, t)
	return encoded
}

func (t *Table) referencedSnapshotIDs() map[int64]bool {
	ids := make(map[int64]bool, len(t.Refs))
	for _, ref := range t.Refs {
		ids[ref.SnapshotID] = true
	}
	return ids
}

// historySpans say where in a document the items of its two long lists are.
type historySpans struct{ snapshots, log span }

type span struct{ from, to int }

// encode copies the text of base's long lists where they have only grown, so a commit costs little more than a copy.
func (t *Table) encode(snapshots []*Snapshot, base *Table) ([]byte, historySpans) {
	// The head is written first so that the buffer for the long lists is sized once.
	w := &jsonWriter{buf: make([]byte, 0, 2048)}
	w.open('{')
	t.writeHead(w)

	size := len(t.unknown) + len(t.snapshotLog)*snapshotLogEntryBytes + len(`,"snapshots":[],"snapshot-log":[],"metadata-log":[],}`)
	for _, s := range snapshots {
		size += len(s.raw) + len(",")
	}
	for _, entry := range t.metadataLog {
		size += len(entry.raw) + len(",")
	}
	w.buf = slices.Grow(w.buf, size)

	var spans historySpans
	spans.snapshots = writeGrown(w, "snapshots", snapshots, base.Snapshots, base.text(base.history.snapshots), (*Snapshot).write)
	spans.log = writeGrown(w, "snapshot-log", t.snapshotLog, base.snapshotLog, base.text(base.history.log), snapshotLogEntry.write)
	writeArray(w, "metadata-log", t.metadataLog, metadataLogEntry.write)
	w.splice(t.unknown)
	w.close('}')
	return slices.Clip(w.buf), spans
}

func (t *Table) text(s span) []byte { return t.encoded[s.from:s.to] }

// writeGrown writes an array. If it begins with the items of old, their text stands for them.
func writeGrown[T comparable](w *jsonWriter, name string, items, old []T, oldText []byte, write func(T, *jsonWriter)) span {
	w.key(name).open('[')
	from := len(w.buf)
	if len(old) <= len(items) && slices.Equal(items[:len(old)], old) {
		w.buf, items = append(w.buf, oldText...), items[len(old):]
	}
	for _, item := range items {
		write(item, w)
	}
	written := span{from, len(w.buf)}
	w.close(']')
	return written
}

func (t *Table) writeHead(w *jsonWriter) {
	w.key("format-version").integer(t.FormatVersion)
	w.key("table-uuid").text(t.UUID)
	w.key("location").text(t.Location)
	if t.FormatVersion >= 2 {
		w.key("last-sequence-number").long(t.LastSequenceNumber)
	}
	if t.FormatVersion >= 3 {
		w.key("next-row-id").long(t.NextRowID)
	}
	w.key("last-updated-ms").long(t.LastUpdatedMS)
	w.key("last-column-id").integer(t.LastColumnID)
	if t.FormatVersion == 1 {
		t.Schema().write(w.key("schema"))
		t.SpecByID(t.DefaultSpecID).writeFields(w.key("partition-spec"))
	}
	w.key("current-schema-id").integer(t.CurrentSchemaID)
	writeArray(w, "schemas", t.Schemas, (*Schema).write)
	w.key("default-spec-id").integer(t.DefaultSpecID)
	writeArray(w, "partition-specs", t.Specs, (*PartitionSpec).write)
	w.key("last-partition-id").integer(t.LastPartitionID)
	w.key("default-sort-order-id").integer(t.DefaultSortOrderID)
	writeArray(w, "sort-orders", t.SortOrders, (*SortOrder).write)
	w.key("properties").textMap(t.Properties)

	// Old readers need the -1, which v3 forbids.
	if id := t.currentSnapshotID(); id != noSnapshotID || t.FormatVersion < 3 {
		w.key("current-snapshot-id").long(id)
	}
	w.key("refs").open('{')
	for _, name := range slices.Sorted(maps.Keys(t.Refs)) {
		t.Refs[name].write(w.anyKey(name))
	}
	w.close('}')
	writeArray(w, "statistics", t.Statistics, (*StatisticsFile).write)
	writeArray(w, "partition-statistics", t.PartitionStatistics, (*StatisticsFile).write)
	if len(t.EncryptionKeys) > 0 {
		writeArray(w, "encryption-keys", t.EncryptionKeys, (*EncryptionKey).write)
	}
}

func (t *Table) currentSnapshotID() int64 {
	if ref, found := t.Refs[currentRefName]; found {
		return ref.SnapshotID
	}
	return noSnapshotID
}
