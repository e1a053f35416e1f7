package server_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestNamespacesNestAndListOnlyTheirChildren(t *testing.T) {
	s := emptySite(t)
	require.JSONEq(t, `{"namespaces": [], "next-page-token": null}`, s.get("/v1/namespaces").body)
	s.createNamespace("a", "b", "c")
	require.Empty(t, s.head("main^1").Parents, "the enclosing namespaces come in the same commit")
	s.createNamespace("a.b")
	s.createTable("/v1/namespaces/a%1Fb", "t")

	for parent, want := range map[string]string{
		"": `[["a"], ["a.b"]]`, "a": `[["a", "b"]]`, "a%1Fb": `[["a", "b", "c"]]`, "a%251Fb": `[["a", "b", "c"]]`,
		"a.b": `[]`,
	} {
		require.JSONEq(t, want, s.get("/v1/namespaces?parent="+parent).field("namespaces"), parent)
	}
	require.JSONEq(t, `[]`, s.get("/v1/namespaces/a/tables").field("identifiers"))
	s.refused(409, fault.AlreadyExists, "Namespace already exists: a.b", "POST /v1/namespaces",
		`{"namespace": ["a", "b"]}`)
	s.refused(409, fault.NamespaceNotEmpty, "a.b", "DELETE /v1/namespaces/a", "")

	const inner = "/v1/namespaces/a%1Fb%1Fc"
	s.want(204, "HEAD "+inner, "")
	s.want(204, "DELETE "+inner, "")
	s.want(404, "HEAD "+inner, "")
	s.refused(409, fault.NamespaceNotEmpty, "the table a.b.t", "DELETE /v1/namespaces/a%1Fb", "")
	for call, body := range map[string]string{
		"GET " + inner: "", "DELETE " + inner: "", "GET /v1/namespaces?parent=a%1Fb%1Fc": "",
		"POST " + inner + "/properties": "{}",
		"GET " + inner + "/tables":      "", "GET " + inner + "/views": "", "GET " + inner + "/functions": "",
		"POST " + inner + "/tables": s.tableBody("t", withProperties()), "POST " + inner + "/tables/t": completing(someUUID),
		"POST " + inner + "/views": viewBody("v"), "POST " + inner + "/register-function": functionBody("f"),
	} {
		s.refused(404, fault.NoSuchNamespace, "Namespace does not exist: a.b.c", call, body)
	}
}

func TestNamespaceProperties(t *testing.T) {
	s := emptySite(t)
	const created = `{"namespace": ["sales"], "properties": {"a": "1", "b": "1"}}`
	require.JSONEq(t, created, s.want(200, "POST /v1/namespaces", created).body)

	changes := s.want(200, "POST "+sales+"/properties", `{"updates": {"c": "2", "b": "2"}, "removals": ["z", "a", "a"]}`)
	require.JSONEq(t, `{"updated": ["b", "c"], "removed": ["a"], "missing": ["z"]}`, changes.body)
	require.JSONEq(t, `{"b": "2", "c": "2", "location": "`+s.warehouse()+`/sales"}`, s.get(sales).field("properties"))
	s.refused(422, fault.UnprocessableEntity, `"b"`, "POST "+sales+"/properties",
		`{"updates": {"b": "3"}, "removals": ["b"]}`)

	s.want(200, "POST "+sales+"/properties", `{"updates": {"location": "`+s.warehouse()+`/moved/"}}`)
	table := s.createTable(sales, "orders").table()
	require.Equal(t, s.warehouse()+"/moved/orders-"+table.UUID, table.Location)
}

func TestPagesShowOneStateWhateverIsWrittenMeanwhile(t *testing.T) {
	s := emptySite(t)
	for i := range 5 {
		name := fmt.Sprint("x", i)
		s.createNamespace("sales", name)
		s.createTable(sales, name)
		s.want(200, "POST "+sales+"/views", viewBody(name+"_view"))
		s.want(200, "POST "+sales+"/register-function", functionBody(name))
	}
	for _, list := range []struct{ path, field, drop string }{
		{"/v1/namespaces?parent=sales&", "namespaces", sales + "%1Fx4"},
		{sales + "/tables?", "identifiers", sales + "/tables/x4"},
		{sales + "/views?", "identifiers", sales + "/views/x4_view"},
		{sales + "/functions?", "identifiers", sales + "/functions/x4"},
	} {
		whole := s.get(list.path).field(list.field)
		require.Equal(t, "null", s.get(list.path+"pageSize=5").field("next-page-token"))
		var paged []json.RawMessage
		for token, pages := "", 1; ; pages++ {
			page := s.get(list.path + "pageSize=2&pageToken=" + token)
			paged = append(paged, decode[[]json.RawMessage](reply{t: t, body: page.field(list.field)})...)
			if pages == 1 {
				s.want(204, "DELETE "+list.drop, "")
			}
			token = decode[spec.TagList](page).NextPageToken
			if token == "" {
				require.Equal(t, 3, pages)
				break
			}
		}
		require.Len(t, paged, 5)
		require.JSONEq(t, whole, s.json(paged))
	}

	token := decode[spec.TagList](s.get(sales + "/tables?pageSize=1")).NextPageToken
	s.refused(400, fault.BadRequest, "pageToken", "GET "+sales+"/functions?pageToken="+token, "")
}

func TestAwkwardNamesWorkAndNeverBecomePaths(t *testing.T) {
	s := emptySite(t)
	for _, name := range []string{
		"a b", "a/b", "a%2Fb", "100%", "..", "../../up", "é漢", `a'";--`, "a?b#c", "namespaces", "tables", "rename", "config",
	} {
		namespace := "/v1/namespaces/" + url.PathEscape(name)
		s.createNamespace(name)
		created := s.createTable(namespace, name)
		require.Regexp(t, `^/[\w-]+/[\w-]+$`, created.table().Location[len(s.warehouse()):])
		for _, namespace := range []string{namespace, s.at("main", namespace)} {
			require.Equal(t, created.body, s.get(namespace+"/tables/"+url.PathEscape(name)).body)
			require.JSONEq(t, s.json([]spec.Identifier{{Namespace: []string{name}, Name: name}}),
				s.get(namespace+"/tables").field("identifiers"))
		}
	}
}

func TestAPlusInAPathIsWhatTheClientMeansByIt(t *testing.T) {
	s := salesSite(t)
	java, golang := s.with("X-Client-Version", "Apache Iceberg 1.10.0"), s.with("User-Agent", "GoIceberg/0.7.0")
	const raw = sales + "/tables/a+b"
	spaced := s.createTable(sales, "a b").location()
	require.Equal(t, spaced, s.get(raw).location())
	require.Equal(t, spaced, s.get(sales+"/tables/a%20b").location())
	golang.want(404, "DELETE "+raw, "")

	plus := s.createTable(sales, "a+b").location()
	require.Equal(t, []string{plus, plus, plus, spaced},
		[]string{
			s.get(raw).location(), golang.get(raw).location(), java.get(sales + "/tables/a%2Bb").location(),
			java.get(raw).location(),
		})
}
