package iceberg

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

const sampleViewJSON = `{"view-uuid": "` + sampleUUID +
	`", "format-version": 1, "location": "s3://lake/v", "properties": {"a": "b"},
 "schemas": [{"type": "struct", "schema-id": 0, "fields": [{"id": 0, "name": "n", "required": false, "type": "int"}]}],
 "current-version-id": 1,
 "versions": [{"version-id": 1, "timestamp-ms": 10, "schema-id": 0, "summary": {"engine": "spark"},
  "default-catalog": "c",
  "default-namespace": ["sales"], "x-version": 1,
   "representations": [{"type": "sql", "sql": "select 1", "dialect": "spark", "x-query": 1}]}],
 "version-log": [{"timestamp-ms": 10, "version-id": 1}], "x-view": 1}`

func viewVersionJSON(sql, dialect string) string {
	return fmt.Sprintf(`{"version-id":1,"timestamp-ms":20,"schema-id":0,"summary":{},"default-namespace":[],
		"representations":[{"type":"sql","sql":%q,"dialect":%q}]}`, sql, dialect)
}

func replaceViewUpdates(sql, dialect string) string {
	return `{"action":"add-view-version","view-version":` + viewVersionJSON(sql, dialect) +
		`},{"action":"set-current-view-version","view-version-id":-1}`
}

func parsedView(t testing.TB, document string) *View {
	t.Helper()
	view, err := ParseView([]byte(document))
	require.NoError(t, err)
	return view
}

func commitViewUpdates(view *View, updatesJSON string) (*View, error) {
	var updates []ViewUpdate
	if err := json.Unmarshal([]byte(updatesJSON), &updates); err != nil {
		return nil, err
	}
	return view.Apply(updates, sampleNow())
}

func viewAfter(t *testing.T, view *View, updates string) *View {
	t.Helper()
	next, err := commitViewUpdates(view, "["+updates+"]")
	require.NoError(t, err)
	require.Equal(t, next.JSON(), parsedView(t, string(next.JSON())).JSON())
	return next
}

func TestParseViewLosesNothing(t *testing.T) {
	view := parsedView(t, sampleViewJSON)
	require.JSONEq(t, sampleViewJSON, string(view.JSON()))
	require.Equal(t, []string{"select 1"}, view.SQL())

	_, err := ParseView([]byte(replacedOnce(t, sampleViewJSON, `"current-version-id": 1`, `"current-version-id": 2`)))
	requireFaultText(t, err, fault.BadRequest, "cannot find the current version, with id 2")
}

func TestNewViewHasOneVersion(t *testing.T) {
	def := decodedAs[ViewDefinition](t, `{"location":"s3://lake/v","schema":`+oneFieldSchema("int", "")+
		`,"view-version":`+replacedOnce(t, viewVersionJSON("select 2", "trino"), `"schema-id":0`, `"schema-id":7`)+`}`)
	view, err := NewView(def, sampleUUID, sampleNow())
	require.NoError(t, err)
	require.Equal(t, []string{"select 2"}, parsedView(t, string(view.JSON())).SQL())
	require.Equal(t, []viewLogEntry{{20, 1}}, view.log)

	def.Version = nil
	_, err = NewView(def, sampleUUID, sampleNow())
	requireFaultText(t, err, fault.BadRequest, "view-version is missing")
}

func TestViewKeepsABoundedHistory(t *testing.T) {
	base := parsedView(t, sampleViewJSON)
	second := viewAfter(t, base, replaceViewUpdates("select 2", "Spark"))
	require.Equal(t, []string{"select 2"}, second.SQL())
	require.Equal(t, []string{"select 1"}, base.SQL())
	require.Same(t, second,
		viewAfter(t, second, replaceViewUpdates("select 2", "Spark")+`,{"action":"set-properties","updates":{"a":"b"}}`))

	rolledBack := viewAfter(t, second, `{"action":"set-current-view-version","view-version-id":1}`)
	require.Equal(t, []viewLogEntry{{10, 1}, {20, 2}, {sampleNowMS, 1}}, rolledBack.log)

	capped := viewAfter(t, rolledBack,
		replaceViewUpdates("select 3", "spark")+`,{"action":"set-properties","updates":{"version.history.num-entries":"2"}}`)
	require.Len(t, capped.versions, 2)
	require.Nil(t, capped.version(1))
	require.Equal(t, []viewLogEntry{{20, 3}}, capped.log)
}

func TestViewRefusals(t *testing.T) {
	view := parsedView(t, sampleViewJSON)
	changed := func(old, replacement string) string {
		return replacedOnce(t, replaceViewUpdates("select 2", "spark"), old, replacement)
	}
	for _, c := range []struct{ updates, want string }{
		{`{"action":"add-snapshot"}`, `unknown action "add-snapshot"`},
		{`{"action":"add-view-version"}`, "view-version is missing"},
		{`{"action":"assign-uuid","uuid":"other"}`, "Cannot reassign uuid"},
		{`{"action":"upgrade-format-version","format-version":2}`, "unsupported format version: v2"},
		{`{"action":"set-current-view-version","view-version-id":9}`, "unknown version: 9"},
		{`{"action":"set-properties","updates":{"version.history.num-entries":"0"}}`, "must be positive but was 0"},
		{replaceViewUpdates("select 2", "trino"), "Cannot replace view due to loss of view dialects"},
		{changed(`"schema-id":0`, `"schema-id":4`), "Cannot add version with unknown schema: 4"},
		{changed(`"type":"sql"`, `"type":"substrait"`), "unsupported view representation"},
	} {
		_, err := commitViewUpdates(view, "["+c.updates+"]")
		requireFaultText(t, err, fault.BadRequest, c.want)
	}
	_, err := commitViewUpdates(view, "["+changed(`[{`, `[{"type":"sql","sql":"x","dialect":"SPARK"},{`)+"]")
	requireFaultText(t, err, fault.IllegalArgument, "Cannot add multiple queries for dialect spark")
	allowed := viewAfter(t, view, replaceViewUpdates("select 2", "trino")+
		`,{"action":"set-properties","updates":{"replace.drop-dialect.allowed":"true"}}`)
	require.Equal(t, []string{"select 2"}, allowed.SQL())
}

func TestViewRequirementComparesUUIDs(t *testing.T) {
	view := parsedView(t, sampleViewJSON)
	require.NoError(t, decodedAs[ViewRequirement](t, `{"type":"assert-view-uuid","uuid":"`+sampleUUID+`"}`).Check(view))
	other := decodedAs[ViewRequirement](t, `{"type":"assert-view-uuid","uuid":"x"}`)
	requireFaultText(t, other.Check(view), fault.CommitFailed,
		"Requirement failed: view UUID does not match: expected "+sampleUUID+" != x")
	requireFaultText(t, other.Check(nil), fault.CommitFailed, "view does not exist")
}
