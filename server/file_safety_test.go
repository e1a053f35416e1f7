package server_test

import (
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/spec/fault"
)

const deleteAfterCommit = "write.metadata.delete-after-commit.enabled"

func (s *site) requireProtected(r reply) {
	s.Helper()
	table := r.table()
	beside := strings.TrimSuffix(table.Location, path.Base(table.Location)) + table.UUID
	if beside == table.Location {
		beside += "-files"
	}
	require.Equal(s, "false", table.Properties["gc.enabled"])
	require.NotEqual(s, "true", table.Properties[deleteAfterCommit])
	require.Equal(s, beside+"/data", table.Properties["write.data.path"])
	require.Equal(s, beside+"/metadata", table.Properties["write.metadata.path"])
	require.Contains(s, r.location(), beside+"/metadata/")
	require.Empty(s, s.files(table.Location), "Trino's orphan removal sweeps this folder")
}

func TestEveryNewTableGetsItsSafeguards(t *testing.T) {
	s := salesSite(t)
	s.requireProtected(s.write(orders, add(1)))
	s.requireProtected(s.createTable(sales, "eager", deleteAfterCommit, "true"))
	s.requireProtected(s.write(orders, sim.SetProperty(deleteAfterCommit, "true")))
	s.requireProtected(s.write(orders, sim.RemoveProperty("gc.enabled"), sim.RemoveProperty("write.data.path"),
		sim.RemoveProperty("write.metadata.path")))
	s.requireProtected(s.want(200, "POST "+sales+"/tables", s.tableBody("placed", func(d *iceberg.TableDefinition) {
		d.Location = s.warehouse() + "/mine/"
	})))

	namedByUUID := s.want(200, "POST "+sales+"/tables/staged",
		completing(someUUID, `{"action": "set-location", "location": "`+s.warehouse()+"/"+someUUID+`"}`))
	s.requireProtected(namedByUUID)
	for name, model := range map[string]reply{"like": s.get(orders), "like_staged": namedByUUID} {
		s.requireProtected(s.want(200, "POST "+sales+"/tables", s.tableBody(name, func(d *iceberg.TableDefinition) {
			d.Properties = model.table().Properties
		})))
	}

	definition := sim.Definition(2)
	definition.Location, definition.Properties[deleteAfterCommit] = s.warehouse()+"/foreign", "true"
	foreign, err := iceberg.NewTable(definition, strings.Replace(someUUID, "0", "1", 1), s.lake.Now())
	require.NoError(t, err)
	file := s.writeFile(s.warehouse()+"/foreign.json", string(foreign.JSON()))
	s.requireProtected(s.want(200, "POST "+sales+"/register", registering("foreign", file)))
	require.Equal(t, string(foreign.JSON()), s.readFile(file))
}

func TestOneNameOnTwoBranchesSharesNoFolder(t *testing.T) {
	s := salesSite(t)
	body := s.tableBody("t", func(d *iceberg.TableDefinition) { d.Location = s.warehouse() + "/t" })
	here := s.want(200, "POST "+sales+"/tables", body).table()
	there := s.want(200, "POST "+s.at("etl/log", sales)+"/tables", body).table()
	require.NotEqual(t, here.Properties["write.data.path"], there.Properties["write.data.path"])
	require.NotEqual(t, here.MetadataFolder(), there.MetadataFolder())
}

func TestAnOperatorCanKeepFilesInTheTablesLocation(t *testing.T) {
	s := startSite(t, t.TempDir(), server.Options{Catalog: catalog.Options{FilesInTableLocation: true}})
	s.createNamespace("sales")
	table := s.createTable(sales, "orders").table()
	s.write(orders, add(1))
	require.Equal(t, "false", table.Properties["gc.enabled"])
	require.Contains(t, table.Location, table.UUID)
	require.Equal(t, s.files(s.warehouse()), s.files(table.Location))
}

func TestEnginesAreNeverAllowedToDelete(t *testing.T) {
	s := salesSite(t)
	s.write(orders, add(1), add(2))
	for _, value := range []string{"true", "TRUE"} {
		enable := s.plan(orders, sim.SetProperty("gc.enabled", value))
		s.refused(400, fault.BadRequest, "icefork expire-snapshots", "POST "+orders, enable)
		s.refused(400, fault.BadRequest, "gc.enabled=true", "POST /v1/transactions/commit",
			transaction("sales.orders", enable))
	}
	s.requireProtected(s.write(orders, sim.SetProperty("gc.enabled", "yes")))
	s.requireProtected(s.createTable(sales, "eager", "gc.enabled", "true"))
}

func TestATableThatWasStoredWithGCEnabledIsServedWithout(t *testing.T) {
	s := salesSite(t)
	s.write(orders, add(1), add(2))
	s.lake.StoreProperty("main", laketest.Orders, "gc.enabled", "true")
	s.want(201, "POST /v1/tags", `{"name": "v1"}`)
	stored := s.get(orders).location()
	require.Contains(t, s.readFile(stored), `"gc.enabled":"true"`)

	s.requireProtected(s.get(orders))
	s.requireProtected(s.get(s.at("v1", orders)))
	s.requireProtected(s.want(200, "POST "+sales+"/register", registering("twin", stored)))
	s.refused(400, fault.BadRequest, "stored with gc.enabled=true", "POST "+orders, s.plan(orders, sim.Expire(1)))

	require.Contains(t, s.readFile(s.write(orders, add(3)).location()), `"gc.enabled":"false"`)
	require.Len(t, s.write(orders, sim.Expire(1)).table().Snapshots, 1)
	s.requireRows(s.at("v1", orders), 1, 2)
}
