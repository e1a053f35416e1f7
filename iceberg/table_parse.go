package iceberg

import (
	"bytes"

	"github.com/google/uuid"
)

// ParseTable reads a metadata file of format version 1 to 3, plain or gzipped.
// Invalid metadata is a fault.BadRequest.
func ParseTable(data []byte) (*Table, error) {
	return readMetadataFile(data, "table metadata", parseTable)
}

func parseTable(o *jsonObject) *Table {
	t := &Table{FormatVersion: o.integer("format-version")}
	o.check(checkFormatVersion(t.FormatVersion))
	t.Location = o.text("location")
	t.LastUpdatedMS = o.nonNegative("last-updated-ms")
	if t.FormatVersion == 1 && !o.has("table-uuid") {
		// The catalog needs an identity, and the same one each time it reads the file.
		t.UUID = uuid.NewSHA1(uuid.NameSpaceURL, []byte(t.Location)).String()
	} else {
		t.UUID = o.text("table-uuid")
	}
	if t.FormatVersion >= 2 {
		t.LastSequenceNumber = o.nonNegative("last-sequence-number")
	}
	if t.FormatVersion >= 3 {
		t.NextRowID = o.nonNegative("next-row-id")
	}
	t.parseLayout(o)
	t.Properties = memberOr(o, "properties", (*jsonObject).textMap, map[string]string{})
	t.parseRefs(o)
	t.Snapshots = readOptionalObjects(o, "snapshots", parseSnapshot)
	t.Statistics = readOptionalObjects(o, "statistics", parseColumnStatistics)
	t.PartitionStatistics = readOptionalObjects(o, "partition-statistics", parsePartitionStatistics)
	t.EncryptionKeys = readOptionalObjects(o, "encryption-keys", parseEncryptionKey)
	t.snapshotLog = readOptionalObjects(o, "snapshot-log", parseSnapshotLogEntry)
	t.metadataLog = readOptionalObjects(o, "metadata-log", parseMetadataLogEntry)
	// These belong to other format versions. Kept, they would go stale or appear twice.
	o.ignore("schema", "partition-spec", "last-sequence-number", "next-row-id",
		"current-schema-id", "default-spec-id", "default-sort-order-id")
	t.unknown = o.unread()

	if o.err == nil {
		o.check(t.validate(0))
		o.check(t.validateLogs())
	}
	if o.err != nil {
		return nil
	}
	t.seal(&Table{})
	if bytes.Equal(t.encoded, o.raw) {
		t.encoded = o.raw // the snapshots point into it, so this halves the memory held
	}
	return t
}

// parseLayout reads schemas, specs and sort orders, of which old v1 files have one or none.
func (t *Table) parseLayout(o *jsonObject) {
	inOldForm := func(member string) bool { return t.FormatVersion == 1 && !o.has(member) }

	t.LastColumnID = o.integer("last-column-id")
	if inOldForm("schemas") {
		t.Schemas = []*Schema{parseSchema(o.object("schema"))}
		t.CurrentSchemaID = t.Schemas[0].ID
	} else {
		t.Schemas = readObjects(o, "schemas", parseSchema)
		t.CurrentSchemaID = o.integer("current-schema-id")
	}
	if inOldForm("partition-specs") {
		t.Specs = []*PartitionSpec{parsePartitionFields(o, "partition-spec")}
	} else {
		t.Specs = readObjects(o, "partition-specs", parsePartitionSpec)
		t.DefaultSpecID = o.integer("default-spec-id")
	}
	if inOldForm("last-partition-id") {
		for _, spec := range t.Specs {
			t.LastPartitionID = max(t.LastPartitionID, spec.highestFieldID())
		}
	} else {
		t.LastPartitionID = o.integer("last-partition-id")
	}
	if inOldForm("sort-orders") {
		t.SortOrders = []*SortOrder{{ID: unsortedOrderID}}
	} else {
		t.SortOrders = readObjects(o, "sort-orders", parseSortOrder)
		t.DefaultSortOrderID = o.integer("default-sort-order-id")
	}
}

// parseRefs folds current-snapshot-id into the refs, which alone hold it from then on.
func (t *Table) parseRefs(o *jsonObject) {
	t.Refs = map[string]SnapshotRef{}
	if o.has("refs") {
		for _, m := range o.object("refs").members {
			name := string(m.name)
			t.Refs[name] = parseSnapshotRef(o.asObject("ref "+name, m.value))
		}
	}
	current := memberOr(o, "current-snapshot-id", (*jsonObject).long, noSnapshotID)
	switch ref, found := t.Refs[currentRefName]; {
	case found && ref.SnapshotID != current:
		o.failf("current-snapshot-id does not match the main branch (%d != %d)", current, ref.SnapshotID)
	case !found && current != noSnapshotID:
		t.Refs[currentRefName] = SnapshotRef{SnapshotID: current, Type: "branch"}
	}
}
