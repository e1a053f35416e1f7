package server_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/icefork/icefork/spec/fault"
)

func TestMalformedJSONIsRefusedOnEveryRoute(t *testing.T) {
	s := salesSite(t)
	for _, w := range s.everyWrite() {
		if w.body == "" {
			continue
		}
		for body, cause := range map[string]string{
			w.body[:len(w.body)-1]: "ends too soon", w.body + "{}": "text follows", "[" + w.body + "]": "must be an object",
			`{"a" 1}`: "malformed JSON at byte", "{\"a\": \"\xff\"}": "not UTF-8",
		} {
			s.refused(400, fault.BadRequest, cause, w.call, body)
		}
	}
}

func TestABadRequestNamesItsCause(t *testing.T) {
	s := salesSite(t)
	s.want(200, "POST "+sales+"/views", viewBody("v"))
	table := func(fields string) string {
		return `{"name": "t", "schema": {"type": "struct", "fields": [` + fields + `]}}`
	}
	const id, create = `{"id": 1, "name": "id", "type": "long", "required": true}`, "POST " + sales + "/tables"
	for _, c := range [][3]string{
		{"1 to 16 levels", "POST /v1/namespaces", ``},
		{"1 to 16 levels", "POST /v1/namespaces", `{"namespace": [` + strings.Repeat(`"a",`, 16) + `"a"]}`},
		{"cannot be blank", "POST /v1/namespaces", `{"namespace": ["a", null]}`},
		{"control character", "POST /v1/namespaces", `{"namespace": ["a\u001fb"]}`},
		{`"namespace" takes an array`, "POST /v1/namespaces", `{"namespace": "a"}`},
		{"takes a string", "POST /v1/namespaces", `{"namespace": ["a"], "properties": {"k": 1}}`},
		{"at most 65536 bytes", "POST " + sales + "/properties", `{"updates": {"k": "` + strings.Repeat("v", 1<<16) + `"}}`},
		{"control character", "GET /v1/namespaces/a%00b", ""},
		{"control character", "GET /v1/namespaces/sales%01/tables", ""},
		{"control character", "GET /v1/namespaces?parent=%FF", ""},
		{"not UTF-8", "GET " + sales + "/tables/%FF", ""},

		{"cannot be blank", create, extended(table(id), `"name": " "`)},
		{"longer than 255", create, extended(table(id), `"name": "`+strings.Repeat("é", 128)+`"`)},
		{`"name" takes a string`, create, extended(table(id), `"name": 1`)},
		{"schema is missing", create, `{"name": "t"}`},
		{"wide", create, table(strings.Replace(id, "long", "wide", 1))},
		{"Invalid schema", create, table(id + "," + strings.Replace(id, "1", "2", 1))},
		{
			"source column", create,
			extended(table(id), `"partition-spec": {"fields": [{"source-id": 9, "name": "p", "transform": "identity"}]}`),
		},
		{
			"day", create,
			extended(table(id), `"partition-spec": {"fields": [{"source-id": 1, "name": "p", "transform": "day"}]}`),
		},
		{"format version", create, extended(table(id), `"properties": {"format-version": "9"}`)},

		{"updates", "POST " + orders, `{}`},
		{"explode", "POST " + orders, updates(`{"action": "explode"}`)},
		{"update", "POST " + orders, updates(`null`)},
		{"requirement", "POST " + orders, `{"requirements": [null], "updates": []}`},
		{"assert-luck", "POST " + orders, `{"requirements": [{"type": "assert-luck"}], "updates": []}`},
		{"schema", "POST " + orders, updates(setProperty("k", "v"), `{"action": "set-current-schema", "schema-id": 7}`)},
		{"uuid", "POST " + orders, updates(`{"action": "assign-uuid", "uuid": "` + someUUID + `"}`)},
		{"schema", "POST " + sales + "/tables/t", `{"requirements": [{"type": "assert-create"}], "updates": []}`},
		{"report-type", "POST " + orders + "/metrics", `{}`},
		{"metadata-location", "POST " + sales + "/register", `{"name": "t"}`},
		{"destination", "POST /v1/tables/rename", `{"source": ` + identifier("sales.orders") + `}`},
		{"cannot be blank", "POST /v1/tables/rename", renaming("sales.orders", "sales.")},
		{"table-changes", "POST /v1/transactions/commit", `{}`},
		{"table-changes[0]", "POST /v1/transactions/commit", `{"table-changes": [null]}`},
		{"view", "POST " + sales + "/views", `{"name": "w"}`},
		{"updates", "POST " + sales + "/views/v", `{}`},
		{"update", "POST " + sales + "/views/v", updates(`null`)},

		{"snapshots is all or refs", "GET " + orders + "?snapshots=some", ""},
		{"pageSize", "GET /v1/namespaces?pageSize=0", ""},
		{"pageSize", "GET /v1/branches?pageSize=ten", ""},
		{"pageToken", "GET " + sales + "/tables?pageToken=stale", ""},
		{"query is malformed", "DELETE /v1/branches/etl%2Flog?expected-hash=%zz", ""},
		{"key=value", "GET /v1/commits?property=k", ""},
		{"first-parent", "GET /v1/commits?first-parent=maybe", ""},
		{"main^x", "GET /v1/commits/main^x", ""},
		{`"source" is missing`, "POST /v1/branches/main/merge", `{}`},
	} {
		s.refused(400, fault.BadRequest, c[0], c[1], c[2])
	}
	s.refused(404, fault.NotFound, "no route", "DELETE "+sales+"/tables/", "")
	s.refused(404, fault.NotFound, "no route", "DELETE "+orders+"/more", "")
	s.refused(405, fault.MethodNotAllowed, "PUT", "PUT "+orders, "{}")
}

func TestABadNameOfARefIsRefused(t *testing.T) {
	s := salesSite(t)
	for _, name := range []string{
		"", " ", "123", ".", "a..b", "/a", "a/", "a//b", "a b", "a@b", "a^1", strings.Repeat("a", 256),
	} {
		for _, call := range []string{"POST /v1/branches", "POST /v1/tags", "PATCH /v1/branches/etl%2Flog"} {
			s.refused(400, fault.BadRequest, "name", call, fmt.Sprintf(`{"name": %q}`, name))
		}
	}
	s.refused(400, fault.BadRequest, "a b", "GET /v1/branches/"+url.PathEscape("a b"), "")
}

// Ignoring a safeguard or a filter would do more than the caller asked for.
func TestTheBranchAPIIgnoresNothingInARequest(t *testing.T) {
	s := salesSite(t)
	const remove, reset = "DELETE /v1/branches/etl%2Flog", "POST /v1/branches/main/reset"
	head, other := s.head("main").Hash, s.head("main^1").Hash
	for _, c := range [][3]string{
		{"dryrun", reset, `{"to": "main^1", "dryrun": true}`},
		{"dry-run", reset + "?dry-run=true", `{"to": "main^1"}`},
		{"expected-hash", "PATCH /v1/branches/etl%2Flog?expected-hash=" + other, `{"name": "next"}`},
		{"dry-run", "POST /v1/statements?dry-run=true", `{"statement": "MERGE BRANCH dev INTO main"}`},
		{"from", "POST /v1/branches?from=main%5E1", `{"name": "next"}`},
		{"expectedHash", remove + "?expectedHash=" + other, ""},
		{"expected-hash", remove + "?expected-hash=", ""},
		{"expected-hash", remove + "?expected-hash=" + head + "&expected-hash=" + other, ""},
		{"expected-hash", remove + "?expected-hash=" + head, `{"expected-hash": "` + other + `"}`},
		{"dry-run", "DELETE /v1/branches/main/rules?dry-run=true", ""},
		{"job", "GET /v1/runs?job=1", ""},
		{"onwer", "GET /v1/branches?onwer=ada", ""},
		{"branch", "GET /v1/commits?branch=etl/log", ""},
		{"branch", "GET /v1/entries?branch=etl/log", ""},
		{"mergebase", "GET /v1/diff?from=main&to=main&mergebase=true", ""},
		{"job", "GET /v1/commits?property=job=1&property=job=2", ""},
	} {
		s.refused(400, fault.BadRequest, c[0], c[1], c[2])
	}
	s.refused(409, fault.HeadMoved, other, remove+"?expected-hash="+other, "")
	s.refused(409, fault.HeadMoved, other, remove, `{"expected-hash": "`+other+`"}`)
	s.want(204, remove+"?expected-hash="+head, "")
}

func TestIcebergRequestsMayHaveUnknownFields(t *testing.T) {
	s := salesSite(t)
	s.want(200, "POST "+orders+"?later=1", extended(s.plan(orders, add(1)), `"from-a-later-version": 1`))
	s.requireRows(orders, 1)
}

func TestABodyHasALimitHoweverItIsSent(t *testing.T) {
	s := salesSite(t)
	const limit, call = 16 << 20, "POST /v1/namespaces"
	body := `{"namespace": ["large"]}`
	body += strings.Repeat(" ", limit-len(body))
	s.refused(404, fault.NoSuchWarehouse, "prefix", "POST /v1/none/namespaces", body)
	s.refused(413, fault.TooLarge, "16 MiB", call, body+" ")
	s.with("Transfer-Encoding", "chunked").refused(413, fault.TooLarge, "16 MiB", call, body+" ")
	s.with("Content-Encoding", "gzip").refused(413, fault.TooLarge, "16 MiB", call, s.gzip(body+" "))
	s.with("Content-Encoding", "gzip").refused(400, fault.BadRequest, "not gzip", call, "{}")
	s.with("Content-Encoding", "gzip").refused(400, fault.BadRequest, "could not be read", call,
		s.gzip(`{"namespace": ["cut"]}`)[:30])
	s.with("Content-Encoding", "br").refused(400, fault.BadRequest, `"br"`, call, "{}")
	s.want(200, call, body)
}
