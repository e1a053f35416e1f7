package iceberg

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

const sampleDefinitionJSON = `{"location": "s3://lake/t/",
	"properties": {"format-version": "1", "uuid": "reserved", "a": "b"},
 "schema": {"type": "struct", "schema-id": 4, "identifier-field-ids": [0], "fields": [
  {"id": 20, "name": "s", "required": false,
   "type": {"type": "struct", "fields": [{"id": 21, "name": "n", "required": false, "type": "int"}]}},
  {"id": 0, "name": "id", "required": true, "type": "long"}]},
 "partition-spec": {"spec-id": 3, "fields": [{"source-id": 0, "field-id": 1007, "name": "b",
  "transform": "bucket[2]"}]},
 "write-order": {"order-id": 5, "fields": [{"source-id": 21, "transform": "identity", "direction": "asc",
  "null-order": "nulls-last"}]}}`

func TestNewTableAssignsFreshIDs(t *testing.T) {
	def := decodedAs[TableDefinition](t, sampleDefinitionJSON)
	table, err := NewTable(def, sampleUUID, sampleNow())
	require.NoError(t, err)
	requireTableReadsBack(t, table)
	require.Equal(t, []Column{
		{1, -1, "s", "struct", false}, {3, 1, "s.n", "int", false}, {2, -1, "id", "long", true},
	}, table.Schema().Columns())
	require.Equal(t, []int{2}, table.Schema().identifiers)
	require.Equal(t, []PartitionField{{2, 1000, "b", "bucket[2]"}}, table.SpecByID(0).Fields)
	require.Equal(t, 3, table.sortOrderByID(1).fields[0].sourceID)
	require.Equal(t, []int{1, 3, 1000, 1}, []int{
		table.FormatVersion, table.LastColumnID, table.LastPartitionID, table.DefaultSortOrderID,
	})
	require.Equal(t, map[string]string{"a": "b", "write.parquet.compression-codec": "zstd"}, table.Properties)
	require.Equal(t, "s3://lake/t", table.Location)
	require.Equal(t, decodedAs[TableDefinition](t, sampleDefinitionJSON), def, "the definition must not change")
}

func TestNewTableRefusals(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{`"schema"`, `"other"`, "schema is missing"},
		{`"s3://lake/t/"`, `""`, "location is missing"},
		{`"1"`, `"4"`, "unsupported format version: v4"},
		{`"1"`, `"two"`, "format-version must be an integer"},
		{`"source-id": 0`, `"source-id": 2`, "Cannot find source column for partition field"},
		{`"source-id": 21`, `"source-id": 3`, "cannot find source column for sort field"},
		{`"int"`, `"timestamp_ns"`, "timestamp_ns is not supported until v3"},
		{`"int"`, `"int", "initial-default": 1`, "default is not supported until v3"},
	} {
		_, err := NewTable(decodedAs[TableDefinition](t, replacedOnce(t, sampleDefinitionJSON, c.old, c.replacement)),
			sampleUUID, sampleNow())
		requireFaultText(t, err, fault.BadRequest, c.want)
	}
}

func TestStagedCreateStartsFromNothing(t *testing.T) {
	const updates = `{"action":"add-schema","schema":{"type":"struct",
		"fields":[{"id":1,"name":"id","required":true,"type":"long"}]}},
		{"action":"set-current-schema","schema-id":-1},{"action":"set-location","location":"s3://lake/t"}`

	table, err := commitUpdates(NewTableEdit(), "["+updates+"]", sampleNow())
	require.NoError(t, err)
	requireTableReadsBack(t, table)
	require.Equal(t, []int{2, 999}, []int{table.FormatVersion, table.LastPartitionID})
	require.Empty(t, table.metadataLog)

	table, err = commitUpdates(NewTableEdit(), "["+updates+`,{"action":"upgrade-format-version","format-version":1},
		{"action":"assign-uuid","uuid":"`+sampleUUID+`"}]`, sampleNow())
	require.NoError(t, err)
	require.Equal(t, 1, table.FormatVersion)
	require.Equal(t, sampleUUID, table.UUID)

	_, err = commitUpdates(table.Edit(),
		"["+addSpecUpdate(`{"name":"id","transform":"identity","source-id":1,"field-id":1001}`)+"]", sampleNow())
	requireFaultText(t, err, fault.BadRequest, "sequential IDs that are required in v1")
	_, err = commitUpdates(table.Edit(), "["+appendUpdates(1, sampleNowMS)+"]", sampleNow())
	requireFaultText(t, err, fault.BadRequest, "Sequence number must be 0 in v1")
	_, err = commitUpdates(NewTableEdit(), `[{"action":"set-location","location":"s3://lake/t"}]`, sampleNow())
	requireFaultText(t, err, fault.BadRequest, "cannot find the current schema")
}
