package conflict

import (
	"maps"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec"
)

// Versions are three versions of one table. The source's changes go onto the target.
type Versions struct {
	Base, Source, Target *iceberg.Table
}

// MergeMetadata returns an edit of the target that has everything of the source's but its rows and its history, or a
// *Cause. Only a merge by row can rewrite files, and so give a column another id.
func MergeMetadata(v Versions, targetChanged, byRow bool) (*iceberg.TableEdit, error) {
	e := v.Target.Edit()
	version, ok := threeWay(v.Base.FormatVersion, v.Source.FormatVersion, v.Target.FormatVersion, same)
	if !ok {
		return nil, causef(spec.ReasonSchema, "the sides are at format versions %d and %d",
			v.Source.FormatVersion, v.Target.FormatVersion)
	}
	e.FormatVersion = max(version, v.Target.FormatVersion)
	if e.Location, ok = threeWay(v.Base.Location, v.Source.Location, v.Target.Location, same); !ok {
		return nil, causef(spec.ReasonProperties, "the location was set two ways")
	}
	byColumn := byRow && v.mustMergeColumns()
	if err := mergeSchemas(v, e, byColumn); err != nil {
		return nil, err
	}
	for _, mergeList := range []func(Versions, *iceberg.Table) error{specs.merge, sortOrders.merge} {
		if err := mergeList(v, &e.Table); err != nil {
			return nil, err
		}
	}
	for _, side := range []*iceberg.Table{v.Source, v.Target} {
		for _, change := range CompareColumns(v.Base, side) {
			if change.BreaksFiles && targetChanged {
				return nil, causef(spec.ReasonSchema, "%s, which the other side's rows need not fit", change)
			}
		}
	}
	var conflicting []string
	if e.Properties, conflicting = mergeProperties(v, e.Schema(), byColumn); len(conflicting) > 0 {
		return nil, propertyCause("properties", conflicting)
	}
	e.Refs, conflicting = mergeMaps(v.Base.OtherRefs(), v.Source.OtherRefs(), v.Target.OtherRefs())
	if len(conflicting) > 0 {
		return nil, propertyCause("table-level refs", conflicting)
	}
	if err := mergeCurrentRef(v, e); err != nil {
		return nil, err
	}
	if err := e.CarryRefs(v.Source); err != nil {
		return nil, causef(spec.ReasonSchema, "%v", err)
	}
	if byColumn && len(e.Snapshots) > len(v.Target.Snapshots) {
		return nil, causef(spec.ReasonSchema,
			"both sides changed the schema, and the source has table-level refs that need its own")
	}
	return e, nil
}

// mustMergeColumns reports whether neither side's schemas can stand for both.
func (v Versions) mustMergeColumns() bool {
	_, oneSided := threeWay(v.Base, v.Source, v.Target, schemas.same)
	return !oneSided || len(v.Target.RenumberingIn(v.Source))+len(v.Source.RenumberingIn(v.Target)) > 0
}

func mergeSchemas(v Versions, e *iceberg.TableEdit, byColumn bool) error {
	if !byColumn && v.mustMergeColumns() {
		return causef(spec.ReasonSchema, "both sides changed the schema, so their ids collide")
	}
	if !byColumn {
		if chosen, _ := threeWay(v.Base, v.Source, v.Target, schemas.same); chosen == v.Source {
			e.AdoptSchemas(v.Source)
		}
		return nil
	}
	if err := e.MergeColumns(v.Base, v.Source); err != nil {
		return causef(spec.ReasonSchema, "%v", err)
	}
	if bringsRenumberedIDs(v, e.RenumberingIn(v.Source)) {
		return causef(spec.ReasonSchema,
			"both sides added columns, and one also put its own in the partition spec, the sort order or the name mapping")
	}
	return nil
}

// bringsRenumberedIDs reports whether the source's metadata would name a column by an id that it no longer has.
// Renumbering leads from the merged table's ids to the source's.
func bringsRenumberedIDs(v Versions, renumbering iceberg.Renumbering) bool {
	var ids []int
	if !specs.same(v.Base, v.Source) {
		for _, s := range v.Source.Specs {
			for _, field := range s.Fields {
				ids = append(ids, field.SourceID)
			}
		}
	}
	if !sortOrders.same(v.Base, v.Source) {
		for _, order := range v.Source.SortOrders {
			ids = append(ids, order.SourceIDs()...)
		}
	}
	const mapping = iceberg.NameMappingProperty
	bringsMapping := v.Source.Properties[mapping] != "" && v.Target.Properties[mapping] == ""
	for merged, own := range renumbering {
		if bringsMapping || slices.Contains(ids, own) || slices.Contains(ids, merged) {
			return true
		}
	}
	return false
}

// mergeProperties merges key by key. Engines read files without field ids by the name mapping, so a mapping that
// one side set is first told of the columns that the other side added or renamed.
func mergeProperties(
	v Versions, merged *iceberg.Schema, byColumn bool,
) (properties map[string]string, conflicting []string) {
	const key = iceberg.NameMappingProperty
	if byColumn && v.Target.Properties[key] != "" {
		// The source's mapping may have other ids.
		properties, conflicting = mergeMaps(v.Base.Properties, v.Source.Properties, v.Target.Properties)
		properties[key] = iceberg.UpdateNameMapping(v.Target.Properties[key], v.Target.Schema(), merged)
		return properties, slices.DeleteFunc(conflicting, func(name string) bool { return name == key })
	}
	setMapping := func(t *iceberg.Table) bool {
		return t.Properties[key] != "" && t.Properties[key] != v.Base.Properties[key]
	}
	updated := func(side, other *iceberg.Table) map[string]string {
		properties := side.Properties
		if setMapping(side) && (setMapping(other) || !side.Schema().Equal(merged)) {
			properties = maps.Clone(properties)
			properties[key] = iceberg.UpdateNameMapping(properties[key], side.Schema(), merged)
		}
		return properties
	}
	return mergeMaps(v.Base.Properties, updated(v.Source, v.Target), updated(v.Target, v.Source))
}

// evolving is a list in the metadata whose items files refer to by id.
type evolving[T any] struct {
	name   string
	fields func(*iceberg.Table) (items *[]T, current, lastID *int)
	id     func(T) int
	equal  func(a, b T) bool
}

var (
	schemas = evolving[*iceberg.Schema]{
		name: "schema",
		fields: func(t *iceberg.Table) (*[]*iceberg.Schema, *int, *int) {
			return &t.Schemas, &t.CurrentSchemaID, &t.LastColumnID
		},
		id:    func(s *iceberg.Schema) int { return s.ID },
		equal: (*iceberg.Schema).Equal,
	}
	specs = evolving[*iceberg.PartitionSpec]{
		name: "partition spec",
		fields: func(t *iceberg.Table) (*[]*iceberg.PartitionSpec, *int, *int) {
			return &t.Specs, &t.DefaultSpecID, &t.LastPartitionID
		},
		id:    func(s *iceberg.PartitionSpec) int { return s.ID },
		equal: (*iceberg.PartitionSpec).Equal,
	}
	sortOrders = evolving[*iceberg.SortOrder]{
		name: "sort order",
		fields: func(t *iceberg.Table) (*[]*iceberg.SortOrder, *int, *int) {
			return &t.SortOrders, &t.DefaultSortOrderID, new(int)
		},
		id:    func(o *iceberg.SortOrder) int { return o.ID },
		equal: (*iceberg.SortOrder).Equal,
	}
)

// same compares the whole list and its counter. A change that was undone has still used up ids.
func (l evolving[T]) same(a, b *iceberg.Table) bool {
	aItems, aCurrent, aLast := l.fields(a)
	bItems, bCurrent, bLast := l.fields(b)
	return *aCurrent == *bCurrent && *aLast == *bLast &&
		slices.EqualFunc(*aItems, *bItems, func(x, y T) bool { return l.id(x) == l.id(y) && l.equal(x, y) })
}

// merge takes the source's evolution, but keeps what either side removed: the other's files may use that.
func (l evolving[T]) merge(v Versions, into *iceberg.Table) error {
	collision := causef(spec.ReasonSchema, "both sides changed the %s, so their ids collide", l.name)
	chosen, ok := threeWay(v.Base, v.Source, v.Target, l.same)
	if !ok {
		return collision
	}
	items, current, last := l.fields(into)
	sourceItems, _, sourceLast := l.fields(v.Source)
	for _, item := range *sourceItems {
		switch i := slices.IndexFunc(*items, func(own T) bool { return l.id(own) == l.id(item) }); {
		case i < 0:
			*items = append(*items, item)
		case !l.equal((*items)[i], item):
			return collision
		}
	}
	_, chosenCurrent, _ := l.fields(chosen)
	*current, *last = *chosenCurrent, max(*last, *sourceLast)
	return nil
}

// mergeCurrentRef merges the retention settings of the table's main branch.
func mergeCurrentRef(v Versions, e *iceberg.TableEdit) error {
	settings := func(t *iceberg.Table) iceberg.SnapshotRef {
		ref := t.Refs[iceberg.CurrentRef]
		ref.SnapshotID, ref.Type = 0, "branch"
		return ref
	}
	merged, ok := threeWay(settings(v.Base), settings(v.Source), settings(v.Target), same)
	if !ok {
		return propertyCause("table-level refs", []string{iceberg.CurrentRef})
	}
	if current := v.Target.Current(); current != nil {
		merged.SnapshotID = current.ID
		e.Refs[iceberg.CurrentRef] = merged
	}
	return nil
}
