package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	sales  = "/v1/namespaces/sales"
	orders = sales + "/tables/orders"

	schemaJSON = `{"type": "struct", "schema-id": 0,
		"fields": [{"id": 1, "name": "id", "type": "long", "required": true}]}`
	someUUID = "0f6f1c5e-3b0e-4a52-9d0c-6a1f2b7c8d9e"
)

// site is a server on loopback, with a client and an engine.
type site struct {
	*testing.T
	lake    *laketest.Lake
	http    *httptest.Server
	options server.Options
	engine  *sim.Engine
	headers []string
}

func startSite(t *testing.T, folder string, options server.Options, allowed ...string) *site {
	options.DefaultNamespace, options.Log = "default", slog.New(slog.DiscardHandler)
	s := &site{T: t, lake: laketest.Open(t, folder, time.Now, allowed...), options: options, engine: sim.NewEngine()}
	s.http = httptest.NewServer(server.New(s.lake.Lake, options))
	t.Cleanup(s.http.Close)
	return s
}

func emptySite(t *testing.T) *site {
	t.Parallel()
	return startSite(t, t.TempDir(), server.Options{})
}

// salesSite has the empty table sales.orders on main, and on the branch etl/log.
func salesSite(t *testing.T) *site {
	s := emptySite(t)
	s.createNamespace("sales")
	s.createTable(sales, "orders")
	s.want(201, "POST /v1/branches", `{"name": "etl/log"}`)
	return s
}

// replica shares nothing with s but the disk.
func (s *site) replica() *site {
	other := startSite(s.T, s.lake.Folder, s.options)
	other.engine, other.headers = s.engine, s.headers
	return other
}

func (s *site) restart() *site {
	s.http.Close()
	s.lake.Close()
	return s.replica()
}

// with returns a client that sends these headers too, given as name and value in turn.
func (s *site) with(headers ...string) *site {
	other := *s
	other.headers = slices.Concat(s.headers, headers)
	return &other
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send makes the call "METHOD /path". It suits any goroutine: a failure to get an answer has the status 0.
func (s *site) send(call, body string) reply {
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(s.Context(), method, s.http.URL, strings.NewReader(body))
	if err != nil {
		return reply{t: s.T, body: err.Error()}
	}
	// This way the path goes out as written, even a malformed one.
	request.URL.Opaque, request.URL.RawQuery, _ = strings.Cut(path, "?")
	for i := 0; i < len(s.headers); i += 2 {
		request.Header.Set(s.headers[i], s.headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	if request.Header.Get("Transfer-Encoding") != "" {
		request.ContentLength = -1
	}
	response, err := s.http.Client().Do(request)
	if err != nil {
		return reply{t: s.T, body: err.Error()}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{t: s.T, body: err.Error()}
	}
	return reply{s.T, response.StatusCode, response.Header, string(data)}
}

func (s *site) want(status int, call, body string) reply {
	s.Helper()
	r := s.send(call, body)
	require.Equal(s, status, r.status, "%.200s %.300s: %.500s", call, body, r.body)
	return r
}

func (s *site) get(path string) reply {
	s.Helper()
	return s.want(200, "GET "+path, "")
}

// refused checks that the answer is an error in Iceberg's shape which names the cause, and that nothing changed.
func (s *site) refused(status int, kind fault.Kind, cause, call, body string) {
	s.Helper()
	before := s.state()
	r := s.want(status, call, body)
	detail := decode[spec.Failure](r).Detail
	require.Equal(s, spec.ErrorDetail{Message: detail.Message, Type: kind, Code: status}, detail, "%.200s %.300s",
		call, body)
	require.Contains(s, detail.Message, cause, "%.200s %.300s", call, body)
	require.Contains(s, r.header.Get("Content-Type"), "application/json")
	require.Equal(s, before, s.state(), call)
}

// state is every ref with its head, and every file.
func (s *site) state() []string {
	plain := *s
	plain.headers = nil
	return append(s.files(s.warehouse()), plain.get("/v1/branches").body, plain.get("/v1/tags").body)
}

func (s *site) warehouse() string { return s.lake.Files().Warehouse().Root() }

func localPath(location string) string { return strings.TrimPrefix(location, "file://") }

func (s *site) files(folder string) (files []string) {
	_ = filepath.WalkDir(localPath(folder), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	return files
}

func decode[T any](r reply) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.body), &value), r.body)
	return value
}

// field returns the JSON of one member.
func (r reply) field(name string) string { return string(decode[map[string]json.RawMessage](r)[name]) }

func (r reply) location() string {
	return decode[struct {
		Location string `json:"metadata-location"`
	}](r).Location
}

func (r reply) table() *iceberg.Table {
	r.t.Helper()
	table, err := iceberg.ParseTable([]byte(r.field("metadata")))
	require.NoError(r.t, err)
	return table
}

func (s *site) json(value any) string {
	data, err := json.Marshal(value)
	require.NoError(s, err)
	return string(data)
}

// at moves a path to a ref, as an engine does that has it as its warehouse.
func (s *site) at(ref, path string) string {
	s.Helper()
	config := decode[struct{ Overrides struct{ Prefix string } }](s.get("/v1/config?warehouse=" + url.QueryEscape(ref)))
	return "/v1/" + config.Overrides.Prefix + strings.TrimPrefix(path, "/v1")
}

func (s *site) head(ref string) spec.Commit {
	s.Helper()
	return decode[spec.Commit](s.get("/v1/commits/" + url.PathEscape(ref)))
}

func (s *site) createNamespace(levels ...string) {
	s.Helper()
	s.want(200, "POST /v1/namespaces", `{"namespace": `+s.json(levels)+`}`)
}

func (s *site) tableBody(name string, edit func(*iceberg.TableDefinition)) string {
	definition := sim.Definition(2, "month")
	edit(&definition)
	return `{"name": ` + s.json(name) + "," + s.json(definition)[1:]
}

// withProperties takes keys and values in turn.
func withProperties(properties ...string) func(*iceberg.TableDefinition) {
	return func(d *iceberg.TableDefinition) {
		for i := 0; i < len(properties); i += 2 {
			d.Properties[properties[i]] = properties[i+1]
		}
	}
}

func (s *site) createTable(namespace, name string, properties ...string) reply {
	s.Helper()
	return s.want(200, "POST "+namespace+"/tables", s.tableBody(name, withProperties(properties...)))
}

// plan returns the request that an engine would commit.
func (s *site) plan(table string, op sim.Operation) string {
	s.Helper()
	commit, err := s.engine.Plan(s.get(table).table(), op)
	require.NoError(s, err)
	return string(commit.JSON())
}

func (s *site) write(table string, ops ...sim.Operation) (last reply) {
	s.Helper()
	for _, op := range ops {
		last = s.want(200, "POST "+table, s.plan(table, op))
	}
	return last
}

func add(ids ...int64) sim.Operation { return sim.Append(sim.Rows(1, ids...)...) }

func (s *site) requireRows(table string, ids ...int64) {
	s.Helper()
	rows, err := s.engine.Scan(s.get(table).table())
	require.NoError(s, err)
	require.ElementsMatch(s, ids, sim.IDs(rows), table)
}

func updates(list ...string) string {
	return `{"requirements": [], "updates": [` + strings.Join(list, ",") + `]}`
}

func setProperty(key, value string) string {
	return fmt.Sprintf(`{"action": "set-properties", "updates": {%q: %q}}`, key, value)
}

func identifier(dotted string) string {
	namespace, name, _ := strings.Cut(dotted, ".")
	return fmt.Sprintf(`{"namespace": [%q], "name": %q}`, namespace, name)
}

func renaming(from, to string) string {
	return `{"source": ` + identifier(from) + `, "destination": ` + identifier(to) + `}`
}

func registering(name, location string) string {
	return fmt.Sprintf(`{"name": %q, "metadata-location": %q}`, name, location)
}

// transaction takes tables and their commits in turn.
func transaction(changes ...string) string {
	var list []string
	for i := 0; i < len(changes); i += 2 {
		list = append(list, `{"identifier": `+identifier(changes[i])+","+changes[i+1][1:])
	}
	return `{"table-changes": [` + strings.Join(list, ",") + `]}`
}

func viewVersion(sql string) string {
	return fmt.Sprintf(`{"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": {}, "default-namespace": [],
		"representations": [{"type": "sql", "dialect": "spark", "sql": %q}]}`, sql)
}

func viewBody(name string) string {
	return fmt.Sprintf(`{"name": %q, "schema": %s, "view-version": %s, "properties": {}}`,
		name, schemaJSON, viewVersion("select 1"))
}

func functionJSON(sql string) string {
	return fmt.Sprintf(`{"function-uuid": %q, "format-version": 1, "definition-log": [],
		"definitions": [{"definition-id": "d",
		"function-type": "udf", "current-version-id": 1, "parameters": [], "return-type": "int", "versions": [
		{"version-id": 1, "timestamp-ms": 1, "representations": [{"type": "sql", "dialect": "spark", "sql": %q}]}]}]}`,
		someUUID, sql)
}

func functionBody(name string) string {
	return fmt.Sprintf(`{"name": %q, "metadata": %s}`, name, functionJSON("1"))
}

// extended adds members to a JSON object. One that it has already is overridden.
func extended(object, members string) string { return object[:len(object)-1] + ", " + members + "}" }

type step struct {
	status     int
	call, body string
}

// everyCatalogWrite returns one of each kind of Iceberg REST write, to be made in order on a salesSite.
// Each makes one commit.
func (s *site) everyCatalogWrite() []step {
	table := s.createTable(sales, "spare").location()
	view := s.want(200, "POST "+sales+"/views", viewBody("spare_view")).location()
	return []step{
		{200, "POST /v1/namespaces", `{"namespace": ["new"]}`},
		{200, "POST /v1/namespaces/new/properties", `{"updates": {"k": "v"}, "removals": ["x"]}`},
		{204, "DELETE /v1/namespaces/new", ""},
		{200, "POST " + sales + "/tables", s.tableBody("t", withProperties())},
		{200, "POST " + sales + "/tables/staged", completing(someUUID)},
		{200, "POST " + orders, s.plan(orders, add(1))},
		{
			204, "POST /v1/transactions/commit",
			transaction("sales.t", updates(setProperty("k", "v")), "sales.orders", updates(setProperty("k", "v"))),
		},
		{204, "POST /v1/tables/rename", renaming("sales.t", "sales.u")},
		{204, "DELETE " + sales + "/tables/u?purgeRequested=True", ""},
		{200, "POST " + sales + "/tables/spare/unregister", ""},
		{200, "POST " + sales + "/register", registering("back", table)},
		{200, "POST " + sales + "/views", viewBody("v")},
		{200, "POST " + sales + "/views/v", updates(setProperty("k", "v"))},
		{204, "POST /v1/views/rename", renaming("sales.v", "sales.w")},
		{204, "DELETE " + sales + "/views/w", ""},
		{200, "POST " + sales + "/register-view", registering("again", view)},
		{200, "POST " + sales + "/register-function", functionBody("f")},
		{204, "DELETE " + sales + "/functions/f", ""},
	}
}

// completing is the commit that completes a staged create.
func completing(uuid string, more ...string) string {
	return extended(updates(append([]string{
		`{"action": "assign-uuid", "uuid": "` + uuid + `"}`,
		`{"action": "add-schema", "schema": ` + schemaJSON + `}`, `{"action": "set-current-schema", "schema-id": -1}`,
	}, more...)...), `"requirements": [{"type": "assert-create"}]`)
}
