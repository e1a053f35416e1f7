package merge_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	totals    = "sales.totals"
	fromDev   = `SELECT 1 FROM "sales@dev".orders`
	fromDev2  = `SELECT 2 FROM "sales@dev".orders`
	fromHere  = `SELECT 1 FROM "sales".orders`
	fromHere2 = `SELECT 2 FROM "sales".orders`
)

// trinoView is a version as Trino writes it: in a session with a catalog, which reads catalogRef.
type trinoView struct{ sql, namespace, catalog, catalogRef string }

// putView creates or replaces totals.
func (l *lake) putView(branch string, v trinoView) {
	l.T.Helper()
	namespace, err := json.Marshal(strings.Split(v.namespace, "."))
	l.OK(err)
	version := fmt.Sprintf(`{"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": {}, "default-catalog": %q,
		"default-namespace": %s, "representations": [{"type": "sql", "sql": %q, "dialect": "trino"},
		{"type": "sql", "sql": %q, "dialect": "spark"}]}`, v.catalog, namespace, v.sql, strings.ReplaceAll(v.sql, `"`, "`"))
	name := l.Name(branch, laketest.ID(totals))
	if _, err := l.Catalog.LoadView(l.Ctx, name); err != nil {
		definition := iceberg.ViewDefinition{Schema: sim.Definition(2).Schema, CatalogRef: v.catalogRef}
		l.OK(json.Unmarshal([]byte(version), &definition.Version))
		l.OK(laketest.ErrorOf(l.Catalog.CreateView(l.Ctx, name, definition)))
		return
	}
	l.editView(branch, v.catalogRef, `{"action": "add-view-version", "view-version": `+version+
		`}, {"action": "set-current-view-version", "view-version-id": -1}`)
}

func (l *lake) editView(branch, catalogRef, updatesJSON string) {
	l.T.Helper()
	var updates []iceberg.ViewUpdate
	l.OK(json.Unmarshal([]byte("["+updatesJSON+"]"), &updates))
	updates[0].CatalogRef = catalogRef
	l.OK(laketest.ErrorOf(l.Catalog.CommitView(l.Ctx, l.Name(branch, laketest.ID(totals)), nil, updates)))
}

func (l *lake) putSQL(branch, sql string) {
	l.putView(branch, trinoView{sql: sql, namespace: "sales", catalog: "lake"})
}

func (l *lake) view(at, name string) *iceberg.View {
	l.T.Helper()
	view, err := l.Catalog.LoadView(l.Ctx, l.Name(at, laketest.ID(name)))
	l.OK(err)
	return view.Metadata
}

func (l *lake) requireSQL(at, sql string) {
	l.T.Helper()
	require.Equal(l.T, []string{sql, strings.ReplaceAll(sql, `"`, "`")}, l.view(at, totals).SQL())
}

// publishedView returns a lake in which dev made a view on its own tables, and was merged.
func publishedView(t *testing.T) *lake {
	l := forked(t, 2)
	l.putSQL("dev", fromDev)
	l.MustMerge("dev", "main")
	return l
}

func TestNoVersionOfAMergedViewNamesTheSource(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	l.NewBranch("ETL/v1.0", "main")
	for _, n := range []string{"1", "2"} {
		l.putView("ETL/v1.0", trinoView{
			sql: `SELECT ` + n + `, '"a@dev".b' FROM "sales@Etl/V1.0".orders`, namespace: "sales@etl/v1.0", catalog: "lake",
		})
	}

	require.Empty(t, l.MustMerge("ETL/v1.0", "main").Warnings)

	l.requireSQL("main", `SELECT 2, '"a@dev".b' FROM "sales".orders`)
	document := string(l.view("main", totals).JSON())
	require.NotContains(t, document, "sales@")
	require.Equal(t, 2, strings.Count(document, `"default-namespace":["sales"]`))
	require.Len(t, l.view("ETL/v1.0", totals).Refs(), 2)
}

func TestEveryWayOfPublishingRetargetsAView(t *testing.T) {
	t.Parallel()
	for name, publish := range map[string]func(*lake){
		"a hash": func(l *lake) { l.MustMerge(l.HeadRef("dev"), "main") },
		"a tag": func(l *lake) {
			l.NewTag("ready", "dev")
			l.Write("dev", laketest.Add(9))
			l.MustMerge("ready", "main")
		},
		"two merges": func(l *lake) {
			l.NewBranch("staging", "main")
			l.MustMerge("dev", "staging")
			l.requireSQL("staging", fromHere)
			l.MustMerge("staging", "main")
		},
		"a resolution": func(l *lake) {
			l.putSQL("main", fromHere2)
			resolutions := []spec.Resolution{{Identifier: laketest.ID(totals), Take: spec.TakeSource}}
			l.merge("dev", "main", spec.MergeOptions{Resolutions: resolutions}).succeeds()
		},
		"a cherry-pick": func(l *lake) { l.cherryPick("main", l.HeadRef("dev")).succeeds() },
		"a reset":       func(l *lake) { l.reset("main", "dev").succeeds() },
		"a restore": func(l *lake) {
			request := spec.RestoreTableRequest{Table: laketest.ID(totals), From: "dev"}
			l.OK(laketest.ErrorOf(l.RestoreTable(l.Ctx, "main", request)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := forked(t, 2)
			l.putSQL("dev", fromDev)
			publish(l)
			l.requireSQL("main", fromHere)
		})
	}
}

func TestARunPublishesAViewOnItsOwnBranch(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	opened, err := runs.New(l.Lake.Lake).Open(l.Ctx, spec.OpenRunRequest{})
	l.OK(err)
	run := opened.Ref
	l.putSQL(run.Branch, `SELECT 1 FROM "sales@`+run.Branch+`".orders`)

	l.OK(laketest.ErrorOf(runs.New(l.Lake.Lake).Commit(l.Ctx, run.ID, spec.CommitRunRequest{})))

	l.requireSQL("main", fromHere)
}

func TestAViewOnAnotherBranchIsRefusedUntilReplaced(t *testing.T) {
	t.Parallel()
	for _, at := range []string{"other", "other^1", "dev^1", "deleted"} {
		l := forked(t, 2)
		l.NewBranch("other", "main")
		l.putSQL("dev", `SELECT 1 FROM "sales@`+at+`".orders`)

		refused := l.merge("dev", "main", byDefault)

		refused.fails(fault.MergeConflict)
		require.ErrorContains(t, refused.err, "the view sales.totals reads @"+at+". Replace it")
		l.cherryPick("main", "dev").fails(fault.MergeConflict)
		l.putSQL("dev", fromDev)
		l.MustMerge("dev", "main")
		l.requireSQL("main", fromHere)
	}
}

func TestAFixedRefOrMainStaysInAView(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	l.NewTag("V1", "dev")
	for _, at := range []string{"v1", "v1^1", l.HeadRef("dev"), "dev" + l.HeadRef("dev"), "dev*2025-05-19", "main"} {
		sql := `SELECT 1 FROM "sales@` + at + `".orders`
		l.putSQL("dev", sql)
		require.Equal(t, []string{spec.WarningViewNamesRef}, warningCodes(l.MustMerge("dev", "main")))
		l.requireSQL("main", sql)
	}
}

func TestAViewThatMainHadAllAlongIsLeftAlone(t *testing.T) {
	t.Parallel()
	const watching = `SELECT 1 FROM "sales@dev".orders, "sales@other".orders`
	l := forked(t, 2)
	l.NewBranch("other", "main")
	l.putSQL("main", watching)
	made := l.HeadRef("main")
	l.NewBranch("later", "main")

	l.fastForward("dev", "", byDefault).succeeds()
	l.editView("dev", "", `{"action": "set-properties", "updates": {"comment": "hello"}}`)
	l.MustMerge("dev", "main")
	l.requireSQL("main", watching)

	l.putSQL("dev", `SELECT 2 FROM "sales@other".orders`)
	l.MustMerge("dev", "main")
	l.reset("main", made).succeeds()
	l.requireSQL("main", watching)
}

func TestRetargetingIsNoChangeToALaterMerge(t *testing.T) {
	t.Parallel()
	view := func(l *lake, branch, name string) catalog.Name { return l.Name(branch, laketest.ID(name)) }
	for _, fastForward := range []string{"never", "before", "after"} {
		after := func(change func(*lake)) *lake {
			l := publishedView(t)
			if fastForward == "before" {
				l.fastForward("dev", "", byDefault).succeeds()
				require.Empty(t, l.diff("main", "dev"))
			}
			change(l)
			if fastForward == "after" {
				l.fastForward("dev", "", byDefault).succeeds()
			}
			l.MustMerge("dev", "main")
			return l
		}
		after(func(l *lake) { l.Write("dev", laketest.Add(9)) }).requireSQL("main", fromHere)
		after(func(l *lake) { l.putSQL("dev", fromDev2) }).requireSQL("main", fromHere2)
		after(func(l *lake) { l.putSQL("main", fromHere2) }).requireSQL("main", fromHere2)

		l := after(func(l *lake) { l.OK(l.Catalog.Drop(l.Ctx, spec.KindView, view(l, "dev", totals))) })
		require.ErrorIs(t, l.Catalog.Exists(l.Ctx, spec.KindView, view(l, "main", totals)), fault.NoSuchView)
		l = after(func(l *lake) {
			l.OK(l.Catalog.Rename(l.Ctx, spec.KindView, view(l, "dev", totals), laketest.ID("sales.sums")))
		})
		require.Equal(t, fromHere, l.view("main", "sales.sums").SQL()[0])
	}
}

func TestTwoRealChangesToARetargetedViewConflict(t *testing.T) {
	t.Parallel()
	l := publishedView(t)
	l.editView("main", "", `{"action": "set-properties", "updates": {"comment": "hello"}}`)
	l.putSQL("dev", fromDev2)
	require.Equal(t, spec.ReasonBothChanged, l.merge("dev", "main", byDefault).conflicts()[0].Reason)
}

func TestCherryPicksOfAViewFollowEachOther(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	for _, sql := range []string{fromDev, fromDev2} {
		l.putSQL("dev", sql)
		l.cherryPick("main", "dev").succeeds()
	}
	require.Empty(t, l.MustMerge("dev", "main").Changes)
	l.requireSQL("main", fromHere2)
	l.revert("main", "dev").succeeds()
	l.requireSQL("main", fromHere)
}

func TestAViewLeavesTrinosCatalogOfTheBranch(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	l.NewBranch("staging", "main")
	const sql = `SELECT draft.n FROM "%s".sales.orders draft`
	l.putView("dev", trinoView{sql: fmt.Sprintf(sql, "draft"), namespace: "sales", catalog: "draft", catalogRef: "dev"})

	refused := l.merge("dev", "main", byDefault)
	refused.fails(fault.MergeConflict)
	require.ErrorContains(t, refused.err, `reads dev through Trino's catalog "draft"`)

	l.TrinoCatalogs = map[string]string{"main": "lake", "staging": "next"}
	l.MustMerge("dev", "staging")
	require.Equal(t, iceberg.Catalog{Name: "next", Ref: "staging"}, l.view("staging", totals).Catalog())
	l.MustMerge("staging", "main")
	require.Equal(t, iceberg.Catalog{Name: "lake"}, l.view("main", totals).Catalog())
	l.requireSQL("main", fmt.Sprintf(sql, "lake"))
}

func TestTrinosCatalogStaysIfMainHasTheSameName(t *testing.T) {
	t.Parallel()
	l := forked(t, 2)
	l.putSQL("main", fromHere)
	l.fastForward("dev", "", byDefault).succeeds()
	for _, name := range []string{"lake", "icefork"} {
		l.putView("dev", trinoView{sql: fromHere2, namespace: "sales", catalog: name, catalogRef: "dev"})
		l.MustMerge("dev", "main")
		require.Equal(t, name, l.view("main", totals).Catalog().Name)
	}
}
