package iceberg

import (
	"maps"
	"slices"

	"github.com/icefork/icefork/spec/fault"
)

// Adopt gives the edit all that another version of its table has, but for rows and history. The format version and
// the id counters never fall, and what the edit's own snapshots use stays.
//
// Two branches can give one id to different specs or sort orders. If they did, Adopt returns the id that each of
// other's specs has in the edit.
func (e *TableEdit) Adopt(other *Table) (specIDs map[int]int, _ error) {
	e.FormatVersion = max(e.FormatVersion, other.FormatVersion)
	e.LastSequenceNumber = max(e.LastSequenceNumber, other.LastSequenceNumber)
	e.Location, e.Properties = other.Location, writableMap(other.Properties)
	e.retireSchemas(other)
	e.AdoptSchemas(other)

	e.LastPartitionID = max(e.LastPartitionID, other.LastPartitionID)
	specIDs, renumbered := map[int]int{}, false
	for _, spec := range other.Specs {
		specIDs[spec.ID] = e.adoptSpec(spec)
		renumbered = renumbered || !spec.Equal(e.SpecByID(spec.ID))
	}
	e.DefaultSpecID = specIDs[other.DefaultSpecID]
	for _, order := range other.SortOrders {
		id := adoptItem(&e.SortOrders, order, (*SortOrder).Equal, func(o *SortOrder) *int { return &o.ID })
		renumbered = renumbered || id != order.ID
		if order.ID == other.DefaultSortOrderID {
			e.DefaultSortOrderID = id
		}
	}

	current := e.Current()
	e.Refs = writableMap(other.Refs)
	e.RemoveRef(CurrentRef)
	if current != nil {
		main := other.Refs[CurrentRef]
		main.SnapshotID, main.Type = current.ID, "branch"
		e.Refs[CurrentRef] = main
	}
	if !renumbered {
		specIDs = nil
	}
	return specIDs, e.CarryRefs(other)
}

// AdoptSchemas adds the schemas of another version of the table, and makes its current one the edit's.
func (e *TableEdit) AdoptSchemas(other *Table) {
	for _, schema := range other.Schemas {
		if id := e.adoptSchema(schema); schema.ID == other.CurrentSchemaID {
			e.CurrentSchemaID = id
		}
	}
	e.LastColumnID = max(e.LastColumnID, other.LastColumnID)
}

func (e *TableEdit) adoptSchema(schema *Schema) int {
	return adoptItem(&e.Schemas, schema, (*Schema).Equal, func(s *Schema) *int { return &s.ID })
}

// retireSchemas marks the schemas that use an id for another column than other does. Without the mark, the two
// columns would pass for one that was renamed.
func (e *TableEdit) retireSchemas(other *Table) {
	own, others := columnHistoryOf(&e.Table), columnHistoryOf(other)
	collides := func(f *schemaField) bool { return others.names[f.ID] != nil && !own.agreesWith(others, f.ID) }
	for i, schema := range e.Schemas {
		marked := *schema
		if at := slices.IndexFunc(other.Schemas, schema.Equal); at >= 0 {
			marked.retired = other.Schemas[at].retired
		} else {
			marked.retired = schema.retired || slices.ContainsFunc(schema.flat, collides)
		}
		if marked.retired != schema.retired {
			e.Schemas[i] = &marked
		}
	}
}

// adoptSpec gives a partition field another id if the edit has its own for other values.
func (e *TableEdit) adoptSpec(given *PartitionSpec) int {
	var earlier []PartitionField
	for _, existing := range e.Specs {
		earlier = append(earlier, existing.Fields...)
	}
	spec := given.clone()
	for i, f := range spec.Fields {
		if !takesAnothersID(f, earlier) {
			continue
		}
		if at := slices.IndexFunc(earlier, f.sameValues); at >= 0 {
			spec.Fields[i].FieldID = earlier[at].FieldID
		} else {
			e.LastPartitionID++
			spec.Fields[i].FieldID = e.LastPartitionID
		}
	}
	return adoptItem(&e.Specs, spec, (*PartitionSpec).Equal, func(s *PartitionSpec) *int { return &s.ID })
}

// adoptItem adds an item unless the list has an equal one, and returns its id there. It keeps the item's id if it can.
func adoptItem[T any](items *[]*T, item *T, equal func(a, b *T) bool, idOf func(*T) *int) int {
	ids := map[int]*T{}
	for _, existing := range *items {
		ids[*idOf(existing)] = existing
	}
	taken := ids[*idOf(item)]
	if taken != nil && equal(taken, item) {
		return *idOf(item)
	}
	if taken != nil {
		if at := slices.IndexFunc(*items, func(existing *T) bool { return equal(existing, item) }); at >= 0 {
			return *idOf((*items)[at])
		}
		item = new(*item)
		*idOf(item) = slices.Max(slices.Collect(maps.Keys(ids))) + 1
	}
	*items = append(*items, item)
	return *idOf(item)
}

// CarryRefs brings the snapshots that the edit's branches and tags name from another version of the table, without
// their ancestors. It also brings that version's encryption keys, and its statistics of snapshots that the edit has.
func (e *TableEdit) CarryRefs(other *Table) error {
	for _, name := range slices.Sorted(maps.Keys(e.Refs)) {
		s := other.Snapshot(e.Refs[name].SnapshotID)
		if s == nil || e.hasSnapshot(s.ID) {
			continue
		}
		if slices.ContainsFunc(other.Specs, func(spec *PartitionSpec) bool { return !spec.Equal(e.SpecByID(spec.ID)) }) {
			return fault.BadRequest.Errorf("the table-level ref %.100q needs partition specs whose ids are taken: remove it",
				name)
		}
		if s.SchemaID != nil && other.SchemaByID(*s.SchemaID) != nil {
			if id := e.adoptSchema(other.SchemaByID(*s.SchemaID)); id != *s.SchemaID {
				renumbered := *s
				renumbered.SchemaID = &id
				s = renumbered.WithSummary(s.Summary())
			}
		}
		e.Snapshots = append(e.Snapshots, s)
		e.LastSequenceNumber = max(e.LastSequenceNumber, s.SequenceNumber)
		e.NextRowID = max(e.NextRowID, s.NextRowID())
	}
	e.Statistics = e.withStatistics(e.Statistics, other.Statistics)
	e.PartitionStatistics = e.withStatistics(e.PartitionStatistics, other.PartitionStatistics)
	for _, key := range other.EncryptionKeys {
		if !slices.ContainsFunc(e.EncryptionKeys, func(own *EncryptionKey) bool { return own.ID == key.ID }) {
			e.EncryptionKeys = append(e.EncryptionKeys, key)
		}
	}
	return nil
}

// withStatistics adds the files for snapshots that the edit has, and has no file for.
func (e *TableEdit) withStatistics(own, others []*StatisticsFile) []*StatisticsFile {
	for _, file := range others {
		if statisticsOf(own, file.SnapshotID) == nil && e.hasSnapshot(file.SnapshotID) {
			own = append(own, file)
		}
	}
	return own
}

// CopyStatistics gives the edit's current snapshot the column statistics of other's, which has the same rows.
func (e *TableEdit) CopyStatistics(other *Table) {
	file := statisticsOf(other.Statistics, other.currentSnapshotID())
	if current := e.Current(); file != nil && current != nil && statisticsOf(e.Statistics, current.ID) == nil {
		e.Statistics = append(e.Statistics, file.of(current.ID))
	}
}

// WithHistoryOf returns the table with only the snapshots and logs that an older version has too, or t itself if that
// is all it has. The current snapshot is older's, unless that has expired.
func (t *Table) WithHistoryOf(older *Table) *Table {
	e, later := t.Edit(), map[int64]bool{}
	for _, s := range t.Snapshots {
		later[s.ID] = older.Snapshot(s.ID) == nil
	}
	e.removeSnapshots(later)
	e.RemoveRef(CurrentRef)
	if main, found := older.Refs[CurrentRef]; found && e.hasSnapshot(main.SnapshotID) {
		e.Refs[CurrentRef] = main
	}
	e.snapshotLog, e.metadataLog = slices.Clip(older.snapshotLog), slices.Clip(older.metadataLog)
	e.pruneSnapshotLog()
	if e.sameContent(t) {
		return t
	}
	e.seal(&Table{})
	return &e.Table
}

// HasEarlierVersions reports whether the table's metadata file follows another.
func (t *Table) HasEarlierVersions() bool { return len(t.metadataLog) > 0 }
