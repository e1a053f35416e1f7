package rows

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

func TestFilters(t *testing.T) {
	base := newFixture(t).create("1 id int", "2 x double", "3 größe string", "4 day date", "5 ok boolean")
	base = base.add(base.data(`[{"id": 1, "x": -1.5, "größe": "it's", "day": "2025-05-19", "ok": true},
		{"id": 2, "x": "NaN", "größe": "", "day": "2025-05-20", "ok": false}, {"id": 3}, {"id": 4, "x": 7}]`))
	for filter, want := range map[string]string{
		" ": "1234", "id = 2": "2", "id<>2": "134", "id < 2": "1", "id <= 2": "12", "id > 3": "4", "id >= 3": "34",
		"x > -2": "14", "x != 7": "12", "x is null": "3", "x IS NOT NULL": "124", "id in (1, 4)": "14",
		"x NOT IN (7, -1.5)": "2", "größe = 'it''s'": "1", `"größe" = ''`: "2", "day > '2025-05-19'": "2", "ok = TRUE": "1",
		"id = 1 OR id = 2 AND id = 3": "1", "(id = 1 or id = 2) and ok = false": "2",
	} {
		ids := ""
		for _, row := range base.rows(filter) {
			ids += row[:1]
		}
		require.Equal(t, want, ids, filter)
	}
	for filter, want := range map[string]string{
		"total > 1": `no column "total"; it has id, x`, "id": "expected =, !=", "id = ": "a value of type int for id",
		"id = 1.5": "a value of type int", "id = null": "a value of type int", "day = 2025-05-19": "in single quotes",
		"größe = 'open": "a value of type string", "(id = 1": "a closing parenthesis", "id in (1 2)": "a comma",
		"id = 1 and": "a column at the end", "id = 1; drop": `AND, OR or the end at "; drop"`,
		strings.Repeat("(", 9000): "longer than",
	} {
		_, err := base.tryPreview(filter, 1)
		require.ErrorIs(t, err, fault.BadRequest, filter)
		require.ErrorContains(t, err, want, filter)
	}
}

func TestAFilterAndALimitSkipFiles(t *testing.T) {
	f := newFixture(t)
	empty := f.create("1 id long", "2 region string").partitionBy(2, "region")
	east := empty.data(`[{"id": 1, "region": "east"}, {"id": 2, "region": "east"}]`, "east")
	west := empty.data(`[{"id": 3, "region": "west"}]`, "west")
	full := empty.add(east, west)
	f.remove(west)
	f.workLimit = east.Bytes

	lines, _, err := f.compare(Query{From: empty.meta, To: full.meta, Filter: "region = 'east' AND id > 1"})
	require.NoError(t, err)
	require.Equal(t, []string{`+ 2 "east"`}, lines)
	lines, err = full.tryPreview("", 1)
	require.NoError(t, err)
	require.Equal(t, []string{`1 "east"`}, lines)
}
