package iceberg

import (
	"errors"
	"fmt"
	"math"
)

// noSnapshotID is what a metadata file gives as the current snapshot of an empty table.
const noSnapshotID = -1

// Snapshot is one state of a table's rows. It is immutable: a table writes the
// JSON that the snapshot was read from, or that WithSummary gave it.
type Snapshot struct {
	ID             int64
	ParentID       *int64
	SequenceNumber int64
	TimestampMS    int64
	ManifestList   string
	Manifests      []string // in place of ManifestList, in old v1 tables
	SchemaID       *int
	FirstRowID     *int64
	AddedRows      *int64
	KeyID          string

	raw       rawJSON
	summary   rawJSON // an object of strings, or nil
	operation string
	unknown   string
}

// Summary decodes the summary, operation included, into a new map.
func (s *Snapshot) Summary() map[string]string {
	summary := map[string]string{}
	for key, value := range s.summary.members() {
		summary[string(key.unquoted())] = string(value.unquoted())
	}
	return summary
}

// Operation is append, replace, overwrite or delete. An old snapshot may have none.
func (s *Snapshot) Operation() string { return s.operation }

// WithSummary returns a snapshot with the fields of s and this summary, ready to be added to a table.
func (s *Snapshot) WithSummary(summary map[string]string) *Snapshot {
	c := *s
	c.operation = summary["operation"]
	c.summary = encodedJSON(func(w *jsonWriter) { w.textMap(summary) })
	c.raw = encodedJSON(c.writeFields)
	return &c
}

func parseSnapshot(o *jsonObject) *Snapshot {
	s := &Snapshot{
		ID:             o.long("snapshot-id"),
		ParentID:       memberOrNil(o, "parent-snapshot-id", (*jsonObject).long),
		SequenceNumber: memberOr(o, "sequence-number", (*jsonObject).long, 0),
		TimestampMS:    o.long("timestamp-ms"),
		SchemaID:       memberOrNil(o, "schema-id", (*jsonObject).integer),
		FirstRowID:     memberOrNil(o, "first-row-id", (*jsonObject).long),
		AddedRows:      memberOrNil(o, "added-rows", (*jsonObject).long),
		KeyID:          memberOr(o, "key-id", (*jsonObject).text, ""),
	}
	if o.has("manifests") && !o.has("manifest-list") {
		s.Manifests = readArray(o, "manifests", o.asText)
	} else if s.ManifestList = o.text("manifest-list"); s.ManifestList == "" {
		o.failf("snapshot %d has an empty manifest-list", s.ID)
	}
	if o.has("summary") {
		summary := o.textMembers("summary")
		s.summary, s.operation = summary.raw, memberOr(summary, "operation", (*jsonObject).text, "")
	}
	s.raw, s.unknown = o.withoutNulls(), o.unread()
	return s
}

// validate holds for every snapshot of a table.
func (s *Snapshot) validate() error {
	var problem string
	switch {
	case s.raw == nil:
		problem = "has no summary"
	case s.ID == noSnapshotID:
		problem = "has the id that stands for no snapshot"
	case s.ParentID != nil && *s.ParentID == s.ID:
		problem = "is its own parent"
	case s.SequenceNumber < 0 || s.TimestampMS < 0:
		problem = "has a negative sequence-number or timestamp-ms"
	case s.FirstRowID == nil && (s.AddedRows == nil || *s.AddedRows >= 0):
		return nil
	case s.AddedRows == nil:
		problem = "has first-row-id without added-rows"
	case *s.AddedRows < 0 || *s.FirstRowID < 0:
		problem = "has a negative first-row-id or added-rows"
	case *s.AddedRows > math.MaxInt64-*s.FirstRowID:
		problem = "has row ids beyond 64 bits"
	default:
		return nil
	}
	return fmt.Errorf("snapshot %d %s", s.ID, problem)
}

// validateNew also refuses the old forms, which the REST protocol does not have.
func (s *Snapshot) validateNew() error {
	if err := s.validate(); err != nil {
		return err
	}
	if s.ManifestList == "" {
		return errors.New("manifest-list is missing")
	}
	switch s.operation {
	case "append", "replace", "overwrite", "delete":
		return nil
	}
	return fmt.Errorf("the operation in its summary must be append, replace, overwrite or delete, not %q", s.operation)
}

func (s *Snapshot) write(w *jsonWriter) { w.raw(s.raw) }

func (s *Snapshot) writeFields(w *jsonWriter) {
	writeIfSet := func(name string, value *int64) {
		if value != nil {
			w.key(name).long(*value)
		}
	}
	w.open('{')
	if s.SequenceNumber != 0 {
		w.key("sequence-number").long(s.SequenceNumber)
	}
	w.key("snapshot-id").long(s.ID)
	writeIfSet("parent-snapshot-id", s.ParentID)
	w.key("timestamp-ms").long(s.TimestampMS)
	w.key("summary").raw(s.summary)
	if s.ManifestList != "" {
		w.key("manifest-list").text(s.ManifestList)
	} else {
		writeArray(w, "manifests", s.Manifests, func(path string, w *jsonWriter) { w.text(path) })
	}
	if s.SchemaID != nil {
		w.key("schema-id").integer(*s.SchemaID)
	}
	writeIfSet("first-row-id", s.FirstRowID)
	writeIfSet("added-rows", s.AddedRows)
	if s.KeyID != "" {
		w.key("key-id").text(s.KeyID)
	}
	w.splice(s.unknown)
	w.close('}')
}
