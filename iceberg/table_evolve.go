package iceberg

import (
	"slices"
	"strings"

	"github.com/icefork/icefork/spec/fault"
)

// lastAddedID, in an update, stands for what an earlier update of the same commit added.
const lastAddedID = -1

// resolveID returns the id that an update means.
func resolveID(what string, id int, lastAdded *int) (int, error) {
	if id != lastAddedID {
		return id, nil
	}
	if lastAdded == nil {
		return 0, fault.BadRequest.Errorf("Cannot set last added %[1]s: no %[1]s has been added", what)
	}
	return *lastAdded, nil
}

// trimLocation drops trailing slashes, as Java does when it loads a table.
func trimLocation(location string) string {
	for strings.HasSuffix(location, "/") && !strings.HasSuffix(location, "://") {
		location = location[:len(location)-1]
	}
	return location
}

func (e *TableEdit) assignUUID(id string) error {
	if e.base == nil {
		e.UUID = id
	} else if !strings.EqualFold(id, e.UUID) {
		return fault.BadRequest.Errorf("Cannot reassign uuid: %s is the table's identity on every branch", e.UUID)
	}
	return nil
}

func (e *TableEdit) upgradeFormatVersion(version int) error {
	if version < e.FormatVersion {
		return fault.BadRequest.Errorf("Cannot downgrade v%d table to v%d", e.FormatVersion, version)
	}
	e.FormatVersion = version
	return nil
}

func (e *TableEdit) addSchema(schema *Schema) {
	var id int
	e.Schemas, id = internSchema(e.Schemas, schema)
	e.lastSchemaID = &id
	e.LastColumnID = max(e.LastColumnID, schema.highestFieldID())
}

func (e *TableEdit) setCurrentSchema(id int) (err error) {
	e.CurrentSchemaID, err = resolveID("schema", id, e.lastSchemaID)
	if err == nil && e.Schema() == nil {
		return fault.BadRequest.Errorf("Cannot set current schema to unknown schema: %d", id)
	}
	return err
}

func (e *TableEdit) removeSchemas(ids []int) error {
	if slices.Contains(ids, e.CurrentSchemaID) {
		return fault.BadRequest.Errorf("Cannot remove the current schema")
	}
	e.Schemas = slices.DeleteFunc(e.Schemas, func(s *Schema) bool { return slices.Contains(ids, s.ID) })
	return nil
}

func (e *TableEdit) addSpec(given *PartitionSpec) error {
	spec := given.clone()
	spec.ID = 0
	for _, existing := range e.Specs {
		if existing.partitionsLike(spec) {
			e.lastSpecID = new(existing.ID)
			return nil
		}
		spec.ID = max(spec.ID, existing.ID+1)
	}
	schema := e.Schema()
	if schema == nil {
		return fault.BadRequest.Errorf("Cannot add a partition spec before there is a current schema")
	}
	if err := e.settlePartitionFieldIDs(spec); err != nil {
		return err
	}
	if err := spec.bind(schema, true); err != nil {
		return fault.BadRequest.Errorf("Invalid partition spec: %w", err)
	}
	e.Specs, e.lastSpecID = append(e.Specs, spec), new(spec.ID)
	e.LastPartitionID = max(e.LastPartitionID, spec.highestFieldID())
	return nil
}

// settlePartitionFieldIDs checks the ids of a new spec, or chooses them. In v1
// they count up from 1000. From v2 on, an id means the same values in every spec.
func (e *TableEdit) settlePartitionFieldIDs(spec *PartitionSpec) error {
	var earlier []PartitionField
	for _, existing := range e.Specs {
		earlier = append(earlier, existing.Fields...)
	}
	for i, f := range spec.Fields {
		switch {
		case e.FormatVersion == 1:
			if f.FieldID != firstPartitionFieldID+i {
				return fault.BadRequest.Errorf("Spec does not use sequential IDs that are required in v1: %s has id %d",
					f.Name, f.FieldID)
			}
		case spec.idsImplied:
			if at := slices.IndexFunc(earlier, f.sameValues); at >= 0 {
				spec.Fields[i].FieldID = earlier[at].FieldID
			} else {
				e.LastPartitionID = max(e.LastPartitionID+1, firstPartitionFieldID)
				spec.Fields[i].FieldID = e.LastPartitionID
			}
		case takesAnothersID(f, earlier):
			return fault.BadRequest.Errorf("Invalid partition spec: the id %d of %s belongs to a different partition field",
				f.FieldID, f.Name)
		}
	}
	return nil
}

func takesAnothersID(f PartitionField, earlier []PartitionField) (taken bool) {
	for _, other := range earlier {
		if other.FieldID != f.FieldID {
			continue
		}
		// A field that v1 dropped lives on with the void transform.
		if other.SourceID == f.SourceID &&
			(other.Transform == f.Transform || other.Transform == "void" || f.Transform == "void") {
			return false
		}
		taken = true
	}
	return taken
}

func (e *TableEdit) setDefaultSpec(id int) (err error) {
	e.DefaultSpecID, err = resolveID("spec", id, e.lastSpecID)
	return err
}

func (e *TableEdit) removeSpecs(ids []int) error {
	if slices.Contains(ids, e.DefaultSpecID) {
		return fault.BadRequest.Errorf("Cannot remove the default partition spec")
	}
	e.Specs = slices.DeleteFunc(e.Specs, func(s *PartitionSpec) bool { return slices.Contains(ids, s.ID) })
	return nil
}

func (e *TableEdit) addSortOrder(given *SortOrder) error {
	order := *given
	order.ID = unsortedOrderID + 1
	for _, existing := range e.SortOrders {
		if existing.Equal(given) {
			e.lastSortOrderID = new(existing.ID)
			return nil
		}
		order.ID = max(order.ID, existing.ID+1)
	}
	if len(order.fields) == 0 {
		order.ID = unsortedOrderID
	} else if schema := e.Schema(); schema == nil {
		return fault.BadRequest.Errorf("Cannot add a sort order before there is a current schema")
	} else if err := order.bind(schema); err != nil {
		return fault.BadRequest.Errorf("Invalid sort order: %w", err)
	}
	e.SortOrders, e.lastSortOrderID = append(e.SortOrders, &order), new(order.ID)
	return nil
}

func (e *TableEdit) setDefaultSortOrder(id int) (err error) {
	e.DefaultSortOrderID, err = resolveID("sort order", id, e.lastSortOrderID)
	return err
}
