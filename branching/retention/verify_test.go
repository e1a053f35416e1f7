package retention_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
)

func TestVerifyNamesWhatDamageAffects(t *testing.T) {
	const devHead = `(SELECT head_id FROM refs WHERE name = 'dev')`
	inOrders := []spec.Identifier{laketest.ID(orders)}
	for name, c := range map[string]struct {
		damage func(*lake)
		want   spec.Problem
	}{
		"a shared data file is missing": {
			func(l *lake) { l.OK(os.Remove(l.dataFiles("main", 3)[0])) },
			spec.Problem{Message: "there is no file", Refs: []string{"dev", "main", "v1"}, Tables: inOrders},
		},
		"a branch's data file is short": {
			func(l *lake) { l.OK(os.Truncate(l.dataFiles("dev", 9)[0], 1)) },
			spec.Problem{Message: "has 1 bytes", Refs: []string{"dev"}, Tables: inOrders},
		},
		"a manifest list is noise": {
			func(l *lake) { l.plant(pathOf(l.Metadata("dev").Current().ManifestList)) },
			spec.Problem{Message: "snap-", Refs: []string{"dev"}, Tables: inOrders},
		},
		"a past metadata file is missing": {
			func(l *lake) { l.OK(os.Remove(pathOf(l.Load("main^2", orders).Location))) },
			spec.Problem{Message: "metadata.json", Tables: inOrders},
		},
		"a tree node is changed": {
			func(l *lake) {
				l.Exec(l.T, `UPDATE nodes SET data = x'00' WHERE id = (SELECT tree_id FROM commits WHERE id = `+devHead+`)`)
			},
			spec.Problem{Message: "node", Refs: []string{"dev"}},
		},
		"a commit is changed": {
			func(l *lake) { l.Exec(l.T, `UPDATE commits SET body = x'00' WHERE id = `+devHead) },
			spec.Problem{Message: "another hash", Refs: []string{"dev"}},
		},
		"a commit has another parent": {
			func(l *lake) {
				l.Exec(l.T, `UPDATE commits SET parent_id = (SELECT MIN(id) FROM commits) WHERE id = `+devHead)
			},
			spec.Problem{Message: "other parents", Refs: []string{"dev"}},
		},
		"a head is missing": {
			func(l *lake) { l.Exec(l.T, `DELETE FROM commits WHERE id = `+devHead) },
			spec.Problem{Message: "is missing", Refs: []string{"dev"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.CreateTable("main", "sales.unharmed", 2, "month")
			l.NewTag("v1", "main")
			l.NewBranch("dev", "main")
			l.Write("dev", laketest.AddIn(3, 9))
			l.requireVerified()
			c.damage(l)
			result, err := l.reporter.Verify(l.Ctx)
			l.OK(err)
			require.Len(t, result.Problems, 1)
			require.Contains(t, result.Problems[0].Message, c.want.Message)
			result.Problems[0].Message = c.want.Message
			require.Equal(t, c.want, result.Problems[0])
		})
	}
}
