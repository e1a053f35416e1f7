//go:build conformance

package browser

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

// The demo's branch that conflicts with main on orders, and the one that merges by union.
const (
	fix    = "fix/currency-rounding"
	late   = "etl/late-page-views"
	orders = "sales.orders"
)

func TestFromTheFrontPageThroughCreateCompareResolveMergeAndRestore(t *testing.T) {
	b := start(t, "demo").openTab()
	before, source := b.head("main"), b.head(fix)
	b.visit("/")
	b.look("branches", fix, "in 2 days")

	b.follow("New branch")
	b.says("0 B")
	b.enter("name", "try/it")
	b.enter("table", orders)
	b.enter("size", "2 GB")
	b.look("new-branch", "+2.0 GB")
	b.follow("Create branch")
	b.look("branch-created", "The branch is ready")
	require.Equal(t, before.Hash, b.branch("try/it").Hash)

	b.follow("Branches")
	b.follow("Compare", fix)
	b.look("compare-conflict", "1 conflict to resolve", "currency", "revenue-reconciled")
	require.Equal(t, "true", b.read(`String(document.querySelector("#merge button").disabled)`))
	b.click("Take " + fix + "'s whole table")
	b.look("compare-resolved", "Ready to merge", "Contract on sales.orders holds")
	b.arrive(chromedp.Reload())
	b.says("Ready to merge")
	require.Equal(t, before, b.head("main"), "looking and choosing change nothing")
	b.follow("Merge into main")
	b.look("commit-merged", "Merged.")
	require.Equal(t, []string{before.Hash, source.Hash}, b.head("main").Parents)
	require.Equal(t, b.rows(fix, orders), b.rows("main", orders))
	require.NotEqual(t, b.rows("@"+before.Hash, orders), b.rows("main", orders))

	b.follow("Branches")
	b.follow("try/it")
	b.follow("Fast-forward to latest")
	b.look("fast-forward", "Ready to fast-forward")
	b.follow("Fast-forward to latest")
	b.says("The branch is up to date")
	require.Equal(t, b.rows(fix, orders), b.rows("try/it", orders))

	b.follow("Tables")
	b.follow(orders)
	b.follow("History", "Snapshots")
	b.look("table-history")
	b.follow("Restore…", "Take cancelled orders out")
	b.enter("message", "The rounding was right after all")
	b.look("restore", "Ready to restore on main")
	b.follow("Restore the table")
	b.look("commit-restored", "The table is restored", "The rounding was right after all")
	require.Equal(t, b.rows("@"+before.Hash, orders), b.rows("main", orders))

	b.End(os.Interrupt)
	left, err := os.ReadDir(b.home)
	require.NoError(t, err)
	require.Empty(t, left, "the demo removes its lake")
}

func TestReviewingChangedRowsInPlace(t *testing.T) {
	b := start(t, "demo").openTab()
	b.visit("/ui/compare?source=" + fix)
	b.click("Changed rows", orders)
	b.look("compare-rows", "by the key order_id", "Column figures")
	b.click("Next page")
	b.says("First page")
	b.enter("filter", "amont > 500"+kb.Enter)
	b.look("compare-rows-error", `no column "amont"`)
	require.Equal(t, "filter", b.read(`document.activeElement.name`))
	require.Equal(t, "/ui/compare", b.read(`location.pathname`))

	b.click("Take " + fix)
	b.says("Ready to merge", `no column "amont"`)
}

func TestSettlingConflictingRows(t *testing.T) {
	b := start(t, "demo").openTab()
	before := b.rows("main", orders)
	b.visit("/ui/compare?granularity=partition&source=" + fix)
	b.follow("judge by row")
	b.look("compare-row-conflict", "1 conflict to resolve", "Merge base", "deleted")
	b.click("Keep main's version of these rows")
	b.says("Ready to merge")
	b.follow("Merge into main")
	b.click("Changed rows", orders)
	b.says("Merged.", "123 changed")
	require.Equal(t, before, b.rows("main", orders))
}

func TestKeepingRestoringAndDeletingBranchesOnAPhone(t *testing.T) {
	b := start(t, "demo").openTab()
	b.resize(narrow)
	b.visit("/")
	b.follow("Keep", "scratch/sessions")
	require.True(t, b.branch("scratch/sessions").Keep)
	b.follow("Archived")
	b.follow("Restore", "experiment/attribution")
	require.Equal(t, spec.StateActive, b.branch("experiment/attribution").State)

	b.follow("Active")
	b.follow("experiment/attribution")
	b.click("Delete this branch")
	b.look("branch-delete", "frees no storage")
	b.follow("Delete the branch")
	b.says("The branch is deleted")
	_, err := b.api.Branch(t.Context(), "experiment/attribution")
	require.ErrorContains(t, err, "experiment/attribution")
}

// tabTo presses Tab until the focus is on what a selector finds. The focus must show at every stop.
func (b *tab) tabTo(selector string) {
	b.t.Helper()
	for range 100 {
		run(b, chromedp.KeyEvent(kb.Tab))
		require.Equal(b.t, "solid", b.read(`getComputedStyle(document.activeElement).outlineStyle`),
			b.read(`document.activeElement.outerHTML`))
		if b.read(`String(document.activeElement.matches("`+selector+`"))`) == "true" {
			return
		}
	}
	require.FailNow(b.t, "the keyboard never gets to "+selector)
}

func TestResolvingAndMergingByKeyboardAlone(t *testing.T) {
	b := start(t, "demo").openTab()
	before := b.head("main")
	b.visit("/")
	b.tabTo("[aria-label='Compare " + fix + "']")
	b.arrive(chromedp.KeyEvent(kb.Enter))
	b.tabTo("[type=radio]")
	run(b, chromedp.KeyEvent(kb.ArrowUp))
	b.look("compare-by-keyboard", "Ready to merge", "left out")
	require.Equal(t, "target", b.read(`document.activeElement.value`), "the focus outlasts the new answer")
	b.tabTo("#merge button")
	b.arrive(chromedp.KeyEvent(kb.Enter))
	require.Equal(t, []string{before.Hash, b.head(fix).Hash}, b.head("main").Parents)
	require.Equal(t, b.rows("@"+before.Hash, orders), b.rows("main", orders))
}
