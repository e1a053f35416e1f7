package rules

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestValidateNamesTheFieldAndTheMistake(t *testing.T) {
	const orders = `"table": {"namespace": ["sales"], "name": "orders"}`
	contract := func(rest string) string { return `{"contracts": [{` + orders + `, ` + rest + `}]}` }
	column := func(second string) string { return contract(`"columns": [{"name": "a"}, ` + second + `]`) }
	for document, want := range map[string]string{
		`{}`: "",
		column(`{"name": "b", "min": 1, "max": 1}`):                                   "",
		column(`{"name": "b", "min": 1, "max": null}`):                                "",
		column(`{"name": "b", "min": "10", "max": "9"}`):                              "",
		column(`{"name": "b", "type": "TimestampTZ", "min": "2025-05-19T06:00:00Z"}`): "",

		`{"merge-only-except": [{"namespace": ["a"]}, {}]}`:    `^merge-only-except\[1\]: .*namespace`,
		`{"merge-only-except": [{"name": "orders"}]}`:          `^merge-only-except\[0\]: .*namespace`,
		`{"required-checks": ["a", " "]}`:                      `^required-checks\[1\]: a check's name is 1 to 255 bytes`,
		`{"contracts": [{"table": {"namespace": ["sales"]}}]}`: `^contracts\[0\].table: .*name`,
		`{"contracts": [{` + orders + `}, {` + orders + `}]}`:  `^contracts\[1\].table: sales.orders has a contract already`,
		contract(`"min-rows": -1`):                             `^contracts\[0\].min-rows: it cannot be negative`,
		contract(`"exact-columns": true`):                      `^contracts\[0\].exact-columns: it needs the list of columns`,

		column(`{}`):            `^contracts\[0\].columns\[1\].name: each column needs a name of its own`,
		column(`{"name": "a"}`): `\[1\].name: each column needs a name of its own`,
		column(`{"name": "b", "type": "varchar"}`): `\[1\].type: "varchar" is not a type.*such as long`,
		column(
			`{"name": "b", "type": "decimal(50, 2)"}`): `\[1\].type: the precision of decimal\(50, 2\) must be from 1 to 38; `,
		column(`{"name": "b", "type": "int", "min": 0.5}`):          `\[1\].min: 0.5 is not a value of type int`,
		column(`{"name": "b", "type": "double", "max": "NaN"}`):     `\[1\].max: "NaN" is not a value of type double`,
		column(`{"name": "b", "type": "list", "max": 3}`):           `\[1\].max: 3 is not a value of type list`,
		column(`{"name": "b", "max": [3]}`):                         `\[1\].max: it takes a number or a string`,
		column(`{"name": "b", "type": "long", "min": 2, "max": 1}`): `\[1\].max: 1 is below the min, 2`,
		column(`{"name": "b", "min": 2, "max": 1}`):                 `\[1\].max: 1 is below the min, 2`,

		contract(`"unique": [["a"], []]`):                       `\].unique\[1\]: it takes the names of one or more columns`,
		contract(`"unique": [["a", "a"]]`):                      `\].unique\[0\]: .*each once`,
		column(`{"name": "b", "accepted-values": []}`):          `\[1\].accepted-values: it takes at least one`,
		column(`{"name": "b", "accepted-values": [1, null]}`):   `\[1\].accepted-values\[1\]: .*null passes`,
		column(`{"name": "b", "references": {"column": "id"}}`): `\[1\].references.table: `,
		column(`{"name": "b", "references": {` + orders + `}}`): `\[1\].references.column: `,

		column(`{"name": "b", "type": "int", "accepted-values": ["x"]}`): `accepted-values: "x" is not a value of type int`,
	} {
		var r spec.Rules
		require.NoError(t, json.Unmarshal([]byte(document), &r))
		if err := Validate(r); want == "" {
			require.NoError(t, err, document)
		} else {
			require.ErrorIs(t, err, fault.BadRequest, document)
			require.Regexp(t, want, err.Error())
		}
	}
}
