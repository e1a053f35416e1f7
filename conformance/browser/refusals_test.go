//go:build conformance

package browser

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

func TestAFailedCheckHoldsUntilItIsAllowed(t *testing.T) {
	b := start(t, "serve").withSales().openTab()
	b.write("work", "orders", add(3, 5))
	_, err := b.api.ReportCheck(t.Context(), "work",
		spec.CheckRequest{Name: "audit", Status: spec.CheckFailed, Details: "March is short"})
	require.NoError(t, err)
	b.write("work", "clicks", add(1, 1))
	b.visit(compareWork)
	b.says("A failed check stops this", `"audit" failed`, "March is short")
	b.lacks("Merge into main", "The rules of main")

	b.click("Merge anyway")
	b.look("compare-check-holds")
	b.lacks("Override")
	b.click("Merge into main")
	require.Equal(t, "allow-failed-checks", b.read("document.activeElement.name"), "the box must be ticked")
	b.click("Go ahead despite")
	b.follow("Merge into main")
	require.EqualValues(t, 5, b.rows("main", orders))
}

func TestAnAdministratorOverridesTheRulesWithAReason(t *testing.T) {
	b := start(t, "serve").withSales().openTab()
	b.write("work", "orders", add(3, 5))
	_, err := b.api.SetRules(t.Context(), "main", spec.Rules{MergeOnly: true, RequiredChecks: []string{"audit"}})
	require.NoError(t, err)
	for _, step := range []struct {
		name, address, opener, button string
		rows                          int64
	}{
		{"compare-override", compareWork, "Merge anyway", "Merge into main", 5},
		{"restore-override", "/ui/restore?name=sales.orders&from=main^1", "Restore anyway", "Restore the table", 4},
	} {
		b.visit(step.address)
		b.click(step.opener)
		b.click("Override the rules")
		b.enter("reason", "The auditor is down")
		b.look(step.name)
		b.follow(step.button)
		require.Equal(t, "The auditor is down", b.head("main").Properties[spec.PropertyOverrideReason])
		require.Equal(t, step.rows, b.rows("main", orders))
	}
}

func TestMergingAgainAfterARevert(t *testing.T) {
	b := start(t, "serve").withSales().openTab()
	b.write("work", "orders", add(3, 5))
	b.write("work", "clicks", add(1, 1))
	b.visit(compareWork)
	b.follow("Merge into main")
	_, err := b.api.Revert(t.Context(), "main", spec.PickRequest{Commit: "main"})
	require.NoError(t, err)
	b.visit(compareWork)
	b.says("2 conflicts to resolve")

	b.write("work", "clicks", add(1, 2))
	b.visit(compareWork)
	b.look("compare-reverted", "2 conflicts to resolve", "main undid the earlier work of work")
	b.click("Take work", orders)
	b.says("1 conflict to resolve")
	b.click("Take work", "sales.clicks")
	b.says("2 conflicts resolved")
	b.follow("Merge into main")
	require.Equal(t, []int64{5, 2}, []int64{b.rows("main", orders), b.rows("main", "sales.clicks")})
}

func TestAnOpenRunsBranchHasNoMergeButton(t *testing.T) {
	b := start(t, "serve").withSales().openTab()
	opened, _, err := b.api.OpenRun(t.Context(), spec.OpenRunRequest{JobID: "nightly"})
	require.NoError(t, err)
	b.post("/v1/namespaces", map[string]any{"namespace": []string{"drafts@" + opened.Branch}})
	b.visit("/ui/compare?source=" + opened.Branch)
	b.look("compare-open-run", "This cannot be merged", "open run "+opened.ID)
	b.lacks("Merge into main", "Merge anyway")
}
