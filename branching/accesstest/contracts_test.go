package accesstest

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func referring(from, to spec.Identifier) spec.Rules {
	column := spec.ColumnContract{Name: "id", References: &spec.Reference{Table: to, Column: "id"}}
	return spec.Rules{Contracts: []spec.Contract{{Table: from, Columns: []spec.ColumnContract{column}}}}
}

func TestAReferenceTellsNothingOfATableThatTheWriterMayNotRead(t *testing.T) {
	l := newLake(t)
	l.OK(l.commit(l.root, "main", orders, laketest.Add(7)))
	l.OK(l.commit(l.root, "main", secret, laketest.Add(1, 2)))
	ann := l.as("ann", readSales, writeSales)
	refused := func(op sim.Operation) {
		err := l.commit(ann, "main", orders, op)
		l.forbidden(err)
		require.NotContains(t, err.Error(), marker)
		require.Empty(t, branching.AsFailure(err).Violations)
	}

	l.MustSetRules("main", referring(orders, secret))
	l.OK(l.commit(ann, "main", orders, laketest.Add(7)))
	refused(laketest.Add(8))
	rules, err := l.Rules(ann, "main")
	l.OK(err)
	shown, err := json.Marshal(rules)
	l.OK(err)
	require.NotContains(t, string(shown), marker)

	l.MustSetRules("main", referring(secret, orders))
	l.OK(l.commit(ann, "main", orders, laketest.Add(8)))
	refused(sim.Delete(sim.WithIDs(7)))
}
