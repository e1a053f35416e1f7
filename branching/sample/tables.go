package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/icefork/icefork/spec"
)

const (
	day           = 24 * time.Hour
	customerCount = 6000
)

// table is the definition of a table, with how its rows are made up.
type table struct {
	id      spec.Identifier
	comment string
	columns []column
	// daily partitions the table by the day of its first column.
	daily bool
	// key names the column that identifies a row. Writing a day of such a table again gives the same rows.
	key string
}

// edited returns the table with other values in one column of every nth row.
func (t table) edited(name string, nth int64, edit func(old any) any) table {
	t.columns = slices.Clone(t.columns)
	c := &t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })]
	value := c.value
	c.value = func(r row) any {
		if r.index%nth == nth-1 {
			return edit(value(r))
		}
		return value(r)
	}
	return t
}

type column struct {
	name, kind, doc string
	optional        bool
	value           func(row) any
}

// row is what a value is made from. Its index is its place in its file.
type row struct {
	*rand.Rand
	day   time.Time
	index int64
}

func named(namespace, name string) spec.Identifier {
	return spec.Identifier{Namespace: spec.Namespace{namespace}, Name: name}
}

func daysSinceEpoch(t time.Time) int64 { return t.Unix() / int64(day/time.Second) }

func timeOfDay(r row) any    { return r.day.UnixMicro() + r.Int64N(day.Microseconds()) }
func anyCustomer(r row) any  { return 1 + r.Int64N(customerCount) }
func eachCustomer(r row) any { return 1 + r.index }
func orderID(r row) any      { return 10_000*(daysSinceEpoch(r.day)%1000) + r.index }

func oneOf(choices ...string) func(row) any {
	// The first are the most common.
	return func(r row) any { return choices[min(r.IntN(len(choices)), r.IntN(len(choices)))] }
}

func between(low, high float64) func(row) any {
	return func(r row) any { return math.Round(100*(low+(high-low)*r.Float64()*r.Float64())) / 100 }
}

func count(low, high int32) func(row) any {
	return func(r row) any { return int64(low + r.Int32N(high-low)) }
}

// Every 60th order is paid in another currency.
const convertedOrders = 60

// orders has amounts from lowest up. Those that were converted to euros have fractions of a cent.
func orders(lowest float64) table {
	return table{id: named("sales", "orders"), comment: "One row for each order, loaded every night", daily: true,
		key: "order_id", columns: []column{
			{name: "ordered_at", kind: "timestamptz", doc: "When the customer checked out", value: timeOfDay},
			{name: "order_id", kind: "long", value: orderID},
			{name: "customer_id", kind: "long", doc: "Joins sales.customers", value: anyCustomer},
			{name: "channel", kind: "string", doc: "web, app or partner", optional: true, value: oneOf("web", "app", "partner")},
			{name: "items", kind: "int", value: count(1, 8)},
			{name: "amount", kind: "double", doc: "In euros, with tax", optional: true, value: between(lowest, 900)},
		}}.edited("amount", convertedOrders, func(old any) any { return math.Round(10_873*old.(float64)) / 10_000 })
}

func roundedOrders() table {
	return orders(leastAmount).edited("amount", convertedOrders, func(old any) any {
		return math.Round(100*old.(float64)) / 100
	})
}

func customers(more ...column) table {
	return table{id: named("sales", "customers"), comment: "The present state of each customer", key: "customer_id",
		columns: append([]column{
			{name: "customer_id", kind: "long", value: eachCustomer},
			{name: "country", kind: "string", doc: "ISO 3166 code", value: oneOf("DE", "FR", "NL", "ES", "IT", "SE", "PL")},
			{name: "segment", kind: "string", optional: true, value: oneOf("consumer", "small business", "enterprise")},
		}, more...)}
}

func resegmentedCustomers(more ...column) table {
	return customers(more...).edited("segment", 25, func(any) any { return "enterprise" })
}

func pageViews() table {
	return table{id: named("web", "page_views"), comment: "Clicks from the shop, batched by the hour", daily: true,
		columns: []column{
			{name: "viewed_at", kind: "timestamptz", value: timeOfDay},
			{name: "customer_id", kind: "long", optional: true, value: anyCustomer},
			{name: "path", kind: "string", value: oneOf("/", "/search", "/product", "/basket", "/checkout", "/help")},
			{name: "duration_ms", kind: "int", optional: true, value: count(200, 90_000)},
		}}
}

func dailyRevenue() table {
	return table{id: named("finance", "daily_revenue"), comment: "Revenue by day and channel", columns: []column{
		{name: "day", kind: "date", value: func(r row) any { return daysSinceEpoch(r.day) }},
		{name: "channel", kind: "string", value: func(r row) any { return []string{"web", "app", "partner"}[r.index%3] }},
		{name: "revenue", kind: "double", doc: "In euros, after refunds", value: between(40_000, 400_000)},
	}}
}

// scores is a table of one figure for each customer.
func scores(id spec.Identifier, figure string) table {
	return table{id: id, columns: []column{
		{name: "customer_id", kind: "long", value: eachCustomer},
		{name: figure, kind: "double", value: between(0, 1)},
	}}
}
