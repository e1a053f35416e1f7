package accesstest

import (
	"context"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// refusesRows checks the preview, and the diff from the root commit.
func (l *lake) refusesRows(ctx context.Context, at, table string, kind fault.Kind, text string) {
	l.T.Helper()
	l.Refused(laketest.ErrorOf(l.Rows(ctx, spec.RowsQuery{Ref: at, Table: table}, 0)), kind, text)
	log := l.WholeLog(spec.LogFilter{Ref: at}, 100)
	refs := spec.DiffQuery{From: "@" + log[len(log)-1].Hash, To: at}
	l.Refused(laketest.ErrorOf(l.DiffRows(ctx, spec.RowDiffQuery{DiffQuery: refs, Table: table}, spec.Page{})), kind, text)
}

func TestTheRowsOfAHiddenTableDoNotExist(t *testing.T) {
	l := newLake(t)
	l.refusesRows(l.ann(readSales), "main", secret.String(), fault.NoSuchTable, "Table does not exist")
	preview, err := l.Rows(l.root, spec.RowsQuery{Ref: "main", Table: secret.String()}, 0)
	l.OK(err)
	require.NotEmpty(t, preview.Rows)
}

func TestAManifestIsNoWayToReadAnotherTablesRows(t *testing.T) {
	l := newLake(t)
	ann, own := l.ann(writeSales), laketest.ID("sales.own")
	l.must(l.Catalog.CreateTable(ann, l.Name("ann.dev", own), sim.Definition(2, "month")))
	pretended := *l.Load("ann.dev", own.String()).Metadata
	pretended.Properties = maps.Clone(pretended.Properties)
	pretended.Properties[iceberg.DataPathProperty] = filesFolder(l.Load("main", secret.String()).Metadata) + "/data"
	commit, err := l.Engine.Plan(&pretended, laketest.Add(1))
	l.OK(err)
	l.must(l.Catalog.CommitTable(ann, l.Name("ann.dev", own).Ref,
		catalog.TableChange{Table: own, Updates: commit.Updates}))

	for _, caller := range []context.Context{ann, l.root} {
		l.refusesRows(caller, "ann.dev", own.String(), fault.BadRequest, "lies outside the table's own folders")
	}
}

func TestAMergeShowsNoRowOrColumnOfAHiddenTable(t *testing.T) {
	l := newLake(t)
	ann := l.ann(mergeMain)
	l.OK(l.commit(l.root, "ann.dev", secret, laketest.Add(8)))
	l.OK(l.commit(l.root, "main", secret, laketest.Add(8)))
	for _, options := range []spec.MergeOptions{{}, {Key: []string{"nr"}}} {
		l.forbidden(laketest.ErrorOf(l.Merge(ann, "main", spec.MergeRequest{Source: "ann.dev", MergeOptions: options})))
		l.forbidden(laketest.ErrorOf(l.FastForward(ann, "ann.dev", spec.FastForwardRequest{MergeOptions: options})))
	}
}

func TestPreparedRowsAreNoWayPastRequiredChecksOrHiddenTables(t *testing.T) {
	l := newLake(t)
	ann := l.ann(mergeMain)
	l.OK(l.commit(ann, "ann.dev", orders, laketest.Add(8)))
	merge := func(ctx context.Context, table spec.Identifier) error {
		prepared := spec.Prepared{
			Base: "main", Source: "ann.dev", Target: "main", Result: "main", Tables: []spec.Identifier{table},
		}
		return laketest.ErrorOf(l.Merge(ctx, "main", spec.MergeRequest{Source: "ann.dev", Prepared: &prepared}))
	}
	l.Refused(merge(ann, secret), fault.BadRequest, "has no table")

	l.MustSetRules("main", spec.Rules{RequiredChecks: []string{"totals"}})
	l.Refused(merge(ann, orders), fault.Forbidden, "totals")
	checker := l.as("ann", readSales, mergeMain, grant(spec.PrivilegeCheck, "", "totals"))
	l.Refused(merge(checker, orders), fault.RuleViolation, "totals")
}

func TestAPlanDiffersOnlyFromAVersionThatTheCallerReads(t *testing.T) {
	l := newLake(t)
	ann := l.ann()
	l.OK(l.commit(ann, "ann.dev", orders, laketest.Add(7)))
	older, from := l.Metadata("ann.dev").Current().ID, l.HeadRef("ann.dev")
	l.OK(l.commit(ann, "ann.dev", orders, laketest.Add(8)))
	name := l.Name("ann.dev", orders)
	_, page, err := l.Catalog.PlanDiffering(ann, name, scan.Request{}, from)
	l.OK(err)
	require.Len(t, page.Tasks(scan.Standard).FileTasks, 1)

	_, _, err = l.Catalog.PlanDiffering(ann, name, scan.Request{SnapshotID: &older}, from)
	l.Refused(err, fault.BadRequest, "current snapshot")
	l.OK(l.rename(l.root, "main", orders, laketest.ID(marker+".orders")))
	_, _, err = l.Catalog.PlanDiffering(ann, name, scan.Request{}, "main")
	l.Refused(err, fault.BadRequest, "0 times")
}
