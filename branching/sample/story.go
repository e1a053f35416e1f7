package sample

import (
	"encoding/json"
	"time"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	historyDays = 14
	mainBranch  = "main"
	hour        = time.Hour
	// The lowest amount of an order, unless refunds are mistaken for orders.
	leastAmount = 4
)

// writeHistory makes all the changes of the two weeks, oldest first.
func (s *builder) writeHistory() {
	s.at(13*day+20*hour, "data-platform")
	s.setUpMain()
	s.at(13*day, "marketing")
	s.leaveIdleBranch("experiment/attribution", scores(named("web", "attribution"), "share_of_search"),
		"Attribute orders to the last click")
	// Upkeep sends that branch its reminder now, and archives it three days later.
	s.at(8*day+20*hour, "data-platform")
	s.writeOrphanFile(batch{table: pageViews(), day: s.date(10), rows: 24_000})
	s.at(6*day+12*hour, "data-platform")
	for daysAgo := 9; daysAgo > 6; daysAgo-- {
		s.write(mainBranch, "Backfill the orders of "+s.date(daysAgo).Format(time.DateOnly), s.orders(daysAgo))
	}
	s.tag("backfill-done")

	s.at(6*day+5*hour, "finance")
	s.branch("reporting")
	s.setRules("reporting", spec.Rules{MergeOnly: true, RequiredChecks: []string{"revenue-reconciled"}})
	s.at(5*day+9*hour, "web-analytics")
	s.leaveIdleBranch("scratch/sessions", scores(named("web", "sessions"), "bounce_rate"),
		"Try sessions with a 30-minute gap")

	s.loadNightly(5)
	s.at(4*day+20*hour, "crm")
	s.branch("crm/segments")
	s.write("crm/segments", "Recompute the segments of all customers", batch{
		table: resegmentedCustomers(), rows: customerCount, replaces: true,
	})
	s.at(4*day+14*hour, "data-science")
	s.branch("ml/churn-model")
	s.keep("ml/churn-model")
	s.namespace("ml/churn-model", "ml", "Features and predictions")
	churn := scores(named("ml", "churn_scores"), "probability")
	s.create("ml/churn-model", churn)
	s.write("ml/churn-model", "Score every customer with the first model", batch{table: churn, rows: customerCount})

	s.loadNightly(4)
	s.at(3*day+18*hour, "crm")
	s.merge(spec.MergeRequest{Source: "crm/segments", DeleteSource: true}, mainBranch)
	s.at(3*day+15*hour, "finance")
	s.check(mainBranch, "revenue-reconciled", spec.CheckPassed, "Matches the ledger to the cent")
	s.merge(spec.MergeRequest{Source: mainBranch}, "reporting")
	s.tag("week-close")
	s.loadNightly(3)
	s.at(2*day+16*hour, "web-analytics")
	s.branch("analytics/funnel")
	s.loadNightly(2)

	s.at(day+17*hour, "payments")
	s.branch("fix/currency-rounding")
	s.at(day+12*hour, "data-platform")
	s.branch("etl/late-page-views")
	s.loadNightly(1)
	s.at(19*hour, "finance")
	uncancelled := replacing(s.orders(4))
	uncancelled.rows -= 140
	s.write(mainBranch, "Take cancelled orders out of "+s.date(4).Format(time.DateOnly), uncancelled)
	s.at(9*hour, "partner-import")
	s.run("", []string{"python", "import_partner_orders.py"}, func(branch string) {
		s.write(branch, "Import the partners' orders", batch{table: orders(-120), day: s.date(1), rows: 640})
	}, fault.RuleViolation)
	s.at(5*hour, "data-platform")
	s.addLateViews("etl/late-page-views")
	s.at(2*hour, "payments")
	s.fixRounding("fix/currency-rounding")
}

// orders returns the orders of a day. The same day always has the same number of rows.
func (s *builder) orders(daysAgo int) batch {
	return batch{table: orders(leastAmount), day: s.date(daysAgo), rows: 3000 + daysAgo*677%1500}
}

func replacing(b batch) batch {
	b.replaces = true
	return b
}

// setUpMain gives main its tables and its contract.
func (s *builder) setUpMain() {
	s.namespace(mainBranch, "sales", "Orders and the customers who made them")
	s.namespace(mainBranch, "web", "What visitors do in the shop")
	s.namespace(mainBranch, "finance", "Figures for the books")
	for _, t := range []table{orders(leastAmount), customers(), pageViews(), dailyRevenue()} {
		s.create(mainBranch, t)
	}
	large := orders(leastAmount)
	large.id.Name = "large_orders"
	s.createView(mainBranch, large, "SELECT *\nFROM sales.orders\nWHERE amount >= 500")
	s.write(mainBranch, "Load the customers", batch{table: customers(), rows: customerCount})
	contract := spec.Contract{Table: orders(leastAmount).id, Columns: []spec.ColumnContract{
		{Name: "order_id", Type: "long", NotNull: true},
		{Name: "amount", Type: "double", NotNull: true, Min: json.RawMessage("0")},
	}}
	s.setRules(mainBranch, spec.Rules{Contracts: []spec.Contract{contract}})
}

// leaveIdleBranch leaves a branch with a table of its own, which nobody comes back to.
func (s *builder) leaveIdleBranch(branch string, t table, message string) {
	s.branch(branch)
	s.create(branch, t)
	s.write(branch, message, batch{table: t, rows: customerCount / 2})
}

// loadNightly is the run that adds a day to three tables at once.
func (s *builder) loadNightly(daysAgo int) {
	s.at(time.Duration(daysAgo)*day, "nightly-load")
	loaded := s.date(daysAgo + 1)
	date := loaded.Format(time.DateOnly)
	s.run("Nightly load of "+date, []string{"python", "load.py", "--day", date}, func(branch string) {
		s.write(branch, "", s.orders(daysAgo+1))
		s.write(branch, "", batch{table: pageViews(), day: loaded, rows: 9000 + s.engine.random.IntN(3000)})
		s.write(branch, "", batch{table: dailyRevenue(), day: loaded, rows: 3})
		s.check(branch, "row-counts", spec.CheckPassed, "Within 20% of the week's average")
	}, nil)
}

// addLateViews only appends, as main did meanwhile, so the branch merges by union.
func (s *builder) addLateViews(branch string) {
	for _, daysAgo := range []int{4, 3} {
		late := batch{table: pageViews(), day: s.date(daysAgo), rows: 2000 + s.engine.random.IntN(2000)}
		s.write(branch, "Add the page views that arrived late for "+late.day.Format(time.DateOnly), late)
	}
	s.check(branch, "row-counts", spec.CheckPassed, "Within 20% of the week's average")
}

// fixRounding overwrites a day that main has overwritten too, which is a conflict. By row, only the orders that
// main took out conflict.
func (s *builder) fixRounding(branch string) {
	withCurrency := resegmentedCustomers(column{
		name: "currency", kind: "string", doc: "What the customer pays in", optional: true, value: oneOf("EUR", "SEK", "PLN"),
	})
	s.evolve(branch, "Add the currency that a customer pays in", withCurrency)
	s.write(branch, "Fill in the currency of every customer", batch{
		table: withCurrency, rows: customerCount, replaces: true,
	})
	for _, daysAgo := range []int{5, 4} {
		rounded := replacing(s.orders(daysAgo))
		rounded.table = roundedOrders()
		s.write(branch, "Round converted amounts to the cent on "+rounded.day.Format(time.DateOnly), rounded)
	}
	s.check(branch, "row-counts", spec.CheckPassed, "Within 20% of the week's average")
	s.check(branch, "revenue-reconciled", spec.CheckPassed, "Matches the ledger to the cent")
}
