package sqlname

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// In each case a capital X is in a qualifier, and a small x is not. A ~ stands for a backtick.
func TestOnlyQualifiersAreReplaced(t *testing.T) {
	for dialect, cases := range map[string][]string{
		"trino": {
			`SELECT "X".t.x, t."x" AS "x" FROM c."a.X" /* x.y */ . "x"`,
			`SELECT '"x".t', 'it''s "x".t', "X".t.* FROM "a""X".t`,
			`SELECT '\', "X".t, '"x".t'`,
			"SELECT 1 -- it's \"x\".t\nFROM \"X\"\n.t",
			`SELECT /* /* "x".t */ "X".t`,
			`SELECT "it's".x, "X".t, "--".x, "X".t`,
			`SELECT "X".t /* "x".t`,
			`SELECT "X".t, "`,
		},
		"Spark": {
			`SELECT "x", "~x~.t", ~x~ FROM ~a~~X~.t`,
			`SELECT 'it\'s ~x~.t', "\"~x~.t", ~X~.t`,
			`SELECT r'\', ~X~.t, '~x~.t'`,
			`SELECT /* /* */ ~x~.t */ ~größe X~.t`,
			"SELECT 1 -- \\\n ~x~.t\nFROM ~X~.t",
			`SELECT * FROM "X".t`,
		},
	} {
		for _, sql := range cases {
			sql = strings.ReplaceAll(sql, "~", "`")
			replaced := Replace(strings.ReplaceAll(sql, "X", "x"), dialect, func(q Qualifier) string {
				return strings.ReplaceAll(q.Text, "x", "X")
			})
			require.Equal(t, sql, replaced)
		}
	}
}

func TestABareQualifierGetsQuotes(t *testing.T) {
	catalog := func(q Qualifier) string {
		if q.Before == 0 && q.After == 2 {
			return `a-"b"`
		}
		return q.Text
	}
	require.Equal(t, `SELECT t.n FROM "a-""b""".db.t`, Replace("SELECT t.n FROM c.db.t", "trino", catalog))
	require.Equal(t, "SELECT t.n FROM `a-\"b\"`.db.t", Replace("SELECT t.n FROM c.db.t", "spark", catalog))
}
