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

func TestTheFeedTellsOnlyOfTheRulesThatItsReaderMayRead(t *testing.T) {
	l := newLake(t)
	l.MustSetRules("main", referring(secret, orders))
	l.MustSetRules("main", referring(orders, secret))
	feed, err := l.Events(l.as("ann", readSales), 0, spec.Page{})
	l.OK(err)
	require.Len(t, feed.Events[len(feed.Events)-1].After.Contracts, 1)
	shown, err := json.Marshal(feed)
	l.OK(err)
	require.NotContains(t, string(shown), marker)
}

func TestOnlyAnAdministratorOverridesRules(t *testing.T) {
	l := newLake(t)
	l.MustSetRules("main", spec.Rules{RequiredChecks: []string{"audit"}})
	l.NewBranch("dev", "main", laketest.Add(3))
	request := spec.MergeRequest{Source: "dev"}
	request.OverrideRules, request.Reason = true, "the auditor is down"
	l.forbidden(laketest.ErrorOf(l.Merge(l.as("ann", readAll, writeSales, mergeMain), "main", request)))
	l.must(l.Merge(l.root, "main", request))
}

func TestAFailedCheckStopsAMergeWithoutShowingItsDetails(t *testing.T) {
	l := newLake(t)
	l.NewBranch("dev", "main", laketest.Add(3))
	l.must(l.ReportCheck(l.root, "dev", spec.CheckRequest{Name: "audit", Status: spec.CheckFailed, Details: marker}))
	require.ErrorContains(t, l.merge(l.root, "dev", "main"), marker)
	err := l.merge(l.as("ann", readSales, mergeMain), "dev", "main")
	require.ErrorContains(t, err, `"audit" failed`)
	require.NotContains(t, err.Error(), marker)
}
