package iceberg

import (
	"slices"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

// typedSpec returns a spec with the types of its columns, or nil. It also returns the schema to record beside the
// spec: the newest that has all those columns, some of which may have been dropped since.
func (t *Table) typedSpec(id int) (*manifest.Spec, *Schema) {
	spec := t.SpecByID(id)
	if spec == nil {
		return nil, nil
	}
	newestFirst := append(slices.Clone(t.Schemas), t.Schema())
	slices.Reverse(newestFirst)
	covers := func(s *Schema) bool {
		return !slices.ContainsFunc(spec.Fields, func(f PartitionField) bool {
			return s.byID[f.SourceID] == nil && f.Transform != "void"
		})
	}
	if i := slices.IndexFunc(newestFirst, covers); i > 0 {
		newestFirst[0], newestFirst[i] = newestFirst[i], newestFirst[0]
	}

	typed := &manifest.Spec{ID: id}
	for _, f := range spec.Fields {
		field := manifest.PartitionField{
			ID: f.FieldID, SourceID: f.SourceID, Name: f.Name, Transform: value.TransformNamed(f.Transform),
		}
		if i := slices.IndexFunc(newestFirst, func(s *Schema) bool { return s.byID[f.SourceID] != nil }); i >= 0 {
			field.Source = value.TypeNamed(newestFirst[i].byID[f.SourceID].Type)
		}
		typed.Fields = append(typed.Fields, field)
	}
	return typed, newestFirst[0]
}

// ManifestSpec returns one of t's specs with the types of its columns, or nil.
func (t *Table) ManifestSpec(id int) *manifest.Spec {
	spec, _ := t.typedSpec(id)
	return spec
}

// ManifestLayout returns what a new manifest of one of t's specs records.
func (t *Table) ManifestLayout(specID int) manifest.Layout {
	spec, schema := t.typedSpec(specID)
	return manifest.Layout{
		FormatVersion: t.FormatVersion, Spec: spec, SchemaID: schema.ID,
		Schema: rawjson.Encode(schema.write), SpecFields: rawjson.Encode(t.SpecByID(specID).writeFields),
	}
}
