package iceberg

import (
	"fmt"
	"slices"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/spec/fault"
)

const firstPartitionFieldID = 1000

// PartitionSpec says how rows are assigned to partitions. It is immutable.
type PartitionSpec struct {
	ID     int
	Fields []PartitionField

	unknown       string
	unknownFields []string // by position in Fields
	idsImplied    bool     // the JSON gave no field ids, so they count up from 1000
}

// PartitionField derives one partition value from a column.
type PartitionField struct {
	SourceID, FieldID int
	Name, Transform   string
}

// Equal reports whether the specs have the same fields. It ignores the specs' own ids.
func (s *PartitionSpec) Equal(other *PartitionSpec) bool {
	if s == nil || other == nil {
		return s == other
	}
	return slices.Equal(s.Fields, other.Fields)
}

// Native converts the spec for iceberg-go.
func (s *PartitionSpec) Native() (icebergo.PartitionSpec, error) {
	fields := make([]icebergo.PartitionField, len(s.Fields))
	for i, f := range s.Fields {
		transform, err := icebergo.ParseTransform(f.Transform)
		if err != nil {
			return icebergo.PartitionSpec{}, fault.BadRequest.Errorf("Cannot use partition spec %d: %w", s.ID, err)
		}
		fields[i] = icebergo.PartitionField{SourceIDs: []int{f.SourceID}, FieldID: f.FieldID, Name: f.Name, Transform: transform}
	}
	return icebergo.NewPartitionSpecID(s.ID, fields...), nil
}

// UnmarshalJSON reads a spec. It is checked against a schema when a table takes it.
func (s *PartitionSpec) UnmarshalJSON(data []byte) error {
	return readRequestPart(s, data, "partition spec", parsePartitionSpec)
}

// MarshalJSON writes the spec as it stands in a metadata file.
func (s *PartitionSpec) MarshalJSON() ([]byte, error) { return encodedJSON(s.write), nil }

func parsePartitionSpec(o *jsonObject) *PartitionSpec {
	s := parsePartitionFields(o, "fields")
	s.ID = memberOr(o, "spec-id", (*jsonObject).integer, 0)
	s.unknown = o.unread()
	return s
}

func parsePartitionFields(owner *jsonObject, member string) *PartitionSpec {
	s := &PartitionSpec{}
	withID := 0
	s.Fields = readObjects(owner, member, func(o *jsonObject) PartitionField {
		f := PartitionField{SourceID: o.integer("source-id"), Name: o.text("name"), Transform: parseTransform(o)}
		f.FieldID = firstPartitionFieldID + len(s.unknownFields)
		if o.has("field-id") {
			f.FieldID = o.integer("field-id")
			withID++
		}
		s.unknownFields = append(s.unknownFields, o.unread())
		return f
	})
	if withID != 0 && withID != len(s.Fields) {
		owner.failf("field-id is missing from %d of %d partition fields", len(s.Fields)-withID, len(s.Fields))
	}
	s.idsImplied = withID == 0
	return s
}

// bind checks the spec against the current schema. Only a spec that is still
// written with needs its source columns.
func (s *PartitionSpec) bind(schema *Schema, forWriting bool) error {
	if name, found := firstRepeat(s.Fields, func(f PartitionField) string { return f.Name }); found {
		return fmt.Errorf("partition name %s is used more than once", name)
	}
	if id, found := firstRepeat(s.Fields, func(f PartitionField) int { return f.FieldID }); found {
		return fmt.Errorf("partition field id %d is used more than once", id)
	}
	for _, f := range s.Fields {
		if err := f.bind(schema, forWriting); err != nil {
			return err
		}
	}
	return nil
}

func (f PartitionField) bind(schema *Schema, forWriting bool) error {
	source, namesake := schema.byID[f.SourceID], schema.byName[f.Name]
	switch {
	case f.Name == "":
		return fmt.Errorf("partition field %d has an empty name", f.FieldID)
	case source != nil && namesake != nil && namesake != source:
		return fmt.Errorf("partition field %s has the name of a column other than its source, %s", f.Name, source.Name)
	case f.Transform == "void", source == nil && !forWriting:
		return nil
	case source == nil:
		return fmt.Errorf("cannot find source column for partition field: %d: %s: %s(%d)", f.FieldID, f.Name, f.Transform, f.SourceID)
	case forWriting && schema.inCollection(source):
		return fmt.Errorf("cannot partition by %s, which is inside a list or map", source.Name)
	}
	return checkTransformSource(f.Transform, source)
}

// partitionsLike reports whether the specs differ in their ids alone.
func (s *PartitionSpec) partitionsLike(other *PartitionSpec) bool {
	return slices.EqualFunc(s.Fields, other.Fields, func(a, b PartitionField) bool {
		return a.Name == b.Name && a.sameValues(b)
	})
}

func (f PartitionField) sameValues(other PartitionField) bool {
	return f.SourceID == other.SourceID && f.Transform == other.Transform
}

func (s *PartitionSpec) highestFieldID() int {
	highest := firstPartitionFieldID - 1
	for _, f := range s.Fields {
		highest = max(highest, f.FieldID)
	}
	return highest
}

func (s *PartitionSpec) clone() *PartitionSpec {
	c := *s
	c.Fields = slices.Clone(s.Fields)
	return &c
}

func (s *PartitionSpec) specID() int { return s.ID }

func (s *PartitionSpec) write(w *jsonWriter) {
	w.open('{')
	w.key("spec-id").integer(s.ID)
	s.writeFields(w.key("fields"))
	w.splice(s.unknown)
	w.close('}')
}

func (s *PartitionSpec) writeFields(w *jsonWriter) {
	w.open('[')
	for i, f := range s.Fields {
		w.open('{')
		w.key("name").text(f.Name)
		w.key("transform").text(f.Transform)
		w.key("source-id").integer(f.SourceID)
		w.key("field-id").integer(f.FieldID)
		if i < len(s.unknownFields) {
			w.splice(s.unknownFields[i])
		}
		w.close('}')
	}
	w.close(']')
}
