package rows

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

func TestValuesAreTestedWithinStructsListsAndMaps(t *testing.T) {
	empty := newFixture(t).create("1 id long",
		`2 home {"type": "struct", "fields": [{"id": 5, "name": "zip", "type": "int", "required": false}]}`,
		`3 tags {"type": "list", "element-id": 6, "element": "int", "element-required": false}`,
		`4 sums {"type": "map", "key-id": 7, "key": "string", "value-id": 8, "value": "int", "value-required": false}`)
	full := empty.add(empty.data(`[
		{"id": 1, "home": {"zip": 1}, "tags": [1, 2], "sums": [{"key": "a", "value": 1}]},
		{"id": 2, "home": null, "tags": null, "sums": null},
		{"id": 3, "home": {"zip": 1}, "tags": [], "sums": []},
		{"id": 4, "home": {"zip": null}, "tags": [1, null, null], "sums": [{"key": "a", "value": 1}]},
		{"id": 5, "home": {"zip": 1}, "tags": [1], "sums": [{"key": "a", "value": 1}, {"key": "b", "value": null}]}]`))
	for name, want := range map[string]string{
		"home": "2", "home.zip": "24", "tags": "2", "tags.element": "4", "sums.key": "", "sums.value": "5",
	} {
		test := ValueTest{
			Clears: func(*manifest.Entry) bool { return false }, Passes: func(v value.Value) bool { return v != nil },
		}
		for _, column := range full.meta.Schema().Columns() {
			if column.Name == name {
				test.ColumnID = column.ID
			}
		}
		found, err := empty.f.reader().Failing(t.Context(), Arrivals{To: full.meta}, []ValueTest{test})
		require.NoError(t, err, name)
		ids := ""
		for _, row := range found[0].Rows {
			ids += string(row["id"])
		}
		require.Equal(t, want, ids, name)
	}
}

func TestAFileThatIsListedAgainRepeatsItsKeys(t *testing.T) {
	empty := newFixture(t).create("1 id long")
	file := empty.data(fiveRows)
	once := empty.add(file)
	found, err := empty.f.reader().Repeated(t.Context(), Arrivals{once.meta, once.add(file).meta}, []string{"id"})
	require.NoError(t, err)
	require.EqualValues(t, 10, found.Count)
}

func TestKeysMatchAcrossTablesWhateverTheirIDsAndWidths(t *testing.T) {
	f := newFixture(t)
	orders, customers := f.create("1 n long", "2 customer int"), f.create("1 id long")
	orders = orders.add(orders.data(`[{"customer": 4}, {"customer": null}, {"customer": 5}]`))
	customers = customers.add(customers.data(fiveRows))
	ids := Referenced{After: customers.meta, Column: "id"}
	found, err := f.reader().Unmatched(t.Context(), Arrivals{To: orders.meta}, "customer", ids)
	require.NoError(t, err)
	require.Equal(t, "1 [5]", fmt.Sprint(found.Count, found.Example))
}
