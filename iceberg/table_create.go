package iceberg

import (
	"slices"
	"strconv"
	"time"

	"github.com/icefork/icefork/spec/fault"
)

// TableDefinition is what a request to create a table says about the table.
type TableDefinition struct {
	Schema        *Schema           `json:"schema"`
	PartitionSpec *PartitionSpec    `json:"partition-spec,omitempty"`
	WriteOrder    *SortOrder        `json:"write-order,omitempty"`
	Location      string            `json:"location,omitempty"`
	Properties    map[string]string `json:"properties,omitempty"`
}

// NewTable makes an empty table. Columns and partition fields get fresh ids,
// the same that Java would give them.
func NewTable(def TableDefinition, uuid string, now time.Time) (*Table, error) {
	if def.Schema == nil {
		return nil, fault.BadRequest.Errorf("Invalid table: schema is missing")
	}
	e := NewTableEdit()
	e.UUID, e.Location = uuid, trimLocation(def.Location)
	if err := e.setInitialProperties(def.Properties); err != nil {
		return nil, err
	}
	schema, newIDs, err := def.Schema.withFreshIDs()
	if err != nil {
		return nil, fault.BadRequest.Errorf("Invalid schema: %w", err)
	}
	e.addSchema(schema)

	if def.PartitionSpec != nil {
		spec := def.PartitionSpec.clone()
		spec.idsImplied = false
		for i, f := range spec.Fields {
			if newIDs[f.SourceID] == 0 {
				return nil, fault.BadRequest.Errorf("Cannot find source column for partition field: %s: %s(%d)",
					f.Name, f.Transform, f.SourceID)
			}
			spec.Fields[i].SourceID, spec.Fields[i].FieldID = newIDs[f.SourceID], firstPartitionFieldID+i
		}
		if err := e.addSpec(spec); err != nil {
			return nil, err
		}
	}
	if def.WriteOrder != nil {
		order := *def.WriteOrder
		if err := order.bind(def.Schema); err != nil {
			return nil, fault.BadRequest.Errorf("Invalid sort order: %w", err)
		}
		order.fields = slices.Clone(order.fields)
		for i, f := range order.fields {
			order.fields[i].sourceID = newIDs[f.sourceID]
		}
		if err := e.addSortOrder(&order); err != nil {
			return nil, err
		}
		e.DefaultSortOrderID = *e.lastSortOrderID
	}
	return e.Finish("", now)
}

func (e *TableEdit) setInitialProperties(properties map[string]string) error {
	// Old tables default to gzip, so a new one has to name the better codec.
	e.Properties["write.parquet.compression-codec"] = "zstd"
	for key, value := range properties {
		switch key {
		case "format-version":
			version, err := strconv.Atoi(value)
			if err != nil {
				return fault.BadRequest.Errorf("Invalid table: format-version must be an integer, not %q", value)
			}
			if err := checkFormatVersion(version); err != nil {
				return fault.BadRequest.Errorf("Invalid table: %w", err)
			}
			e.FormatVersion = version
		case "uuid", "snapshot-count", "current-snapshot-id", "current-snapshot-summary",
			"current-snapshot-timestamp-ms", "current-schema", "default-partition-spec", "default-sort-order":
			// Reserved: engines show these, and take them from the metadata itself.
		default:
			e.Properties[key] = value
		}
	}
	return nil
}
