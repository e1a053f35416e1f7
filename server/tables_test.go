package server_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec/fault"
)

func (s *site) readFile(location string) string {
	data, err := os.ReadFile(localPath(location))
	require.NoError(s, err)
	return string(data)
}

func (s *site) writeFile(location, text string) string {
	require.NoError(s, os.WriteFile(localPath(location), []byte(text), 0o600))
	return location
}

func TestATableKeepsItsSnapshotsAndTheLakeItsVersions(t *testing.T) {
	s := salesSite(t)
	last := s.write(orders, add(1), add(2), add(3))
	require.Equal(t, last.field("metadata"), s.readFile(last.location()))
	require.Equal(t, "Append to sales.orders", s.head("main").Message)

	s = s.restart()
	table := s.get(orders).table()
	require.Len(t, table.Snapshots, 3)
	rows, err := s.engine.ScanSnapshot(table.Snapshots[0])
	require.NoError(t, err)
	require.Equal(t, []int64{1}, sim.IDs(rows))
	s.requireRows(orders, 1, 2, 3)
	s.requireRows(s.at("main^1", orders), 1, 2)
	s.requireRows(s.at("etl/log", orders))
}

func TestAMissingTableIsNeverReportedAsAMissingNamespace(t *testing.T) {
	s := salesSite(t)
	s.want(200, "POST "+sales+"/views", viewBody("v"))
	for name, path := range map[string]string{
		"sales.orders.snapshots": sales + "%1Forders/tables/snapshots", "sales.v": sales + "/tables/v",
	} {
		s.want(404, "HEAD "+path, "")
		for call, body := range map[string]string{
			"GET " + path: "", "DELETE " + path: "", "POST " + path: updates(),
			"POST " + path + "/unregister": "", "POST " + path + "/metrics": `{"report-type": "scan-report"}`,
		} {
			s.refused(404, fault.NoSuchTable, "Table does not exist: "+name, call, body)
		}
	}
	s.want(204, "HEAD "+orders, "")
	s.want(204, "POST "+orders+"/metrics", `{"report-type": "scan-report"}`)
}

func TestOnlyAFailedRequirementOrAStaleNumberConflicts(t *testing.T) {
	s := salesSite(t)
	s.write(orders, add(1))
	s.want(201, "POST /v1/branches", `{"name": "dev"}`)
	stale := s.plan(orders, add(2))
	s.write(orders, add(3))
	s.refused(409, fault.CommitFailed, "Requirement failed: branch main has changed", "POST "+orders, stale)
	s.refused(409, fault.CommitFailed, "sequence number", "POST "+orders, extended(stale, `"requirements": []`))
	s.refused(409, fault.CommitFailed, "table already exists", "POST "+orders, completing(someUUID))
	s.refused(409, fault.AlreadyExists, "Table already exists: sales.orders", "POST "+sales+"/tables",
		s.tableBody("orders", withProperties()))
	s.want(200, "POST "+s.at("dev", orders), stale)
}

func TestAStagedTableExistsOnceItIsCommitted(t *testing.T) {
	s := salesSite(t)
	const path = sales + "/tables/new"
	before := s.state()
	staged := s.want(200, "POST "+sales+"/tables", extended(s.tableBody("new", withProperties()), `"stage-create": true`))
	table := staged.table()
	require.Empty(t, staged.location())
	require.Equal(t, before, s.state())
	require.NoDirExists(t, localPath(table.Location))
	s.want(404, "HEAD "+path, "")

	commit := completing(table.UUID, fmt.Sprintf(`{"action": "set-location", "location": %q}`, table.Location),
		`{"action": "set-properties", "updates": `+s.json(table.Properties)+`}`)
	created := s.want(200, "POST "+path, commit)
	require.Equal(t, table.Properties, s.get(path).table().Properties)
	require.Equal(t, created.body, s.want(200, "POST "+path, commit).body)
	s.refused(409, fault.AlreadyExists, "sales.new", "POST "+sales+"/tables",
		extended(s.tableBody("new", withProperties()), `"stage-create": true`))
}

func TestAReplacedTableHoldsOnlyItsNewRows(t *testing.T) {
	s := salesSite(t)
	s.write(orders, add(1, 2), sim.ReplaceTable())
	require.Equal(t, "Replace table sales.orders", s.head("main").Message)
	s.write(orders, add(3, 4))
	s.requireRows(orders, 3, 4)
}

func TestRowIDsAdvanceInAV3Table(t *testing.T) {
	s := salesSite(t)
	s.createTable(sales, "v3", "format-version", "3")
	require.EqualValues(t, 2, s.write(sales+"/tables/v3", add(1, 2)).table().NextRowID)
	require.EqualValues(t, 5, s.write(sales+"/tables/v3", add(3, 4, 5)).table().NextRowID)
}

func TestARenamedTableSharesNothingWithTheNextOfItsName(t *testing.T) {
	s := salesSite(t)
	s.createNamespace("old")
	first := s.write(orders, add(1))
	s.want(204, "POST /v1/tables/rename", renaming("sales.orders", "old.orders"))
	require.Equal(t, first.body, s.get("/v1/namespaces/old/tables/orders").body)
	second := s.createTable(sales, "orders").table()
	require.NotEqual(t, first.table().Location, second.Location)
	require.NotEqual(t, first.table().MetadataFolder(), second.MetadataFolder())
	s.write(orders, add(2))

	s.refused(409, fault.AlreadyExists, "Table already exists", "POST /v1/tables/rename",
		renaming("old.orders", "sales.orders"))
	s.refused(404, fault.NoSuchNamespace, "gone", "POST /v1/tables/rename", renaming("old.orders", "gone.orders"))
	s.refused(404, fault.NoSuchTable, "old.gone", "POST /v1/tables/rename", renaming("old.gone", "old.b"))

	files := s.files(s.warehouse())
	s.want(204, "DELETE /v1/namespaces/old/tables/orders?purgeRequested=true", "")
	require.Equal(t, files, s.files(s.warehouse()))
	s.requireRows(orders, 2)
	s.requireRows(s.at("main^1", "/v1/namespaces/old/tables/orders"), 1)
}

func TestATransactionIsOneCommitOrNone(t *testing.T) {
	s := salesSite(t)
	const commit, items = "POST /v1/transactions/commit", sales + "/tables/items"
	s.createTable(sales, "items")
	stale := s.plan(items, add(9))
	s.write(items, add(1))
	before, toOrders, toItems := s.head("main"), s.plan(orders, add(2)), s.plan(items, add(3))

	s.refused(409, fault.CommitFailed, "Requirement failed", commit,
		transaction("sales.orders", toOrders, "sales.items", stale))
	s.refused(404, fault.NoSuchTable, "sales.gone", commit, transaction("sales.orders", toOrders, "sales.gone", updates()))
	s.refused(400, fault.BadRequest, "one branch", commit,
		transaction("sales.orders", toOrders, "sales@etl/log.orders", toOrders))

	all := transaction("sales.orders", toOrders, "sales.items", toItems, "sales.new", completing(someUUID), "sales.orders",
		updates(setProperty("k", "v")))
	s.want(204, commit, all)
	require.Equal(t, []string{before.Hash}, s.head("main").Parents)
	s = s.restart()
	s.requireRows(orders, 2)
	s.requireRows(items, 1, 3)
	s.want(204, "HEAD "+sales+"/tables/new", "")
	require.Equal(t, "v", s.get(orders).table().Properties["k"])
}

func TestATableLeavesAndComesBackByItsMetadataFile(t *testing.T) {
	s := salesSite(t)
	written := s.write(orders, add(1))
	require.Equal(t, written.body, s.want(200, "POST "+orders+"/unregister", "").body)
	s.want(404, "HEAD "+orders, "")

	register := registering("orders", written.location())
	require.Equal(t, written.body, s.want(200, "POST "+sales+"/register", register).body)
	s.write(orders, add(2))
	s.refused(409, fault.AlreadyExists, "sales.orders", "POST "+sales+"/register", register)
	s.want(200, "POST "+sales+"/register", extended(register, `"overwrite": true`))
	s.requireRows(orders, 1)

	s.refused(404, fault.NotFound, "gone.json", "POST "+sales+"/register", registering("t", s.warehouse()+"/gone.json"))
	s.refused(400, fault.BadRequest, "text.json", "POST "+sales+"/register",
		registering("t", s.writeFile(s.warehouse()+"/text.json", "text")))
	s.refused(400, fault.BadRequest, "view metadata", "POST "+sales+"/register-view", registering("v", written.location()))
}

// A Hadoop table that is dropped and made again has another v1.metadata.json in the same place.
func TestRegisterReadsWhatTheFileHoldsNow(t *testing.T) {
	s := salesSite(t)
	location := s.warehouse() + "/v1.metadata.json"
	for _, name := range []string{"first", "second"} {
		source := s.createTable(sales, "source_of_"+name)
		s.writeFile(location, source.field("metadata"))
		s.want(200, "POST "+sales+"/register", registering(name, location))
		require.Equal(t, source.table().UUID, s.get(sales+"/tables/"+name).table().UUID)
	}
}

func TestATableWhoseMetadataFileIsGoneIsNotServedButCanBeDropped(t *testing.T) {
	s := salesSite(t)
	location := s.get(orders).location()
	require.NoError(t, os.Remove(localPath(location)))
	s.refused(404, fault.NotFound, location, "GET "+orders, "")
	s.restart().want(204, "DELETE "+orders, "")
}

func TestAnETagNamesOneVersionInOneForm(t *testing.T) {
	s := salesSite(t)
	tag := s.write(orders, add(1)).header.Get("ETag")
	for _, known := range []string{tag, "W/" + tag, `"other", ` + tag} {
		unchanged := s.with("If-None-Match", known).want(304, "GET "+orders, "")
		require.Equal(t, []string{tag, ""}, []string{unchanged.header.Get("ETag"), unchanged.body})
	}
	caching := s.with("If-None-Match", tag)
	caching.get(orders + "?snapshots=refs")
	caching.get(s.at("etl/log", orders))
	s.write(orders, add(2))
	require.NotEqual(t, tag, caching.get(orders).header.Get("ETag"))
}

func bareSnapshots(table *iceberg.Table, first, last int) (list []string) {
	for id := first; id <= last; id++ {
		parent := ""
		if id > 1 {
			parent = fmt.Sprintf(`"parent-snapshot-id": %d,`, id-1)
		}
		list = append(list,
			fmt.Sprintf(`{"action": "add-snapshot", "snapshot": {"snapshot-id": %d, %s "sequence-number": %[1]d,
			"timestamp-ms": %[3]d, "manifest-list": "%[4]s/snap-%[1]d.avro",
			"summary": {"operation": "append", "total-records": "%[1]d", "total-files-size": "%[1]d"}}}`,
				id, parent, table.LastUpdatedMS, table.MetadataFolder()))
	}
	return append(list,
		fmt.Sprintf(`{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": %d}`, last))
}

func TestALoadCanAskForTheReferencedSnapshotsAlone(t *testing.T) {
	s := salesSite(t)
	tag := `{"action": "set-snapshot-ref", "ref-name": "old", "type": "tag", "snapshot-id": 7}`
	s.want(200, "POST "+orders, updates(append(bareSnapshots(s.get(orders).table(), 1, 9000), tag)...))

	refs := s.get(orders + "?snapshots=refs").table()
	require.Len(t, refs.Snapshots, 2)
	require.Equal(t, []int64{7, 9000}, []int64{refs.Snapshots[0].ID, refs.Current().ID})
	require.Len(t, s.get(orders+"?snapshots=all").table().Snapshots, 9000)
}

func TestMetadataShrinksOnExpiryAndItsLogStaysCapped(t *testing.T) {
	s := salesSite(t)
	// Each commit makes its own version of the table. Transactions spare the test most waits for the disk.
	const commits, perTransaction = 1000, 100
	table, changes, expired := s.get(orders).table(), []string{}, []int{}
	for id := 1; id <= commits; id++ {
		changes, expired = append(changes, "sales.orders", updates(bareSnapshots(table, id, id)...)), append(expired, id)
		if id%perTransaction == 0 {
			s.want(204, "POST /v1/transactions/commit", transaction(changes...))
			changes = nil
		}
	}
	last := s.get(orders)
	require.Contains(t, last.location(), "/01000-")
	after := s.want(200, "POST "+orders,
		updates(`{"action": "remove-snapshots", "snapshot-ids": `+s.json(expired[:commits-1])+`}`))
	require.Len(t, after.table().Snapshots, 1)
	require.Less(t, len(after.body), len(last.body)/5)
	require.Equal(t, 100, strings.Count(after.body, `"metadata-file"`))
}

func TestGzipInBothDirections(t *testing.T) {
	s := salesSite(t)
	large := strings.Repeat("value ", 1000)
	s.with("Content-Encoding", "gzip").want(200, "POST "+orders, s.gzip(updates(setProperty("k", large))))

	plain, packed := s.with("Accept-Encoding", "identity").get(orders), s.with("Accept-Encoding", "gzip").get(orders)
	require.Equal(t, large, plain.table().Properties["k"])
	require.Equal(t, "gzip", packed.header.Get("Content-Encoding"))
	require.Equal(t, plain.body, s.gunzip(packed.body))
}

func TestGzipInMetadataFiles(t *testing.T) {
	s := salesSite(t)
	written := s.write(orders, sim.SetProperty("write.metadata.compression-codec", "gzip"), add(1))
	require.True(t, strings.HasSuffix(written.location(), ".gz.metadata.json"), written.location())
	require.Equal(t, written.field("metadata"), s.gunzip(s.readFile(written.location())))

	s = s.restart()
	require.Equal(t, written.body, s.get(orders).body)
	s.want(200, "POST "+sales+"/register", registering("copy", written.location()))
	s.requireRows(sales+"/tables/copy", 1)
}

func (s *site) gzip(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	require.NoError(s, errors.Join(err, writer.Close()))
	return packed.String()
}

func (s *site) gunzip(packed string) string {
	reader, err := gzip.NewReader(strings.NewReader(packed))
	require.NoError(s, err)
	text, err := io.ReadAll(reader)
	require.NoError(s, err)
	return string(text)
}
