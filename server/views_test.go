package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec/fault"
)

func (s *site) requireSQL(view, want string) {
	s.Helper()
	loaded, err := iceberg.ParseView([]byte(s.get(view).field("metadata")))
	require.NoError(s, err)
	require.Equal(s, []string{want}, loaded.SQL())
}

func TestViewsAreVersionedLikeTables(t *testing.T) {
	s := salesSite(t)
	const view = sales + "/views/v"
	created := s.want(200, "POST "+sales+"/views", viewBody("v"))
	require.Equal(t, created.field("metadata"), s.readFile(created.location()))
	s.want(204, "HEAD "+view, "")
	s.want(404, "HEAD "+s.at("etl/log", view), "")

	replace := updates(`{"action": "add-view-version", "view-version": `+viewVersion("select 2")+`}`,
		`{"action": "set-current-view-version", "view-version-id": -1}`)
	s.refused(409, fault.CommitFailed, "UUID", "POST "+view,
		extended(replace, `"requirements": [{"type": "assert-view-uuid", "uuid": "`+someUUID+`"}]`))
	replaced := s.want(200, "POST "+view, replace)
	require.Equal(t, replaced.body, s.want(200, "POST "+view, replace).body)
	s = s.restart()
	s.requireSQL(view, "select 2")
	s.requireSQL(s.at("main^1", view), "select 1")

	s.want(204, "POST /v1/views/rename", renaming("sales.v", "sales.w"))
	s.refused(404, fault.NoSuchView, "View does not exist: sales.v", "GET "+view, "")
	require.JSONEq(t, "["+identifier("sales.w")+"]", s.get(sales+"/views").field("identifiers"))
	s.want(204, "DELETE "+sales+"/views/w", "")
	s.want(200, "POST "+sales+"/register-view", registering("v", created.location()))
	s.requireSQL(view, "select 1")
}

func TestTablesAndViewsShareNamesButNotRoutes(t *testing.T) {
	s := salesSite(t)
	view := s.want(200, "POST "+sales+"/views", viewBody("v")).location()
	const table = "Table with same name already exists: sales.orders"
	const asView = "View with same name already exists: sales.v"
	s.refused(409, fault.AlreadyExists, table, "POST "+sales+"/views", viewBody("orders"))
	s.refused(409, fault.AlreadyExists, table, "POST "+sales+"/register-view", registering("orders", view))
	s.refused(409, fault.AlreadyExists, asView, "POST "+sales+"/tables", s.tableBody("v", withProperties()))
	s.refused(409, fault.AlreadyExists, asView, "POST "+sales+"/tables/v", completing(someUUID))
	s.refused(409, fault.AlreadyExists, asView, "POST "+sales+"/register",
		extended(registering("v", s.get(orders).location()), `"overwrite": true`))
	s.refused(409, fault.AlreadyExists, "View already exists", "POST /v1/tables/rename",
		renaming("sales.orders", "sales.v"))
	s.refused(404, fault.NoSuchView, "sales.orders", "POST /v1/views/rename", renaming("sales.orders", "sales.w"))
	s.refused(404, fault.NoSuchView, "sales.orders", "DELETE "+sales+"/views/orders", "")
	require.JSONEq(t, "["+identifier("sales.orders")+"]", s.get(sales+"/tables").field("identifiers"))
}

func TestFunctionsAreVersionedAndHaveNamesOfTheirOwn(t *testing.T) {
	s := salesSite(t)
	const register, function = "POST " + sales + "/register-function", sales + "/functions/orders"
	first := s.want(200, register, functionBody("orders"))
	require.JSONEq(t, `[["sales", "orders"]]`, s.get(sales+"/functions").field("identifiers"))
	s.refused(409, fault.AlreadyExists, "Function already exists", register, functionBody("orders"))
	s.refused(400, fault.BadRequest, "either metadata or metadata-location", register, `{"name": "f"}`)
	s.refused(400, fault.BadRequest, "format-version", register, `{"name": "f", "metadata": {}}`)

	overwrite := `{"name": "orders", "overwrite": true, "metadata": ` + functionJSON("2") + `}`
	second := s.want(200, register, overwrite)
	require.Equal(t, second.body, s.want(200, register, overwrite).body)
	s = s.restart()
	require.JSONEq(t, functionJSON("2"), s.get(function).field("metadata"))
	require.JSONEq(t, functionJSON("1"), s.get(s.at("main^1", function)).field("metadata"))

	s.want(204, "DELETE "+function, "")
	s.refused(404, fault.NoSuchFunction, "sales.orders", "GET "+function, "")
	s.want(204, "HEAD "+orders, "")
	require.Equal(t, first.body, s.want(200, register, registering("orders", first.location())).body)
}
