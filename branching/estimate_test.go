package branching_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// plannedLake has flights, with 4 months of 2 files of 99 rows and one size, and the table empty.
type plannedLake struct {
	*laketest.Lake
	branches int
}

func flightsOf(month int32, count int) (rows []sim.Row) {
	for i := range count {
		rows = append(rows, sim.Row{ID: int64(month)*1000 + int64(i), Month: month})
	}
	return rows
}

func newPlannedLake(t *testing.T) *plannedLake {
	t.Parallel()
	l := &plannedLake{Lake: laketest.WithOrders(t)}
	l.OK(l.TryCreateTable("main", "sales.empty"))
	l.OK(laketest.ErrorOf(l.Catalog.CreateTable(laketest.Context(t), l.Name("main", laketest.ID("sales.flights")),
		sim.Definition(2, "month"))))
	l.OK(l.TryWrite("main", "sales.flights",
		sim.Append(slices.Concat(flightsOf(1, 198), flightsOf(2, 198), flightsOf(3, 198), flightsOf(4, 198))...).
			RowsPerFile(99)))
	return l
}

// plan opens a branch. Each write is a table, an operation and any further JSON members, with spaces between.
func (l *plannedLake) plan(writes ...string) (spec.Branch, error) {
	l.branches++
	request := spec.CreateBranchRequest{
		Name: fmt.Sprint("b", l.branches), WritePlan: make([]spec.PlannedWrite, len(writes)),
	}
	for i, write := range writes {
		parts := append(strings.SplitN(write, " ", 3), "")
		l.OK(json.Unmarshal([]byte("{"+parts[2]+"}"), &request.WritePlan[i]))
		request.WritePlan[i].Table, request.WritePlan[i].Operation = laketest.ID("sales."+parts[0]), parts[1]
	}
	created, err := l.CreateBranch(l.Ctx, request)
	return created.Ref, err
}

// addedBytes returns the size of the files that a table's last snapshot added.
func (l *plannedLake) addedBytes(at, table string) int64 {
	bytes, err := strconv.ParseInt(l.Load(at, table).Metadata.Current().Summary()["added-files-size"], 10, 64)
	l.OK(err)
	return bytes
}

const inMarch = `"filter": {"type": "eq", "term": "month", "value": 3}`

func TestEachOperationIsProjectedByEachWayOfSizing(t *testing.T) {
	l := newPlannedLake(t)
	file, ordersBytes := l.addedBytes("main", "sales.flights")/8, l.addedBytes("main", laketest.Orders)
	want := map[string]int64{
		`flights delete`: 0, `flights delete "fraction": 1`: 0, `flights delete "filter": null`: 0,
		`flights delete "filter": true`:                                           0,
		`flights delete ` + inMarch:                                               0,
		`flights delete "filter": {"type": "lt", "term": "id", "value": 2050}`:    file,
		`flights overwrite "filter": {"type": "lt", "term": "id", "value": 2050}`: 3 * file,
		`flights overwrite "filter": {"type": "eq", "term": "month", "value": 9}`: 0,
		`flights append "fraction": 2.5`:                                          20 * file,
		`flights append "fraction": 1e308`:                                        1 << 62,
		`flights append "bytes": 9223372036854775807`:                             1 << 62,
		`flights append "bytes": 7, "filter": null`:                               7,
		`new append "bytes": 5`:                                                   5,
		`empty overwrite`:                                                         0, `empty overwrite ` + inMarch: 0,
		`empty append "rows": 0`: 0,
	}
	for _, operation := range []string{"append", "overwrite", "compact", "delete"} {
		write := "flights " + operation
		want[write+` "bytes": 123`], want[write+` "rows": 198`], want[write+` "fraction": 0.5`] = 123, 2*file, 4*file
		if operation != "delete" {
			want[write], want[write+" "+inMarch] = 8*file, 2*file
		}
	}
	for write, bytes := range want {
		b, err := l.plan(write)
		require.NoError(t, err, write)
		require.Equal(t, &spec.BranchCost{PinnedBytes: 8*file + ordersBytes, ProjectedDeltaBytes: bytes}, b.Storage, write)
	}
	b, err := l.plan("flights overwrite "+inMarch, "orders compact", `new append "bytes": 5`)
	l.OK(err)
	require.EqualValues(t, 2*file+ordersBytes+5, b.Storage.ProjectedDeltaBytes)
}

func TestAProjectionIsCloseToWhatIsThenWritten(t *testing.T) {
	l := newPlannedLake(t)
	for write, op := range map[string]sim.Operation{
		`flights append "rows": 500`:   sim.Append(flightsOf(5, 500)...).RowsPerFile(125),
		`flights overwrite ` + inMarch: sim.Update(sim.InMonths(3), 7),
		`flights compact`:              sim.Compact(sim.All),
		`flights delete "filter": {"type": "eq", "term": "id", "value": 2050}`: sim.Delete(sim.WithIDs(2050)),
	} {
		b, err := l.plan(write)
		l.OK(err)
		l.OK(l.TryWrite(b.Name, "sales.flights", op))
		require.InEpsilon(t, l.addedBytes(b.Name, "sales.flights"), b.Storage.ProjectedDeltaBytes, 0.1, write)
	}
}

func TestABadWritePlanOpensNoBranch(t *testing.T) {
	l := newPlannedLake(t)
	for write, text := range map[string]string{
		`flights merge`:                            "operation is",
		` append`:                                  "name",
		`flights append "bytes": 1, "rows": 1`:     "one of",
		`flights append "fraction": 1, ` + inMarch: "one of",
		`flights append "bytes": -1`:               "negative",
		`flights append "rows": -1`:                "negative",
		`flights append "fraction": -0.1`:          "negative",
		`flights delete "fraction": 1.1`:           "at most 1",
		`flights compact "fraction": 2`:            "at most 1",
		`empty append "rows": 5`:                   "give bytes",
		`flights overwrite "filter": "month = 3"`:  "filter",
		`flights delete "filter": {"type": "eq", "term": "day", "value": 3}`:        "day",
		`flights overwrite "filter": {"type": "eq", "term": "month", "value": "x"}`: "filter",
	} {
		_, err := l.plan("orders append", write)
		l.Refused(err, fault.BadRequest, text)
		require.ErrorContains(t, err, "write-plan[1]")
	}
	l.Refused(laketest.ErrorOf(l.plan("new append")), fault.NoSuchTable, "in bytes")
	l.Refused(laketest.ErrorOf(l.plan(slices.Repeat([]string{"orders append"}, 1001)...)), fault.BadRequest,
		"at most 1000")
	list, err := l.Branches(laketest.Context(t), spec.RefFilter{}, spec.Page{})
	l.OK(err)
	require.Len(t, list.Branches, 1)
}
