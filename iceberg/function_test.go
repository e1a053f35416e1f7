package iceberg

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

const sampleFunctionJSON = `{"function-uuid": "` + sampleUUID +
	`", "format-version": 1, "location": "s3://lake/f", "secure": false, "x-function": [1],
 "definitions": [{"definition-id": "list<int>", "function-type": "udf", "current-version-id": 1,
  "parameters": [{"name": "xs", "type": {"type": "list", "element": "int"}}],
  "return-type": {"type": "struct", "fields": [{"name": "m",
   "type": {"type": "map", "key": "string", "value": "int"}}]},
  "versions": [{"version-id": 1, "timestamp-ms": 5, "on-null-input": "call",
   "representations": [{"type": "sql", "dialect": "trino", "sql": "f(xs)"}]}]}],
 "definition-log": [{"timestamp-ms": 5, "definition-versions": [{"definition-id": "list<int>", "version-id": 1}]}]}`

func TestParseFunctionKeepsAllButNulls(t *testing.T) {
	function, err := ParseFunction(
		[]byte(replacedOnce(t, sampleFunctionJSON, `"name": "xs"`, `"doc": null, "name": "xs"`)))
	require.NoError(t, err)
	require.Equal(t, []string{sampleUUID, "s3://lake/f"}, []string{function.UUID, function.Location})
	require.JSONEq(t, sampleFunctionJSON, string(function.JSON()))
}

func TestParseFunctionNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{sampleUUID, "f", "is not a UUID"},
		{`"format-version": 1`, `"format-version": 2`, "unsupported format version"},
		{`"secure": false`, `"secure": "no"`, "secure must be true or false"},
		{`"udf"`, `"udaf"`, "function-type"},
		{`"current-version-id": 1`, `"current-version-id": 2`, "cannot find the current version"},
		{`, "value": "int"`, ``, "value is missing"},
		{`"call"`, `"skip"`, "on-null-input"},
		{`"dialect": "trino", `, ``, "dialect is missing"},
		{`"definition-log"`, `"log"`, "definition-log is missing"},
	} {
		_, err := ParseFunction([]byte(replacedOnce(t, sampleFunctionJSON, c.old, c.replacement)))
		requireFaultText(t, err, fault.BadRequest, c.want)
	}
}
