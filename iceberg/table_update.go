package iceberg

import (
	"maps"
	"slices"
)

const removeSnapshotsAction = "remove-snapshots"

// TableUpdate is one change in a commit. It can be applied any number of
// times, to different edits, as a commit that lost a race must be.
type TableUpdate struct {
	Action  string
	RefName string // of set-snapshot-ref and remove-snapshot-ref

	apply            func(*TableEdit) error
	snapshot         *Snapshot // of add-snapshot
	removedSnapshots []int64   // of remove-snapshots, which Apply makes in batches
	formatVersion    int       // of upgrade-format-version
}

// UnmarshalJSON refuses an unknown action or a missing field, by name.
func (u *TableUpdate) UnmarshalJSON(data []byte) error {
	return readRequestPart(u, data, "table update", parseTableUpdate)
}

func parseTableUpdate(o *jsonObject) *TableUpdate {
	u := &TableUpdate{Action: o.text("action")}
	o.what = u.Action
	switch u.Action {
	case "assign-uuid":
		u.apply = editWith((*TableEdit).assignUUID, o.text("uuid"))
	case "upgrade-format-version":
		u.formatVersion = o.integer("format-version")
		o.check(checkFormatVersion(u.formatVersion))
		u.apply = editWith((*TableEdit).upgradeFormatVersion, u.formatVersion)
	case "set-location":
		location := trimLocation(o.text("location"))
		u.apply = neverFailing(func(e *TableEdit) { e.Location = location })
	case "set-properties":
		properties := o.textMap("updates")
		u.apply = neverFailing(func(e *TableEdit) { maps.Copy(e.Properties, properties) })
	case "remove-properties":
		keys := readArray(o, "removals", o.asText)
		u.apply = neverFailing(func(e *TableEdit) { deleteProperties(e.Properties, keys) })

	case "add-schema":
		schema := parseSchema(o.object("schema"))
		u.apply = neverFailing(func(e *TableEdit) { e.addSchema(schema) })
	case "set-current-schema":
		u.apply = editWith((*TableEdit).setCurrentSchema, o.integer("schema-id"))
	case "remove-schemas":
		u.apply = editWith((*TableEdit).removeSchemas, readArray(o, "schema-ids", o.asInt))
	case "add-spec":
		u.apply = editWith((*TableEdit).addSpec, parsePartitionSpec(o.object("spec")))
	case "set-default-spec":
		u.apply = editWith((*TableEdit).setDefaultSpec, o.integer("spec-id"))
	case "remove-partition-specs":
		u.apply = editWith((*TableEdit).removeSpecs, readArray(o, "spec-ids", o.asInt))
	case "add-sort-order":
		u.apply = editWith((*TableEdit).addSortOrder, parseSortOrder(o.object("sort-order")))
	case "set-default-sort-order":
		u.apply = editWith((*TableEdit).setDefaultSortOrder, o.integer("sort-order-id"))

	case "add-snapshot":
		u.snapshot = parseSnapshot(o.object("snapshot"))
		u.apply = editWith((*TableEdit).AddSnapshot, u.snapshot)
	case removeSnapshotsAction:
		u.removedSnapshots = readArray(o, "snapshot-ids", o.asLong)
	case "set-snapshot-ref":
		u.RefName = o.text("ref-name")
		ref := parseSnapshotRef(o)
		u.apply = func(e *TableEdit) error { return e.setRef(u.RefName, ref) }
	case "remove-snapshot-ref":
		u.RefName = o.text("ref-name")
		u.apply = neverFailing(func(e *TableEdit) { e.RemoveRef(u.RefName) })

	case "set-statistics":
		file := parseColumnStatistics(o.object("statistics"))
		u.apply = neverFailing(func(e *TableEdit) { e.Statistics = putStatistics(e.Statistics, file) })
	case "remove-statistics":
		ids := map[int64]bool{o.long("snapshot-id"): true}
		u.apply = neverFailing(func(e *TableEdit) { e.Statistics = dropStatistics(e.Statistics, ids) })
	case "set-partition-statistics":
		file := parsePartitionStatistics(o.object("partition-statistics"))
		u.apply = neverFailing(func(e *TableEdit) { e.PartitionStatistics = putStatistics(e.PartitionStatistics, file) })
	case "remove-partition-statistics":
		ids := map[int64]bool{o.long("snapshot-id"): true}
		u.apply = neverFailing(func(e *TableEdit) { e.PartitionStatistics = dropStatistics(e.PartitionStatistics, ids) })

	case "add-encryption-key":
		key := parseEncryptionKey(o.object("encryption-key"))
		u.apply = neverFailing(func(e *TableEdit) { e.addEncryptionKey(key) })
	case "remove-encryption-key":
		id := o.text("key-id")
		u.apply = neverFailing(func(e *TableEdit) { e.removeEncryptionKey(id) })
	default:
		o.failf("unknown action %q", u.Action)
	}
	return u
}

// editWith binds a method of a table or view edit to its argument.
func editWith[E, T any](method func(E, T) error, argument T) func(E) error {
	return func(e E) error { return method(e, argument) }
}

func neverFailing[E any](change func(E)) func(E) error {
	return func(e E) error {
		change(e)
		return nil
	}
}

func deleteProperties(properties map[string]string, keys []string) {
	for _, key := range keys {
		delete(properties, key)
	}
}

// addEncryptionKey never replaces a key, which files may already be encrypted with.
func (e *TableEdit) addEncryptionKey(key *EncryptionKey) {
	if !slices.ContainsFunc(e.EncryptionKeys, func(k *EncryptionKey) bool { return k.ID == key.ID }) {
		e.EncryptionKeys = append(e.EncryptionKeys, key)
	}
}

func (e *TableEdit) removeEncryptionKey(id string) {
	e.EncryptionKeys = slices.DeleteFunc(e.EncryptionKeys, func(k *EncryptionKey) bool { return k.ID == id })
}
