package iceberg

import (
	"fmt"
	"slices"
	"strings"
)

// MergeColumns gives the edit's schema, column by column, the changes that lead from base's schema to source's.
// The edit's columns keep their ids and their order. A new column keeps its id unless the edit's table has used it.
func (e *TableEdit) MergeColumns(base, source *Table) error {
	target := &e.Table
	m := columnMerger{
		sourceInBase: counterparts(source, base), targetInBase: counterparts(target, base),
		sourceInTarget: source.RenumberingIn(target), targetHistory: columnHistoryOf(target),
		lastOfTarget: target.LastColumnID, last: max(target.LastColumnID, source.LastColumnID),
	}
	fields, err := m.mergeFields(source.Schema().fields, target.Schema().fields)
	if err != nil {
		return err
	}
	merged := &Schema{fields: fields, unknown: target.Schema().unknown}
	if err := merged.seal(); err != nil {
		return err
	}
	names, ok := mergeValue(base.Schema().IdentifierNames(), source.Schema().IdentifierNames(),
		target.Schema().IdentifierNames(), slices.Equal)
	for _, name := range names {
		if !ok || merged.byName[name] == nil {
			return fmt.Errorf("the sides disagree on the identifier field %s", name)
		}
		merged.identifiers = append(merged.identifiers, merged.byName[name].ID)
	}
	merged.flat = nil
	if err := merged.seal(); err != nil {
		return err
	}
	e.addSchema(merged)
	e.CurrentSchemaID, e.LastColumnID = *e.lastSchemaID, m.last
	return nil
}

// counterparts returns a function that finds a field of t in other's current schema, or nil.
func counterparts(t, other *Table) func(*schemaField) *schemaField {
	renumbering := t.RenumberingIn(other)
	return func(f *schemaField) *schemaField { return other.Schema().byID[renumbering.Of(f.ID)] }
}

type columnMerger struct {
	sourceInBase, targetInBase func(*schemaField) *schemaField
	sourceInTarget             Renumbering
	targetHistory              columnHistory
	// lastOfTarget is the highest id that the target has used, and last the highest that the result has.
	lastOfTarget, last int
}

// mergeFields merges the members of a struct, list or map into new fields.
func (m *columnMerger) mergeFields(source, target []*schemaField) ([]*schemaField, error) {
	var merged []*schemaField
	unmatched := slices.Clone(source)
	for _, own := range target {
		var other *schemaField
		isOwn := func(f *schemaField) bool { return m.sourceInTarget.Of(f.ID) == own.ID }
		if i := slices.IndexFunc(unmatched, isOwn); i >= 0 {
			other = unmatched[i]
			unmatched = slices.Delete(unmatched, i, i+1)
		}
		field, err := m.mergeField(m.targetInBase(own), other, own)
		if err != nil {
			return nil, err
		}
		if field != nil {
			merged = append(merged, field)
		}
	}
	for _, other := range unmatched {
		base := m.sourceInBase(other)
		switch {
		case base == nil && m.targetHistory.names[m.sourceInTarget.Of(other.ID)] == nil:
			merged = append(merged, m.adopt(other))
		case base == nil || !base.sameDefinition(other):
			return nil, droppedAndChanged(other)
		}
	}
	if f := namesake(merged); f != nil && namesake(source) == nil && namesake(target) == nil {
		return nil, fmt.Errorf("two columns would have the name %s, in any letter case", f.Name)
	}
	return merged, nil
}

// namesake returns a field that has an earlier one's name in any letter case, or nil.
func namesake(fields []*schemaField) *schemaField {
	seen := map[string]bool{}
	for _, f := range fields {
		name := strings.ToLower(f.ownName)
		if seen[name] {
			return f
		}
		seen[name] = true
	}
	return nil
}

// mergeField returns nil for a column that the source dropped. Base and source may be nil.
func (m *columnMerger) mergeField(base, source, target *schemaField) (*schemaField, error) {
	switch {
	case source == nil && base == nil:
		return target.clone(), nil
	case source == nil && base.sameDefinition(target):
		return nil, nil
	case source == nil:
		return nil, droppedAndChanged(target)
	case base == nil && source.Type != target.Type:
		return nil, fmt.Errorf("both sides added the column %s, as %s and as %s", target.Name, source.Type, target.Type)
	case base == nil:
		// The comments may differ.
		base = new(*source)
		base.doc = target.doc
		if !base.sameDefinition(target) {
			return nil, fmt.Errorf("both sides added the column %s, with different constraints or defaults", target.Name)
		}
	}
	chosen, ok := mergeValue(base, source, target, (*schemaField).sameDefinition)
	if !ok {
		return nil, fmt.Errorf("both sides changed the column %s", base.Name)
	}
	merged := new(*chosen)
	merged.ID = target.ID
	var err error
	merged.children, err = m.mergeFields(source.children, target.children)
	return merged, err
}

func droppedAndChanged(f *schemaField) error {
	return fmt.Errorf("one side dropped the column %s, which the other added or changed", f.Name)
}

// adopt copies a column that only the source has.
func (m *columnMerger) adopt(f *schemaField) *schemaField {
	adopted := new(*f)
	if f.ID <= m.lastOfTarget {
		m.last++
		adopted.ID = m.last
	}
	adopted.children = nil
	for _, child := range f.children {
		adopted.children = append(adopted.children, m.adopt(child))
	}
	return adopted
}

func (f *schemaField) clone() *schemaField {
	cloned := new(*f)
	cloned.children = nil
	for _, child := range f.children {
		cloned.children = append(cloned.children, child.clone())
	}
	return cloned
}

// sameDefinition leaves out the id, the place and the children.
func (f *schemaField) sameDefinition(other *schemaField) bool {
	placed := *other
	placed.ID, placed.ParentID, placed.Name = f.ID, f.ParentID, f.Name
	return f.ownName == other.ownName && f.equal(&placed)
}

// mergeValue returns the side that changed, and false if both did differently.
func mergeValue[T any](base, source, target T, equal func(a, b T) bool) (T, bool) {
	if equal(base, target) {
		return source, true
	}
	return target, equal(base, source) || equal(source, target)
}
