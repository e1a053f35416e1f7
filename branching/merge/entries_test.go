package merge_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func (l *lake) createView(branch, name, sql string) {
	l.t.Helper()
	text, err := json.Marshal(map[string]any{
		"schema": sim.Definition(2).Schema,
		"view-version": map[string]any{
			"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": map[string]string{},
			"default-namespace": []string{"sales"},
			"representations":   []map[string]string{{"type": "sql", "sql": sql, "dialect": "spark"}},
		},
	})
	l.ok(err)
	var definition iceberg.ViewDefinition
	l.ok(json.Unmarshal(text, &definition))
	_, err = l.catalog.CreateView(l.ctx, l.name(branch, tableID(name)), definition)
	l.ok(err)
}

func (l *lake) dropNamespace(branch, name string) {
	l.t.Helper()
	l.ok(l.catalog.Drop(l.ctx, spec.KindNamespace, l.name(branch, namespaceID(name))))
}

func (l *lake) updateNamespace(branch, name string, updates map[string]string, removals ...string) {
	l.t.Helper()
	_, err := l.catalog.UpdateNamespace(l.ctx, l.name(branch, namespaceID(name)), updates, removals)
	l.ok(err)
}

// namespaceProperties leaves out the location, which the catalog sets.
func (l *lake) namespaceProperties(at, name string) map[string]string {
	l.t.Helper()
	stored, err := l.catalog.NamespaceProperties(l.ctx, l.name(at, namespaceID(name)))
	l.ok(err)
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
	base, main := l.commit("main").Hash, l.commit("main").Hash
	l.write("dev", overwrite(1, 5), add(3, 6))
	outcome := l.merge("dev", "main", tableOrFail).gives(3, 4, 5, 6)
	require.Equal(t, base, outcome.Base)
	require.Equal(t, []spec.Change{
		{Kind: spec.KindTable, Identifier: tableID(orders), Change: spec.ChangeChanged},
	}, outcome.Changes)
	require.Empty(t, outcome.Warnings)
	require.Equal(t, []string{main, l.commit("dev").Hash}, l.commit("main").Parents)
	require.Equal(t, l.load("dev", orders).Location, l.load("main", orders).Location)
	require.Equal(t, spec.StatusUpToDate, l.merge("dev", "main", tableOrFail).succeeds().Status)
}

func TestTheSameChangeOnBothSidesMerges(t *testing.T) {
	l := forked(t, 2)
	l.createTable("main", "sales.old", 2)
	l.merge("main", "dev", tableOrFail).succeeds()
	l.branch("fix", "main")
	l.write("fix", overwrite(1, 5))
	for _, branch := range []string{"main", "dev"} {
		l.cherryPick(branch, "fix").succeeds()
		l.drop(branch, "sales.old")
	}
	l.merge("dev", "main", tableOrFail).gives(3, 4, 5)
	require.False(t, l.exists("main", "sales.old"))
}

func TestOneNameCreatedOnBothSidesConflicts(t *testing.T) {
	l := forked(t, 2)
	l.createTable("main", "sales.a", 2)
	l.createTable("dev", "sales.a", 2)
	l.createTable("main", "sales.b", 2)
	l.createView("dev", "sales.b", "SELECT 1")
	l.write("dev", add(1, 5))
	conflicts := l.merge("dev", "main", partitionOrUnion).conflicts()
	require.Len(t, conflicts, 2, "every conflict is reported")
	for i, name := range []string{"sales.a", "sales.b"} {
		require.Equal(t, tableID(name), conflicts[i].Identifier)
		require.Equal(t, spec.ReasonBothCreated, conflicts[i].Reason)
	}
}

func TestDeletedAndChangedConflictsAndSaysWhoDropped(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.write("main", add(1, 5))
		l.drop("dev", orders)
		require.Contains(t, l.merge(source, target, partitionOrUnion).conflictsAs(spec.ReasonDeletedAndChanged).Message,
			"dev dropped")
	})
}

func TestDropAndCreateAgainConflictsWithAWrite(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.write("main", add(1, 5))
		l.drop("dev", orders)
		l.createTable("dev", orders, 2, "month")
		l.merge(source, target, partitionOrUnion).conflictsAs(spec.ReasonDeletedAndChanged)
	})
}

func TestExpiryAloneNeverConflicts(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.write("main", sim.Expire(1))
		l.write("dev", overwrite(1, 5))
		l.merge(source, target, tableOrFail).gives(3, 4, 5)

		l = forked(t, 2)
		l.write("main", sim.Expire(1))
		l.drop("dev", orders)
		l.merge(source, target, tableOrFail).succeeds()
		require.False(t, l.exists(target, orders))
	})
}

func TestAddingUnderADroppedNamespaceConflicts(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		for _, create := range []func(*lake){
			func(l *lake) { l.createTable("main", "sales.new", 2) },
			func(l *lake) { l.createView("main", "sales.new", "SELECT 1") },
			func(l *lake) { l.createNamespace("main", "sales.eu") },
		} {
			l := forked(t, 2)
			l.drop("dev", orders)
			l.dropNamespace("dev", "sales")
			create(l)
			l.merge(source, target, byDefault).conflictsAs(spec.ReasonNamespaceDeleted)
		}
	})
}

func TestNamespacePropertiesMergeKeyByKey(t *testing.T) {
	l := emptyLake(t)
	l.createNamespace("main", "sales", "kept", "1", "removed", "1")
	l.branch("dev", "main")
	l.createNamespace("main", "hr", "a", "1", "same", "1")
	l.createNamespace("dev", "hr", "b", "2", "same", "1")
	l.updateNamespace("main", "sales", pairs("a", "1"))
	l.updateNamespace("dev", "sales", pairs("b", "2"), "removed")
	l.merge("dev", "main", tableOrFail).succeeds()
	require.Equal(t, pairs("a", "1", "b", "2", "same", "1"), l.namespaceProperties("main", "hr"))
	require.Equal(t, pairs("a", "1", "b", "2", "kept", "1"), l.namespaceProperties("main", "sales"))

	l.updateNamespace("main", "sales", pairs("owner", "ann"))
	l.updateNamespace("dev", "sales", pairs("owner", "bob"))
	require.Contains(t, l.merge("dev", "main", byDefault).conflictsAs(spec.ReasonProperties).Message, "owner")
}

func TestAWriteFollowsARename(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		l := forked(t, 2)
		l.write("main", overwrite(1, 5))
		l.rename("dev", orders, "sales.renamed")
		l.merge(source, target, tableOrFail).succeeds()
		l.requireRowsOf(target, "sales.renamed", 3, 4, 5)
		require.False(t, l.exists(target, orders))
	})
}

func TestAppendsFollowTwoTablesThatSwappedNames(t *testing.T) {
	l := forked(t, 2)
	l.createTable("main", "sales.next", 2)
	l.merge("main", "dev", byDefault).succeeds()
	l.rename("dev", orders, "sales.spare")
	l.rename("dev", "sales.next", orders)
	l.rename("dev", "sales.spare", "sales.next")
	l.writeTo("dev", "sales.next", add(1, 5))
	l.write("main", add(1, 6))
	l.writeTo("main", "sales.next", add(1, 7))
	l.merge("dev", "main", byDefault).gives(7)
	l.requireRowsOf("main", "sales.next", 1, 2, 3, 4, 5, 6)
}

func TestRenamesThatConflict(t *testing.T) {
	bothWays(t, func(t *testing.T, source, target string) {
		for reason, onMain := range map[string]func(*lake){
			spec.ReasonRenamed:           func(l *lake) { l.rename("main", orders, "sales.other") },
			spec.ReasonDeletedAndChanged: func(l *lake) { l.drop("main", orders) },
			spec.ReasonBothCreated:       func(l *lake) { l.createTable("main", "sales.renamed", 2) },
		} {
			l := forked(t, 2)
			l.rename("dev", orders, "sales.renamed")
			onMain(l)
			l.merge(source, target, byDefault).conflictsAs(reason)
		}
	})
}

// crissCross merges main and dev into each other at once, which leaves them two best common ancestors.
func (l *lake) crissCross(intoMain, intoDev spec.MergeOptions) {
	l.t.Helper()
	main := l.head("main")
	l.merge("dev", "main", intoMain).succeeds()
	l.merge(main, "dev", intoDev).succeeds()
}

func TestCrissCrossedAppendsMergeEachRowOnce(t *testing.T) {
	inVersions(t, 1, func(t *testing.T, version int) {
		l := forked(t, version)
		for id := int64(5); id < 11; id += 2 {
			l.write("main", add(1, id))
			l.write("dev", add(1, id+1))
			l.crissCross(byDefault, byDefault)
		}
		l.write("dev", add(1, 11))
		l.merge("dev", "main", byDefault).gives(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	})
}

func TestSidesThatReachedTheSameFileByDifferentMergesStillOnlyAppended(t *testing.T) {
	l := forked(t, 2)
	l.branch("other", "main")
	l.write("main", add(1, 5))
	l.write("dev", compact)
	l.fastForward("dev", "main", byDefault).succeeds()
	l.merge("dev^1", "main", byDefault).succeeds()
	l.merge("dev", "main", byDefault).succeeds()
	l.write("other", add(1, 6))
	l.merge("other", "main", byDefault).gives(1, 2, 3, 4, 5, 6)
}

func TestRowIDsDoNotStandInTheWayOfABaseThatIsNeverStored(t *testing.T) {
	l := forked(t, 3)
	l.write("main", add(1, 5), sim.Update(sim.WithIDs(5), 9))
	// The longer history is the one that the other is combined onto.
	l.write("dev", add(2, 6), add(2, 7), add(2, 8))
	updated := l.head("main")
	l.merge("dev", "main", partitionOrFail).succeeds()
	l.fastForward("dev", updated, partitionOrFail).succeeds()
	l.write("dev", add(2, 9))
	l.merge("dev", "main", partitionOrFail).gives(1, 2, 3, 4, 5, 6, 7, 8, 9)
}

func TestCrissCrossedAncestorsThatConflictNeedBothSidesToAgree(t *testing.T) {
	for _, agree := range []bool{false, true} {
		l := forked(t, 2)
		l.write("main", overwrite(1, 5))
		l.write("dev", overwrite(1, 6))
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
	l.write("main", add(1, 5))
	l.write("dev", add(1, 6))
	call := func(request spec.MergeRequest) attempt {
		request.Source = "dev"
		return l.try("main", func() (*spec.Outcome, error) { return l.Merge(l.ctx, "main", request) })
	}
	call(spec.MergeRequest{CommitOptions: spec.CommitOptions{ExpectedHash: l.commit("main^1").Hash}}).
		fails(fault.HeadMoved)
	call(spec.MergeRequest{MergeOptions: spec.MergeOptions{Granularity: "row"}}).fails(fault.BadRequest)

	dry := call(spec.MergeRequest{DeleteSource: true, CommitOptions: spec.CommitOptions{DryRun: true}})
	require.NoError(t, dry.err)
	require.Equal(t, dry.before, l.head("main"))

	outcome := call(spec.MergeRequest{DeleteSource: true, CommitOptions: spec.CommitOptions{Message: "Ship it"}}).
		gives(1, 2, 3, 4, 5, 6)
	require.Equal(t, outcome.Changes, dry.outcome.Changes)
	require.Equal(t, "Ship it", l.commit("main").Message)
	_, err := l.Branch(l.ctx, "dev")
	require.ErrorContains(t, err, "dev")
}
