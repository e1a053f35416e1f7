package rest_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/server"
)

const scanTable = "/v1/namespaces/db/tables/t"

// scanLake sends each request to the other of two replicas.
type scanLake struct {
	*testing.T
	replicas [2]http.Handler
	engine   *icebergtest.Engine
	header   http.Header
}

type scanAnswer struct {
	Status    string
	PlanID    string   `json:"plan-id"`
	PlanTasks []string `json:"plan-tasks"`
	Tasks     []struct {
		File struct {
			Path   string                 `json:"file-path"`
			Bounds struct{ Values []any } `json:"lower-bounds"`
		} `json:"data-file"`
	} `json:"file-scan-tasks"`
	Metadata  json.RawMessage
	Endpoints []string
	Overrides map[string]string
	Error     struct{ Type, Message string }
}

func newScanLake(t *testing.T) *scanLake {
	files, err := warehouse.Open(t.Context(), t.TempDir(), nil)
	require.NoError(t, err)
	database, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "icefork.db"))
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, database.Close())
		require.NoError(t, files.Close())
	})
	l := &scanLake{T: t, engine: icebergtest.NewEngine(), header: http.Header{}}
	for i := range l.replicas {
		lake, err := branching.Open(t.Context(), database, tableio.NewFiles(files), time.Now)
		require.NoError(t, err)
		l.replicas[i] = server.New(lake, server.Options{Log: slog.New(slog.DiscardHandler)})
	}
	l.send(http.StatusOK, "POST /v1/namespaces", `{"namespace": ["db"]}`)
	l.create("t")
	return l
}

func (l *scanLake) send(status int, call, body string) (answer scanAnswer) {
	l.Helper()
	method, path, _ := strings.Cut(call, " ")
	request := httptest.NewRequest(method, "http://127.0.0.1"+path, strings.NewReader(body))
	response := httptest.NewRecorder()
	request.Header = l.header
	l.replicas[0], l.replicas[1] = l.replicas[1], l.replicas[0]
	l.replicas[0].ServeHTTP(response, request)
	require.Equal(l, status, response.Code, "%.500s", response.Body)
	if status != http.StatusNoContent {
		require.NoError(l, json.Unmarshal(response.Body.Bytes(), &answer))
	}
	return answer
}

func (l *scanLake) create(name string) {
	l.send(http.StatusOK, "POST /v1/namespaces/db/tables", `{"name": "`+name+`", "schema": {"type": "struct", "fields": [
		{"id": 1, "name": "id", "type": "long", "required": true}]}}`)
}

func (l *scanLake) commit(path string, op icebergtest.Operation) {
	table, err := iceberg.ParseTable(l.send(http.StatusOK, "GET "+path, "").Metadata)
	require.NoError(l, err)
	commit, err := l.engine.Plan(table, op)
	require.NoError(l, err)
	l.send(http.StatusOK, "POST "+path, string(commit.JSON()))
}

func (l *scanLake) appendFiles(path string, count int) {
	l.commit(path, icebergtest.Append(make([]icebergtest.Row, count)...).RowsPerFile(1))
}

func planTaskBody(task string) string { return `{"plan-task": "` + task + `"}` }

func TestScanPlanningIsAdvertised(t *testing.T) {
	const table = " /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	require.Subset(t, newScanLake(t).send(http.StatusOK, "GET /v1/config", "").Endpoints,
		[]string{
			"POST" + table + "/plan", "GET" + table + "/plan/{plan-id}", "DELETE" + table + "/plan/{plan-id}",
			"POST" + table + "/tasks",
		})
}

func TestPlanningIsWithheldFromClientsThatGetItWrong(t *testing.T) {
	l := newScanLake(t)
	all := l.send(http.StatusOK, "GET /v1/config", "")
	require.NotContains(t, all.Overrides, "scan-planning-mode")
	for _, l.header = range []http.Header{
		{"X-Client-Version": {"Apache Iceberg 1.12.0"}}, {"User-Agent": {"PyIceberg/0.12.0"}},
	} {
		config := l.send(http.StatusOK, "GET /v1/config", "")
		require.Equal(t, "client", config.Overrides["scan-planning-mode"])
		require.Len(t, config.Endpoints, len(all.Endpoints)-4)
		require.NotRegexp(t, "plan|tasks", strings.Join(config.Endpoints, " "))
		require.Contains(t, l.send(http.StatusBadRequest, "POST "+scanTable+"/plan", "{}").Error.Message,
			"Open the catalog again")
	}
}

func TestAPlanOfDifferencesGoesByTheCurrentNames(t *testing.T) {
	l := newScanLake(t)
	l.commit(scanTable, icebergtest.Append(icebergtest.Rows(1, 26)...))
	l.commit(scanTable, icebergtest.AlterColumn("id", "name", "key"))
	l.header = http.Header{"X-Client-Version": {"Apache Iceberg 1.12.0"}, "X-Icefork-Differs-From": {"main^2"}}

	plan := l.send(http.StatusOK, "POST "+scanTable+"/plan", `{"use-snapshot-schema": true, "select": ["key"],
		"stats-fields": ["key"], "filter": {"type": "eq", "term": "key", "value": 26}}`)

	require.Equal(t, []any{"1A00000000000000"}, plan.Tasks[0].File.Bounds.Values)
	require.Contains(t, l.send(http.StatusOK, "GET /v1/config", "").Endpoints,
		"POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/plan")
}

func TestAPlanOutlivesLaterCommitsOnAnyReplica(t *testing.T) {
	l := newScanLake(t)
	l.appendFiles(scanTable, 1003)
	first := l.send(http.StatusOK, "POST "+scanTable+"/plan", "{}")
	require.Equal(t, "completed", first.Status)
	require.Len(t, first.Tasks, 1000)

	l.commit(scanTable, icebergtest.Delete(icebergtest.All))
	l.commit(scanTable, icebergtest.Expire(1))
	require.Empty(t, l.send(http.StatusOK, "POST "+scanTable+"/plan", "{}").Tasks)

	again := l.send(http.StatusOK, "GET "+scanTable+"/plan/"+first.PlanID, "")
	require.Equal(t, "completed", again.Status)
	require.Equal(t, first.Tasks, again.Tasks)
	rest := l.send(http.StatusOK, "POST "+scanTable+"/tasks", planTaskBody(again.PlanTasks[0]))
	require.Len(t, rest.Tasks, 3)
	require.NotContains(t, first.Tasks, rest.Tasks[0])
	require.Empty(t, rest.PlanTasks)
	l.send(http.StatusNoContent, "DELETE "+scanTable+"/plan/"+first.PlanID, "")
}

func TestAPlanIsOfItsRef(t *testing.T) {
	l := newScanLake(t)
	l.appendFiles(scanTable, 1)
	l.send(http.StatusCreated, "POST /v1/branches", `{"name": "etl/x"}`)
	bySuffix := "/v1/namespaces/db@etl%2Fx/tables/t"
	l.appendFiles(bySuffix, 2)
	for path, files := range map[string]int{
		scanTable: 1, bySuffix: 3, "/v1/" + ref.Ref{Name: "etl/x"}.Prefix() + "/namespaces/db/tables/t": 3,
		"/v1/namespaces/db@etl%2Fx%5E1/tables/t": 1, "/v1/namespaces/db@main%5E1/tables/t": 0,
	} {
		plan := l.send(http.StatusOK, "POST "+path+"/plan", "")
		require.Len(t, plan.Tasks, files, path)
		require.Equal(t, plan.Tasks, l.send(http.StatusOK, "GET "+path+"/plan/"+plan.PlanID, "").Tasks)
	}
	onBranch := l.send(http.StatusOK, "POST "+bySuffix+"/plan", "").PlanID
	require.Contains(t, l.send(http.StatusNotFound, "GET "+scanTable+"/plan/"+onBranch, "").Error.Message,
		"not in this ref's history")
}

func TestScanPlanningRefusals(t *testing.T) {
	l := newScanLake(t)
	const other = "/v1/namespaces/db/tables/other"
	l.create("other")
	l.appendFiles(scanTable, 1001)
	plan := l.send(http.StatusOK, "POST "+scanTable+"/plan", "{}")
	refused := func(status int, kind, call, body string) {
		t.Helper()
		require.Equal(t, kind, l.send(status, call, body).Error.Type)
	}
	refused(http.StatusBadRequest, "BadRequestException", "POST "+scanTable+"/plan",
		`{"filter": {"type": "is-null", "term": "nope"}}`)
	refused(http.StatusBadRequest, "BadRequestException", "POST "+scanTable+"/plan", `{"snapshot-id": "1"}`)
	refused(http.StatusBadRequest, "BadRequestException", "POST "+scanTable+"/tasks", `{}`)
	refused(http.StatusNotFound, "NoSuchTableException", "POST /v1/namespaces/db@nope/tables/t/plan", "{}")
	refused(http.StatusNotFound, "NoSuchPlanIdException", "GET "+scanTable+"/plan/unknown", "")
	refused(http.StatusNotFound, "NoSuchPlanIdException", "DELETE "+scanTable+"/plan/unknown", "")
	refused(http.StatusNotFound, "NoSuchPlanTaskException", "POST "+scanTable+"/tasks", planTaskBody("unknown"))
	refused(http.StatusNotFound, "NoSuchPlanIdException", "GET "+other+"/plan/"+plan.PlanID, "")
	refused(http.StatusNotFound, "NoSuchPlanTaskException", "POST "+other+"/tasks", planTaskBody(plan.PlanTasks[0]))

	l.send(http.StatusNoContent, "DELETE "+scanTable, "")
	refused(http.StatusNotFound, "NoSuchTableException", "GET "+scanTable+"/plan/"+plan.PlanID, "")
	l.create("t")
	refused(http.StatusNotFound, "NoSuchPlanIdException", "GET "+scanTable+"/plan/"+plan.PlanID, "")
}

func TestBoundsComeInTheFormThatTheClientReads(t *testing.T) {
	l := newScanLake(t)
	l.commit(scanTable, icebergtest.Append(icebergtest.Rows(1, 26)...))
	bounds := func(header, value string) []any {
		l.header = http.Header{header: {value}}
		return l.send(http.StatusOK, "POST "+scanTable+"/plan", `{"stats-fields": ["id"]}`).Tasks[0].File.Bounds.Values
	}
	require.Equal(t, []any{26.0}, bounds("User-Agent", "curl/8.14.1"))
	require.Equal(t, []any{"1A00000000000000"}, bounds("User-Agent", "GoIceberg/0.7.0"))
}
