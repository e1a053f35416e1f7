package server_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	s := salesSite(t)
	for _, host := range []string{"localhost", "LOCALHOST:8181", "127.0.0.1:8181", "[::1]:8181"} {
		s.with("Host", host, "Origin", "http://"+host).get(orders)
	}
	for _, call := range []string{"DELETE " + orders, "GET /healthz", "GET /no/such/route"} {
		for _, host := range []string{"lake.example", "localhost.example:8181", "127.0.0.1.example", "0.0.0.0:8181"} {
			s.with("Host", host).refused(403, fault.Forbidden, host, call, "")
		}
		for _, origin := range []string{"https://lake.example", "null", "http://127.0.0.1:1", s.http.URL + ".example"} {
			s.with("Origin", origin).refused(403, fault.Forbidden, origin, call, "")
		}
	}
}

func TestNoRequestCanNameAPlaceOutsideTheWarehouse(t *testing.T) {
	s := salesSite(t)
	table, view := s.get(orders).field("metadata"), s.want(200, "POST "+sales+"/views", viewBody("v")).field("metadata")
	outside := s.lake.Folder + "/warehouse-not"
	require.NoError(t, os.Mkdir(outside, 0o700))
	for name, text := range map[string]string{"table": table, "view": view, "function": functionJSON("1")} {
		s.writeFile(outside+"/"+name+".json", text)
	}
	before := s.files(outside)

	for _, place := range []string{outside, "file://" + outside, s.warehouse() + "/../warehouse-not", "warehouse-not"} {
		moved := fmt.Sprintf(`{"action": "set-location", "location": %q}`, place)
		placed := s.tableBody("t", func(d *iceberg.TableDefinition) { d.Location = place })
		pointing := s.writeFile(s.warehouse()+"/pointing.json",
			strings.Replace(table, s.get(orders).table().Location, place, 1))
		for _, w := range [][2]string{
			{"/v1/namespaces", fmt.Sprintf(`{"namespace": ["n"], "properties": {"location": %q}}`, place)},
			{sales + "/properties", fmt.Sprintf(`{"updates": {"location": %q}}`, place)},
			{sales + "/tables", placed},
			{sales + "/tables", extended(placed, `"stage-create": true`)},
			{sales + "/tables", s.tableBody("t", withProperties("write.data.path", place))},
			{sales + "/tables/t", completing(someUUID, moved)},
			{orders, updates(moved)},
			{orders, updates(setProperty("write.metadata.path", place))},
			{orders, updates(setProperty("write.object-storage.path", place))},
			{sales + "/views", extended(viewBody("w"), fmt.Sprintf(`"location": %q`, place))},
			{sales + "/views/v", updates(moved)},
			{sales + "/views/v", updates(setProperty("write.metadata.path", place))},
			{sales + "/register", registering("t", place+"/table.json")},
			{sales + "/register", registering("t", pointing)},
			{sales + "/register-view", registering("w", place+"/view.json")},
			{sales + "/register-function", registering("f", place+"/function.json")},
		} {
			s.refused(400, fault.BadRequest, place, "POST "+w[0], w[1])
		}
	}

	link := s.warehouse() + "/link"
	require.NoError(t, os.Symlink(outside, localPath(link)))
	s.refused(400, fault.BadRequest, "symbolic link", "POST "+sales+"/register", registering("t", link+"/table.json"))
	s.refused(400, fault.BadRequest, "symbolic link", "POST "+orders, updates(setProperty("write.metadata.path", link)))
	s.refused(400, fault.BadRequest, "is not a UUID", "POST "+sales+"/tables/t",
		completing("../warehouse-not", `{"action": "set-location", "location": "`+s.warehouse()+`/t"}`))
	require.Equal(t, before, s.files(outside))
}

func TestAManifestListOutsideTheWarehouseIsNeverRead(t *testing.T) {
	s := salesSite(t)
	// With no total in the summary, the server counts the rows in the manifests.
	uncounted := func(ids ...int64) string {
		return strings.ReplaceAll(s.plan(orders, sim.Append(sim.Rows(1, ids...)...)), `"total-records"`, `"other"`)
	}
	rows := func() int64 { return decode[spec.EntryList](s.get("/v1/entries")).Entries[0].Rows }
	inside := s.want(200, "POST "+orders, uncounted(1, 2)).table().Current().ManifestList
	require.EqualValues(t, 2, rows())

	outside := s.writeFile(s.lake.Folder+"/list.avro", s.readFile(inside))
	s.want(200, "POST "+orders,
		strings.Replace(uncounted(3), `"manifest-list":`, `"manifest-list":`+s.json(outside)+`,"was":`, 1))
	require.Zero(t, rows())
}

func TestTablesMayLieWhereTheOperatorAllows(t *testing.T) {
	allowed := t.TempDir()
	s := startSite(t, t.TempDir(), server.Options{}, allowed)
	s.want(200, "POST /v1/namespaces", fmt.Sprintf(`{"namespace": ["sales"], "properties": {"location": %q}}`, allowed))
	s.createTable(sales, "orders")
	s.write(orders, add(1))
	s.requireRows(orders, 1)
	require.Empty(t, s.files(s.warehouse()))
}
