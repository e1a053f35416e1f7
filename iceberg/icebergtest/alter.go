package icebergtest

import (
	"slices"

	"github.com/icefork/icefork/iceberg"
)

// Updates sends REST updates as they are.
func Updates(updates ...map[string]any) Operation {
	return Operation{alter: func(*iceberg.Table) []object { return updates }}
}

// SetProperty sets a table property.
func SetProperty(key, value string) Operation {
	return Updates(object{"action": "set-properties", "updates": object{key: value}})
}

// RemoveProperty removes a table property.
func RemoveProperty(key string) Operation {
	return Updates(object{"action": "remove-properties", "removals": []string{key}})
}

// Upgrade raises the format version.
func Upgrade(formatVersion int) Operation {
	return Updates(object{"action": "upgrade-format-version", "format-version": formatVersion})
}

// SetCurrent makes a snapshot the current one, as a rollback does.
func SetCurrent(snapshotID int64) Operation {
	return Updates(setRef(iceberg.CurrentRef, "branch", snapshotID))
}

// Tag puts a table-level tag on the current snapshot.
func Tag(name string) Operation {
	return Operation{alter: func(t *iceberg.Table) []object { return []object{setRef(name, "tag", t.Current().ID)} }}
}

// RemoveRef removes a table-level branch or tag.
func RemoveRef(name string) Operation {
	return Updates(object{"action": "remove-snapshot-ref", "ref-name": name})
}

// Expire removes every snapshot but those that refs name and the last keep of the current history. It deletes no file.
func Expire(keep int) Operation {
	return Operation{alter: func(t *iceberg.Table) (updates []object) {
		kept := map[int64]bool{}
		for _, ref := range t.Refs {
			kept[ref.SnapshotID] = true
		}
		history := History(t)
		for _, s := range history[:min(keep, len(history))] {
			kept[s.ID] = true
		}
		for _, s := range t.Snapshots {
			if !kept[s.ID] {
				updates = append(updates, object{"action": "remove-snapshots", "snapshot-ids": []int64{s.ID}})
			}
		}
		return updates
	}}
}

// AddColumn adds a column, which is null in every row unless it is one of ExtraColumns.
func AddColumn(name, columnType string, required bool) Operation {
	return editColumns(func(t *iceberg.Table, fields []object) []object {
		return append(fields, object{"id": t.LastColumnID + 1, "name": name, "type": columnType, "required": required})
	})
}

// DropColumn removes a column from the schema.
func DropColumn(name string) Operation {
	return editColumns(func(_ *iceberg.Table, fields []object) []object {
		return slices.DeleteFunc(fields, func(field object) bool { return field["name"] == name })
	})
}

// AlterColumn sets a member of a column's JSON: its "name", "type", "required" or a default.
func AlterColumn(name, member string, value any) Operation {
	return editColumns(func(_ *iceberg.Table, fields []object) []object {
		fields[slices.IndexFunc(fields, func(field object) bool { return field["name"] == name })][member] = value
		return fields
	})
}

func editColumns(edit func(*iceberg.Table, []object) []object) Operation {
	return Operation{alter: func(t *iceberg.Table) []object {
		schema := convert[object](t.Schema())
		schema["fields"] = edit(t, convert[[]object](schema["fields"]))
		return []object{{"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}}
	}}
}

// PartitionBy changes the default spec, to fields as Definition takes them. On v1, it can only add fields at the end.
func PartitionBy(terms ...string) Operation {
	return Operation{alter: func(t *iceberg.Table) []object {
		known, last := map[any]int{}, t.LastPartitionID
		for _, spec := range t.Specs {
			for _, field := range spec.Fields {
				known[field.Name] = field.FieldID
			}
		}
		fields := []object{}
		for _, term := range terms {
			id, found := known[partitionField(term, 0)["name"]]
			if !found {
				last++
				id = last
			}
			fields = append(fields, partitionField(term, id))
		}
		return []object{
			{"action": "add-spec", "spec": object{"fields": fields}}, {"action": "set-default-spec", "spec-id": -1},
		}
	}}
}

// SortBy changes the default sort order to one column.
func SortBy(column string) Operation {
	return Operation{alter: func(t *iceberg.Table) []object {
		columns := t.Schema().Columns()
		id := columns[slices.IndexFunc(columns, func(c iceberg.Column) bool { return c.Name == column })].ID
		field := object{"source-id": id, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}
		return []object{
			{"action": "add-sort-order", "sort-order": object{"order-id": 1, "fields": []object{field}}},
			{"action": "set-default-sort-order", "sort-order-id": -1},
		}
	}}
}
