package merge_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func (l *lake) createView(branch, name, sql string) {
	l.T.Helper()
	text, err := json.Marshal(map[string]any{
		"schema": sim.Definition(2).Schema,
		"view-version": map[string]any{
			"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": map[string]string{},
			"default-namespace": []string{"sales"},
			"representations":   []map[string]string{{"type": "sql", "sql": sql, "dialect": "spark"}},
		},
	})
	l.OK(err)
	var definition iceberg.ViewDefinition
	l.OK(json.Unmarshal(text, &definition))
	_, err = l.Catalog.CreateView(l.Ctx, l.Name(branch, laketest.ID(name)), definition)
	l.OK(err)
}

func (l *lake) dropNamespace(branch, name string) {
	l.T.Helper()
	l.OK(l.Catalog.Drop(l.Ctx, spec.KindNamespace, l.Name(branch, laketest.NamespaceID(name))))
}

func (l *lake) updateNamespace(branch, name string, updates map[string]string, removals ...string) {
	l.T.Helper()
	_, err := l.Catalog.UpdateNamespace(l.Ctx, l.Name(branch, laketest.NamespaceID(name)), updates, removals)
	l.OK(err)
}

// namespaceProperties leaves out the location, which the catalog sets.
func (l *lake) namespaceProperties(at, name string) map[string]string {
	l.T.Helper()
	stored, err := l.Catalog.NamespaceProperties(l.Ctx, l.Name(at, laketest.NamespaceID(name)))
	l.OK(err)
	properties := map[string]string{}
	for key, value := range stored {
		if key != "location" {
			properties[key] = value
		}
	}
	return properties
}

func bothWays(t *testing.T, test func(t *testing.T, source, target string)) {
	t.Parallel()
	t.Run("dev into main", func(t *testing.T) { test(t, "dev", "main") })
	t.Run("main into dev", func(t *testing.T) { test(t, "main", "dev") })
}

func TestAChangeOnOneSideIsTakenInOneCommitWithTwoParents(t *testing.T) {
	l := forked(t, 2)
	base, main := l.HeadCommit("main").Hash, l.HeadCommit("main").Hash
	l.Write("dev", laketest.Overwrite(1, 5), laketest.AddIn(3, 6))
	outcome := l.merge("dev", "main", tableOrFail).gives(3, 4, 5, 6)
	require.Equal(t, base, outcome.Base)
	require.Equal(t, []spec.Change{
		{Kind: spec.KindTable, Identifier: laketest.ID(orders), Change: spec.ChangeChanged},
	}, outcome.Changes)
	require.Empty(t, outcome.Warnings)
	require.Equal(t, []string{main, l.HeadCommit("dev").Hash}, l.HeadCommit("main").Parents)
	require.Empty(t, l.diff("main", "dev"))
	require.Equal(t, spec.StatusUpToDate, l.merge("dev", "main", tableOrFail).succeeds().Status)
}

func TestTheSameChangeOnBothSidesMerges(t *testing.T) {
	l := forked(t, 2)
	l.CreateTable("main", "sales.old", 2)
	l.merge("main", "dev", tableOrFail).succeeds()
	l.NewBranch("fix", "main")
	l.Write("fix", laketest.Overwrite(1, 5))
	for _, branch := range []string{"main", "dev"} {
		l.cherryPick(branch, "fix").succeeds()
		l.DropTable(branch, "sales.old")
	}
	l.merge("dev", "main", tableOrFail).gives(3, 4, 5)
	require.False(t, l.HasTable("main", "sales.old"))
}

func TestOneNameCreatedOnBothSidesConflicts(t *testing.T) {
	l := forked(t, 2)
	l.CreateTable("main", "sales.a", 2)
	l.CreateTable("dev", "sales.a", 2)
	l.CreateTable("main", "sales.b", 2)
	l.createView("dev", "sales.b", "SELECT 1")
	l.Write("dev", laketest.AddIn(1, 5))
	conflicts := l.merge("dev", "main", partitionOrUnion).conflicts()
	require.Len(t, conflicts, 2, "every conflict is reported")
	for i, name := range []string{"sales.a", "sales.b"} {
		require.Equal(t, laketest.ID(name), conflicts[i].Identifier)
		require.Equal(t, spec.ReasonBothCreated, conflicts[i].Reason)
	}
}

func TestDeletedAndChangedConflictsAndSaysWhoDropped(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", laketest.AddIn(1, 5))
		l.DropTable("dev", orders)
		require.Contains(t, l.merge(source, target, partitionOrUnion).conflictsAs(spec.ReasonDeletedAndChanged).Message,
			"dev dropped")
	})
}

func TestDropAndCreateAgainConflictsWithAWrite(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", laketest.AddIn(1, 5))
		l.DropTable("dev", orders)
		l.CreateTable("dev", orders, 2, "month")
		l.merge(source, target, partitionOrUnion).conflictsAs(spec.ReasonDeletedAndChanged)
	})
}

func TestExpiryAloneNeverConflicts(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", sim.Expire(1))
		l.Write("dev", laketest.Overwrite(1, 5))
		l.merge(source, target, tableOrFail).gives(3, 4, 5)

		l = forked(t, 2)
		l.Write("main", sim.Expire(1))
		l.DropTable("dev", orders)
		l.merge(source, target, tableOrFail).succeeds()
		require.False(t, l.HasTable(target, orders))
	})
}

func TestAddingUnderADroppedNamespaceConflicts(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		for _, create := range []func(*lake){
			func(l *lake) { l.CreateTable("main", "sales.new", 2) },
			func(l *lake) { l.createView("main", "sales.new", "SELECT 1") },
			func(l *lake) { l.CreateNamespace("main", "sales.eu") },
		} {
			l := forked(t, 2)
			l.DropTable("dev", orders)
			l.dropNamespace("dev", "sales")
			create(l)
			l.merge(source, target, byDefault).conflictsAs(spec.ReasonNamespaceDeleted)
		}
	})
}

func TestNamespacePropertiesMergeKeyByKey(t *testing.T) {
	l := emptyLake(t)
	l.CreateNamespace("main", "sales", "kept", "1", "removed", "1")
	l.NewBranch("dev", "main")
	l.CreateNamespace("main", "hr", "a", "1", "same", "1")
	l.CreateNamespace("dev", "hr", "b", "2", "same", "1")
	l.updateNamespace("main", "sales", laketest.Pairs("a", "1"))
	l.updateNamespace("dev", "sales", laketest.Pairs("b", "2"), "removed")
	l.merge("dev", "main", tableOrFail).succeeds()
	require.Equal(t, laketest.Pairs("a", "1", "b", "2", "same", "1"), l.namespaceProperties("main", "hr"))
	require.Equal(t, laketest.Pairs("a", "1", "b", "2", "kept", "1"), l.namespaceProperties("main", "sales"))

	l.updateNamespace("main", "sales", laketest.Pairs("owner", "ann"))
	l.updateNamespace("dev", "sales", laketest.Pairs("owner", "bob"))
	require.Contains(t, l.merge("dev", "main", byDefault).conflictsAs(spec.ReasonProperties).Message, "owner")
}

func TestAWriteFollowsARename(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.Write("main", laketest.Overwrite(1, 5))
		l.RenameTable("dev", orders, "sales.renamed")
		l.merge(source, target, tableOrFail).succeeds()
		l.RequireRowsOf(target, "sales.renamed", 3, 4, 5)
		require.False(t, l.HasTable(target, orders))
	})
}

func TestAppendsFollowTwoTablesThatSwappedNames(t *testing.T) {
	l := forked(t, 2)
	l.CreateTable("main", "sales.next", 2)
	l.merge("main", "dev", byDefault).succeeds()
	l.RenameTable("dev", orders, "sales.spare")
	l.RenameTable("dev", "sales.next", orders)
	l.RenameTable("dev", "sales.spare", "sales.next")
	l.WriteTo("dev", "sales.next", laketest.AddIn(1, 5))
	l.Write("main", laketest.AddIn(1, 6))
	l.WriteTo("main", "sales.next", laketest.AddIn(1, 7))
	l.merge("dev", "main", byDefault).gives(7)
	l.RequireRowsOf("main", "sales.next", 1, 2, 3, 4, 5, 6)
}

func TestRenamesThatConflict(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		for reason, onMain := range map[string]func(*lake){
			spec.ReasonRenamed:           func(l *lake) { l.RenameTable("main", orders, "sales.other") },
			spec.ReasonDeletedAndChanged: func(l *lake) { l.DropTable("main", orders) },
			spec.ReasonBothCreated:       func(l *lake) { l.CreateTable("main", "sales.renamed", 2) },
		} {
			l := forked(t, 2)
			l.RenameTable("dev", orders, "sales.renamed")
			onMain(l)
			l.merge(source, target, byDefault).conflictsAs(reason)
		}
	})
}

// crissCross merges main and dev into each other at once, which leaves them two best common ancestors.
func (l *lake) crissCross(intoMain, intoDev spec.MergeOptions) {
	l.T.Helper()
	main := l.HeadRef("main")
	l.merge("dev", "main", intoMain).succeeds()
	l.merge(main, "dev", intoDev).succeeds()
}

func TestCrissCrossedAppendsMergeEachRowOnce(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := forked(t, version)
		for id := int64(5); id < 11; id += 2 {
			l.Write("main", laketest.AddIn(1, id))
			l.Write("dev", laketest.AddIn(1, id+1))
			l.crissCross(byDefault, byDefault)
		}
		l.Write("dev", laketest.AddIn(1, 11))
		l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	})
}

func TestSidesThatReachedTheSameFileByDifferentMergesStillOnlyAppended(t *testing.T) {
	l := forked(t, 2)
	l.NewBranch("other", "main")
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", compact)
	l.fastForward("dev", "main", byDefault).succeeds()
	l.merge("dev^1", "main", byDefault).succeeds()
	l.merge("dev", "main", byDefault).succeeds()
	l.Write("other", laketest.AddIn(1, 6))
	l.merge("other", "main", byDefault).gives(1, 2, 3, 4, 5, 6)
}

func TestRowIDsDoNotStandInTheWayOfABaseThatIsNeverStored(t *testing.T) {
	l := forked(t, 3)
	l.Write("main", laketest.AddIn(1, 5), sim.Update(sim.WithIDs(5), 9))
	// The longer history is the one that the other is combined onto.
	l.Write("dev", laketest.AddIn(2, 6), laketest.AddIn(2, 7), laketest.AddIn(2, 8))
	updated := l.HeadRef("main")
	l.merge("dev", "main", partitionOrFail).succeeds()
	l.fastForward("dev", updated, partitionOrFail).succeeds()
	l.Write("dev", laketest.AddIn(2, 9))
	l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5, 6, 7, 8, 9)
}

func TestCrissCrossedAncestorsThatConflictNeedBothSidesToAgree(t *testing.T) {
	for _, agree := range []bool{false, true} {
		l := forked(t, 2)
		l.Write("main", laketest.Overwrite(1, 5))
		l.Write("dev", laketest.Overwrite(1, 6))
		if agree {
			l.crissCross(taking(byDefault, spec.TakeTarget), taking(byDefault, spec.TakeSource))
			l.merge("dev", "main", partitionOrUnion).gives(3, 4, 5)
		} else {
			l.crissCross(taking(byDefault, spec.TakeTarget), taking(byDefault, spec.TakeTarget))
			require.NotContains(t, l.merge("dev", "main", partitionOrUnion).clashes().Message, "created")
		}
	}
}

func TestMergeOptionsOfTheCommit(t *testing.T) {
	l := forked(t, 2)
	l.Write("main", laketest.AddIn(1, 5))
	l.Write("dev", laketest.AddIn(1, 6))
	call := func(request spec.MergeRequest) attempt {
		request.Source = "dev"
		return l.try("main", func() (*spec.Outcome, error) { return l.Merge(l.Ctx, "main", request) })
	}
	call(spec.MergeRequest{CommitOptions: spec.CommitOptions{ExpectedHash: l.HeadCommit("main^1").Hash}}).
		fails(fault.HeadMoved)
	call(spec.MergeRequest{MergeOptions: spec.MergeOptions{Granularity: "cell"}}).fails(fault.BadRequest)

	dry := call(spec.MergeRequest{DeleteSource: true, CommitOptions: spec.CommitOptions{DryRun: true}})
	require.NoError(t, dry.err)
	require.Equal(t, dry.before, l.HeadRef("main"))

	outcome := call(spec.MergeRequest{DeleteSource: true, CommitOptions: spec.CommitOptions{Message: "Ship it"}}).
		gives(1, 2, 3, 4, 5, 6)
	require.Equal(t, outcome.Changes, dry.outcome.Changes)
	require.Equal(t, "Ship it", l.HeadCommit("main").Message)
	_, err := l.Branch(l.Ctx, "dev")
	require.ErrorContains(t, err, "dev")
}
