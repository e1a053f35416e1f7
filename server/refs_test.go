package server_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestConfigGivesEachRefAStablePrefix(t *testing.T) {
	s := salesSite(t)
	config := decode[struct {
		Defaults  map[string]string
		Endpoints []string
		Lifetime  string `json:"idempotency-key-lifetime"`
	}](s.get("/v1/config"))
	require.Equal(t, "default", config.Defaults["icefork.default-namespace"])
	require.Equal(t, "PT24H", config.Lifetime)
	require.Contains(t, config.Endpoints, "POST /v1/{prefix}/transactions/commit")

	for _, warehouse := range []string{"", "MAIN", s.warehouse(), localPath(s.warehouse()) + "/"} {
		require.Equal(t, s.at("main", ""), s.at(warehouse, ""), warehouse)
	}
	s.want(201, "POST /v1/branches", `{"name": "namespaces"}`)
	prefixes := map[string]bool{}
	for _, ref := range []string{
		"main", "etl/log", "namespaces", "main^1", "@" + s.head("main").Hash, "main*2999-01-01T00:00:00+02:00",
	} {
		prefix := s.at(ref, "")
		require.Regexp(t, `^/v1/[A-Za-z0-9_-]+$`, prefix)
		require.JSONEq(t, `[["sales"]]`, s.get(prefix+"/namespaces").field("namespaces"))
		prefixes[prefix] = true
	}
	require.Len(t, prefixes, 6)
	before := s.at("etl/log", orders)
	s = s.restart()
	require.Equal(t, before, s.at("ETL/log", orders))

	for _, warehouse := range []string{"gone", "main^9", "s3://bucket/lake"} {
		s.refused(404, fault.NoSuchWarehouse, warehouse, "GET /v1/config?warehouse="+url.QueryEscape(warehouse), "")
	}
	s.refused(404, fault.NoSuchWarehouse, `"main" is not a prefix`, "GET /v1/main/namespaces", "")
	s.want(204, "DELETE /v1/branches/etl%2Flog", "")
	s.refused(404, fault.NoSuchRef, "etl/log", "GET "+before, "")
}

func (w step) at(s *site, ref string) string {
	method, path, _ := strings.Cut(w.call, " ")
	return method + " " + s.at(ref, path)
}

func TestEveryWriteIsOneCommitOnItsOwnBranch(t *testing.T) {
	s := salesSite(t)
	writes := s.everyCatalogWrite()
	s.want(201, "POST /v1/branches", `{"name": "etl/all"}`)
	main := s.head("main")
	for _, w := range writes {
		before := s.head("etl/all")
		s.with(spec.HeaderMessage, w.call).want(w.status, w.at(s, "etl/all"), w.body)
		require.Equal(t, []string{before.Hash}, s.head("etl/all").Parents, w.call)
		require.Equal(t, strings.TrimSpace(w.call), s.head("etl/all").Message)
	}
	require.Equal(t, main, s.head("main"))
}

func TestOnlyABareBranchNameTakesWrites(t *testing.T) {
	s := salesSite(t)
	writes := append(s.everyCatalogWrite(), step{
		call: "POST " + sales + "/tables", body: `{"name": "t", "stage-create": true}`,
	})
	s.want(201, "POST /v1/tags", `{"name": "v1"}`)
	hash := s.head("main").Hash
	for ref, why := range map[string]string{
		"v1": "it is a tag", "main^0": "names a commit", "main@" + hash: "names a commit", "@" + hash: "names a commit",
		"main*2999-01-01": "names a commit",
	} {
		for _, w := range writes {
			s.refused(403, fault.Forbidden, why, w.at(s, ref), w.body)
		}
		s.refused(403, fault.Forbidden, why, "DELETE "+sales+"@"+url.PathEscape(ref)+"/tables/orders", "")
		s.refused(403, fault.Forbidden, why, "POST /v1/branches/"+url.PathEscape(ref)+"/reset", `{"to": "main^1"}`)
	}
}

func TestASuffixOnTheNamespaceReachesAnotherRef(t *testing.T) {
	s := salesSite(t)
	const there = sales + "@etl%2Flog"
	main := s.head("main")
	s.write(there+"/tables/orders", add(1), add(2))
	s.createTable(there, "a")
	s.want(204, "POST /v1/tables/rename", renaming("sales@etl/log.a", "sales@ETL/log.b"))
	s.want(204, "POST /v1/transactions/commit", transaction("sales@etl/log.b", updates(setProperty("k", "v"))))
	s.createNamespace("sales", "eu@etl/log")
	require.Equal(t, main, s.head("main"))

	first := s.head("etl/log^5")
	s.requireRows(orders)
	s.requireRows(there+"/tables/orders", 1, 2)
	s.requireRows(sales+"@@"+first.Hash[:8]+"/tables/orders", 1)
	s.requireRows(there+"*"+strings.ToLower(first.CommitDate.Format(time.RFC3339Nano))+"/tables/orders", 1)
	s.requireRows(s.at("etl/log", sales+"@main/tables/orders"))

	// The names in a listing can be used as they are.
	require.JSONEq(t, "["+identifier("sales@etl/log.b")+","+identifier("sales@etl/log.orders")+"]",
		s.get(there+"/tables").field("identifiers"))
	require.JSONEq(t, `[["sales", "eu@etl/log"]]`, s.get("/v1/namespaces?parent=sales@etl/log").field("namespaces"))
	require.JSONEq(t, `["sales", "eu@etl/log"]`, s.get(sales+"%1Feu@etl%2Flog").field("namespace"))

	s.refused(400, fault.BadRequest, "one branch", "POST /v1/tables/rename", renaming("sales@etl/log.b", "sales.b"))
	s.refused(400, fault.BadRequest, "followed by a ref", "GET "+sales+"@/tables", "")
	for _, namespace := range []string{`["ada@example.com"]`, `["sales@main", "eu"]`} {
		s.refused(400, fault.BadRequest, "cannot have @", "POST /v1/namespaces", `{"namespace": `+namespace+`}`)
	}
}

func TestToAnEngineASuffixOfNoRefIsANameThatDoesNotExist(t *testing.T) {
	s := salesSite(t)
	for _, c := range []struct {
		kind       fault.Kind
		call, body string
	}{
		{fault.NoSuchNamespace, "GET " + sales + "@gone", ""},
		{fault.NoSuchNamespace, "GET " + sales + "@gone/tables", ""},
		{fault.NoSuchNamespace, "GET /v1/namespaces?parent=sales@gone", ""},
		{fault.NoSuchTable, "GET " + sales + "@gone/tables/orders", ""},
		{fault.NoSuchTable, "POST /v1/tables/rename", renaming("sales@gone.a", "sales@gone.b")},
		{fault.NoSuchTable, "POST /v1/transactions/commit", transaction("sales@gone.a", updates())},
		{fault.NoSuchView, "POST /v1/views/rename", renaming("sales@gone.a", "sales@gone.b")},
	} {
		s.refused(404, c.kind, `no branch or tag is named "gone"`, c.call, c.body)
	}
}

func TestANameWithASlashWorksOnTheRoutesOfTheBranchAPI(t *testing.T) {
	s := salesSite(t)
	const branch = "/v1/branches/etl%2Flog"
	s.write(s.at("etl/log", orders), add(1))
	head := s.head("etl/log")
	s.want(204, "HEAD "+branch, "")
	require.Equal(t, head.Hash, decode[spec.Branch](s.get(branch)).Hash)
	require.Equal(t, head,
		decode[spec.CommitList](s.get("/v1/commits?ref=etl/log&table=sales.orders&first-parent&pageSize=1")).Commits[0])
	require.Len(t, decode[spec.Diff](s.get("/v1/diff?from=main&to=etl/log")).Changes, 1)
	require.EqualValues(t, 1, decode[spec.EntryList](s.get("/v1/entries?ref=etl/log&namespace=sales")).Entries[0].Rows)
	s.want(201, "POST /v1/tags", `{"name": "etl/v1", "from": "etl/log"}`)
	require.Equal(t, head.Hash, decode[spec.Tag](s.get("/v1/tags/etl%2Fv1")).Hash)
	s.want(200, "POST "+branch+"/reset", `{"to": "etl/v1^1"}`)
	s.requireRows(s.at("etl/log", orders))
	s.want(204, "DELETE /v1/tags/etl%2Fv1", "")

	s.refused(404, fault.NotFound, "%2F", "DELETE /v1/branches/etl/log", "")
	s.want(200, "PATCH "+branch, `{"name": "etl/merge"}`)
	s.want(204, "DELETE /v1/branches/etl%2Fmerge", "")
}

func TestHeadersDescribeTheCommit(t *testing.T) {
	s := salesSite(t)
	s.with(spec.HeaderMessage, "Load%20May%0A%0A%E6%BC%A2", spec.HeaderAuthor, "Zo\xeb Doe <zoe@example.com>",
		spec.HeaderPropertyPrefix+"Job-Id", "50% of 7", spec.HeaderPropertyPrefix+"run_id", "a=b").write(orders, add(1))
	c := s.head("main")
	require.Equal(t, "Load May\n\n漢", c.Message)
	require.Equal(t, []spec.Person{{Name: "Zoë Doe", Email: "zoe@example.com"}, {Name: "anonymous"}},
		[]spec.Person{c.Author, c.Committer})
	require.Equal(t, map[string]string{"job-id": "50% of 7", "run_id": "a=b"}, c.Properties)
	require.Equal(t, []spec.Commit{c}, decode[spec.CommitList](s.get("/v1/commits?property=run_id=a=b")).Commits)
	require.Equal(t, c, s.head("main*"+c.CommitDate.Format(time.RFC3339Nano)))

	for header, want := range map[string]spec.Person{
		"Ada": {Name: "Ada"}, "<a@example.com>": {Name: "a@example.com", Email: "a@example.com"},
	} {
		s.with(spec.HeaderAuthor, header).write(orders, add(2))
		require.Equal(t, want, s.head("main").Author)
	}
	s.with(spec.HeaderAuthor, "a%0Ab").refused(400, fault.BadRequest, "author", "DELETE "+orders, "")
}
