package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestTheKeyFollowsItsRenamedColumn(t *testing.T) {
	l := laketest.WithOrders(t)
	l.Write("main", sim.SetProperty(rows.KeyProperty, "id, month"))
	l.NewBranch("dev", "main", sim.AlterColumn("id", "name", "number"), sim.AlterColumn("value", "name", "id"))
	require.Equal(t, "number,month", l.Metadata("dev").Properties[rows.KeyProperty])

	l.Write("main", laketest.Add(3))
	l.OK(laketest.ErrorOf(l.Merge(l.Ctx, "main", spec.MergeRequest{Source: "dev"})))
	require.Equal(t, "number,month", l.Metadata("main").Properties[rows.KeyProperty])
	l.Refused(l.TryWrite("main", laketest.Orders, sim.AlterColumn("number", "name", "a,b")), fault.BadRequest,
		"key column")
}
