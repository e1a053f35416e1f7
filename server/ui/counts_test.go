package ui_test

import (
	"os"
	"strings"
	"testing"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func TestPagesCountRowsAfterDeletesAndMarkABound(t *testing.T) {
	s := serve(newLake(t), nil)
	s.NewBranch("work", "main", laketest.Add(3, 4, 5), sim.DeleteByPosition(sim.WithIDs(1)))
	const table = "/ui/table?ref=work&name=sales.orders&tab="
	v := s.visitor()
	v.get(table+"partitions").says(200, "Rows4Size", "4 2 + 1 delete file")
	v.get(table+"snapshots").says(200, "−1 4", "+3 5")

	s.Write("work", sim.DeleteEverywhere(3))
	for _, address := range []string{table + "partitions", table + "snapshots", "/ui/tables?ref=work"} {
		v.get(address).says(200, "at most 4")
	}
	v.get(compareWork).says(200, "at most +3 −2 rows")
}

func TestATableThatCannotBeCountedIsListed(t *testing.T) {
	l := newLake(t)
	l.OK(os.Remove(strings.TrimPrefix(l.Metadata("main").Current().ManifestList, "file://")))
	l.ForgetFiles()
	serve(l, nil).visitor().get("/ui/tables").says(200, "sales.orders not counted")
}

func TestABrokenContractShowsItsRows(t *testing.T) {
	s := serve(newLake(t), nil)
	s.NewBranch("work", "main", sim.Append(sim.Row{ID: 2, Month: 1, Region: "again"}))
	s.MustSetRules("main", spec.Rules{Contracts: []spec.Contract{{Table: laketest.OrdersID, Unique: [][]string{{"id"}}}}})
	v := s.visitor()
	v.get(compareWork).says(200, "2 rows share a value", "2 1 again")
	v.get("/ui/branch?name=main").says(200, "No two rows share id")
}
