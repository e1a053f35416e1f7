package server_test

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/retention"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/server/auth"
	"github.com/icefork/icefork/server/auth/authtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// rank orders the built-in roles, of which each may do all that the one before may.
type rank int

const (
	noRole rank = iota
	reader
	writer
	maintainer
	admin
)

func (r rank) roles() []string {
	return [][]string{nil, {spec.RoleReader}, {spec.RoleWriter}, {spec.RoleMaintainer}, {spec.RoleAdmin}}[r]
}

// gatedSite is a server with authentication, and the principal ann. Its own client is an administrator.
type gatedSite struct {
	*site
	router *echo.Echo
	ann    string
	rank   rank
	// badTokens all claim to be an administrator's.
	badTokens map[string]string
	tried     map[string]bool
}

func newGatedSite(t *testing.T, r rank) *gatedSite {
	t.Parallel()
	var ahead atomic.Int64
	lake := laketest.Open(t, t.TempDir(), func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) })
	service, keeper := authtest.Open(t, lake.Lake), retention.New(lake.Lake)
	t.Cleanup(keeper.Close)
	g := &gatedSite{
		site: &site{T: t, lake: lake, engine: sim.NewEngine()}, rank: r, tried: map[string]bool{},
		router: server.NewRouter(lake.Lake, server.Options{
			Auth: service, Keeper: keeper, Log: slog.New(slog.DiscardHandler),
		}),
	}
	g.http = httptest.NewServer(g.router)
	t.Cleanup(g.http.Close)

	ahead.Store(int64(-2 * auth.DefaultTokenLifetime))
	expired := authtest.WithRoles(t, service, "late", spec.RoleAdmin).Token
	g.as(expired).get("/v1/principals")
	ahead.Store(0)
	root := authtest.WithRoles(t, service, "root", spec.RoleAdmin).Token
	revoked := authtest.WithRoles(t, service, "gone", spec.RoleAdmin).Token
	g.site, g.ann = g.as(root), authtest.WithRoles(t, service, "ann", r.roles()...).Token
	g.as(revoked).want(204, "DELETE /v1/principals/gone", "")

	roots, anns := strings.Split(root, "."), strings.Split(g.ann, ".")
	g.badTokens = map[string]string{
		"no token": "", "expired": expired, "revoked": revoked,
		"forged":   roots[0] + "." + roots[1] + "." + anns[2],
		"unsigned": base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + roots[1] + ".",
		"another lake's": authtest.WithRoles(t, authtest.Open(t, laketest.Open(t, t.TempDir(), time.Now).Lake), "root",
			spec.RoleAdmin).Token,
	}
	return g
}

// as sends a token both as the API and as the UI takes it.
func (g *gatedSite) as(token string) *site {
	client := *g.site
	if client.headers = nil; token != "" {
		client.headers = []string{"Authorization", "Bearer " + token, "Cookie", "icefork-session=" + token}
	}
	return &client
}

// everything is what a refused call must leave as it was.
func (g *gatedSite) everything() []string {
	state := g.files(g.warehouse())
	for _, list := range []string{"branches", "tags", "runs", "events", "principals", "roles", "commits/main/checks"} {
		state = append(state, g.get("/v1/"+list).body)
	}
	return state
}

// admits has ann make a call. Below the least role she must be refused without a trace, and an administrator makes it
// instead.
func (g *gatedSite) admits(least rank, call, body string) reply {
	g.Helper()
	method, address, _ := strings.Cut(call, " ")
	path, _, _ := strings.Cut(address, "?")
	found := g.router.NewContext(nil, nil)
	g.router.Router().Find(method, path, found)
	g.tried[method+" "+found.Path()] = true

	client := g.as(g.ann)
	if g.rank < least {
		before := g.everything()
		if refusal := client.want(403, call, body); method != http.MethodHead {
			require.Equal(g, fault.Forbidden, decode[spec.Failure](refusal).Detail.Type, call)
		}
		require.Equal(g, before, g.everything(), call)
		client = g.site
	}
	return client.send(call, body)
}

// takes is admits for a call that must then succeed.
func (g *gatedSite) takes(least rank, call, body string) reply {
	g.Helper()
	answer := g.admits(least, call, body)
	require.Equal(g, 2, answer.status/100, "%s: %d %s", call, answer.status, answer.body)
	return answer
}

func (g *gatedSite) reads(least rank, paths ...string) {
	g.Helper()
	for _, path := range paths {
		g.takes(least, "GET "+path, "")
	}
}

// routes returns those of the API, and those of the web UI. Echo lists its own handlers for unknown paths too.
func (g *gatedSite) routes() (api, pages []string) {
	for _, route := range g.router.Routes() {
		switch call := route.Method + " " + route.Path; {
		case route.Method == echo.RouteNotFound || slices.Contains(publicRoutes, call):
		case route.Path == "/" || strings.HasPrefix(route.Path, "/ui/"):
			pages = append(pages, call)
		default:
			api = append(api, call)
		}
	}
	return api, pages
}

var publicRoutes = []string{
	"GET /healthz", "GET /readyz", "POST /v1/oauth/tokens", "GET /favicon.ico", "GET /ui", "GET /ui/static/:name",
	"GET /ui/sign-in", "POST /ui/sign-in", "GET /ui/sign-in/provider", "GET /ui/sign-in/callback", "POST /ui/sign-out",
}

func TestEveryRouteRefusesABadToken(t *testing.T) {
	g := newGatedSite(t, noRole)
	g.createNamespace("sales")
	g.http.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	before := g.everything()
	api, pages := g.routes()
	require.Greater(t, len(api), 100)
	fill := strings.NewReplacer(":prefix", "main", ":namespace", "sales", ":name", "main", ":ref", "main")
	for name, token := range g.badTokens {
		for _, route := range api {
			answer := g.as(token).send(fill.Replace(route), "{}")
			assert.Equal(t, 401, answer.status, "%s, %s: %s", route, name, answer.body)
			assert.Contains(t, answer.header.Get("WWW-Authenticate"), "Bearer", "%s, %s", route, name)
		}
		for _, route := range pages {
			answer := g.as(token).with("Origin", g.http.URL).send(route, "")
			assert.Contains(t, answer.header.Get("Location"), "/ui/sign-in", "%s, %s: %d", route, name, answer.status)
		}
	}
	for _, route := range pages {
		assert.Equal(t, 403, g.as(g.ann).with("Origin", g.http.URL).send(route, "").status, "%s, without a role", route)
	}
	require.Equal(t, before, g.everything())
}

func TestEveryRouteTakesItsRole(t *testing.T) {
	for r := range admin + 1 {
		t.Run(fmt.Sprint(r.roles()), func(t *testing.T) {
			g := newGatedSite(t, r)
			g.takes(maintainer, "POST /v1/namespaces", `{"namespace": ["base"]}`)
			g.takes(writer, "POST /v1/branches", `{"name": "ann.dev"}`)
			g.useCatalog(maintainer, "/v1")
			g.useCatalog(writer, g.at("ann.dev", "/v1"))
			g.useBranch(maintainer, "main")
			g.useBranch(writer, "ann.dev")
			g.useRefs()
			g.administer()

			api, _ := g.routes()
			for _, route := range api {
				assert.True(t, g.tried[route], "add a call of %s here, with the role that it takes", route)
			}
		})
	}
}

// useCatalog calls Iceberg REST below root, and leaves the table sales.orders there.
func (g *gatedSite) useCatalog(writes rank, root string) {
	namespace := root + "/namespaces/sales"
	table, view, function := namespace+"/tables/orders", namespace+"/views/v", namespace+"/functions/f"
	g.takes(writes, "POST "+root+"/namespaces", `{"namespace": ["sales"]}`)
	g.takes(writes, "POST "+namespace+"/properties", `{"updates": {"k": "v"}}`)
	g.takes(writes, "DELETE "+root+"/namespaces/base", "")
	g.takes(writes, "POST "+namespace+"/tables", extended(g.tableBody("staged", withProperties()), `"stage-create": true`))
	g.takes(writes, "POST "+namespace+"/tables", g.tableBody("orders", withProperties()))
	g.takes(writes, "POST "+table, g.plan(table, add(1)))
	g.takes(writes, "POST "+root+"/transactions/commit", transaction("sales.orders", updates(setProperty("k", "v"))))
	g.takes(writes, "POST "+namespace+"/views", viewBody("v"))
	viewFile := g.takes(writes, "POST "+view, updates(setProperty("k", "v"))).location()
	g.takes(writes, "POST "+namespace+"/register-function", functionBody("f"))

	g.reads(reader, root+"/namespaces", namespace, namespace+"/tables", namespace+"/views", namespace+"/functions", table,
		view, function)
	for _, path := range []string{namespace, table, view} {
		g.takes(reader, "HEAD "+path, "")
	}
	g.takes(reader, "POST "+table+"/metrics", `{"report-type": "scan-report"}`)
	plan := table + "/plan/" + strings.Trim(g.takes(reader, "POST "+table+"/plan", "{}").field("plan-id"), `"`)
	g.reads(reader, plan)
	g.takes(reader, "DELETE "+plan, "")
	// A real task takes a table of over a thousand files.
	require.Contains(g, g.admits(reader, "POST "+table+"/tasks", `{"plan-task": "x"}`).body, "NoSuchPlanTask")
	g.reads(reader, table+"/credentials")
	require.Contains(g, g.admits(reader, "POST "+table+"/sign", "{}").body, "signs no requests")

	tableFile := g.takes(admin, "POST "+table+"/unregister", "").location()
	g.takes(admin, "POST "+namespace+"/register", registering("orders", tableFile))
	g.takes(writes, "POST "+root+"/views/rename", renaming("sales.v", "sales.w"))
	g.takes(writes, "DELETE "+namespace+"/views/w", "")
	g.takes(admin, "POST "+namespace+"/register-view", registering("v", viewFile))
	g.takes(writes, "DELETE "+function, "")
	g.createTable(namespace, "t")
	g.takes(writes, "POST "+root+"/tables/rename", renaming("sales.t", "sales.u"))
	g.takes(writes, "DELETE "+namespace+"/tables/u", "")
}

// useBranch moves a branch in every way but Iceberg's.
func (g *gatedSite) useBranch(writes rank, name string) {
	branch, side := "POST /v1/branches/"+name, "side-"+name
	g.want(201, "POST /v1/branches", fmt.Sprintf(`{"name": %q, "from": %q}`, side, name))
	for _, move := range [][2]string{
		{branch + "/merge", fmt.Sprintf(`{"source": %q}`, side)},
		{branch + "/fast-forward", fmt.Sprintf(`{"from": %q}`, side)},
		{"POST /v1/statements", g.json(spec.StatementRequest{Statement: fmt.Sprintf("MERGE BRANCH %q INTO %q", side, name)})},
		{branch + "/cherry-pick", fmt.Sprintf(`{"commit": %q}`, side)},
		{branch + "/revert", fmt.Sprintf(`{"commit": %q}`, name)},
		{branch + "/restore-table", fmt.Sprintf(`{"table": %s, "from": %q}`, identifier("sales.orders"), side)},
		{branch + "/reset", fmt.Sprintf(`{"to": "%s^1"}`, name)},
		{branch + "/expire-snapshots", `{"older-than": "0s"}`},
	} {
		g.write(g.at(side, orders), add(2))
		g.takes(writes, move[0], move[1])
	}

	run := "/v1/runs/" + decode[spec.Run](g.takes(writes, "POST /v1/runs", fmt.Sprintf(`{"target": %q}`, name))).ID
	g.reads(reader, run, "/v1/runs")
	for _, action := range []string{"heartbeat", "fail", "resume", "commit"} {
		g.takes(writes, "POST "+run+"/"+action, "{}")
	}
	g.takes(admin, "PUT /v1/branches/"+name+"/rules", `{"merge-only": true}`)
	g.reads(reader, "/v1/branches/"+name+"/rules")
	g.takes(admin, "DELETE /v1/branches/"+name+"/rules", "")
}

func (g *gatedSite) useRefs() {
	g.takes(maintainer, "POST /v1/branches", `{"name": "shared"}`)
	g.takes(maintainer, "POST /v1/tags", `{"name": "v1"}`)
	g.takes(maintainer, "POST /v1/commits/main/checks", `{"name": "audit", "status": "passed"}`)
	g.takes(reader, "HEAD /v1/branches/main", "")
	g.reads(reader, "/v1/branches", "/v1/branches/main", "/v1/tags", "/v1/tags/v1", "/v1/commits", "/v1/commits/main",
		"/v1/commits/main/checks",
		"/v1/commits/"+url.PathEscape("@"+g.head("main").Hash), "/v1/diff?from=main&to=ann.dev", "/v1/entries", "/v1/events",
		"/v1/config?warehouse=main",
		"/v1/storage", "/v1/storage/holders?table=sales.orders&before=main")
	g.reads(noRole, "/v1/config", "/v1/whoami", "/v1/openapi.yaml")
	g.takes(maintainer, "DELETE /v1/tags/v1", "")
	for name, least := range map[string]rank{"ann.dev": writer, "shared": maintainer} {
		g.takes(least, "PATCH /v1/branches/"+name, fmt.Sprintf(`{"name": "%s2"}`, name))
		g.takes(least, "DELETE /v1/branches/"+name+"2", "")
	}
}

func (g *gatedSite) administer() {
	g.takes(admin, "PUT /v1/roles/analyst", `{"grants": [{"privilege": "read"}]}`)
	g.takes(admin, "POST /v1/principals", `{"name": "bob"}`)
	g.takes(admin, "PATCH /v1/principals/ann", `{"add-roles": ["analyst"]}`)
	g.want(200, "PATCH /v1/principals/ann", `{"remove-roles": ["analyst"]}`)
	g.takes(admin, "POST /v1/principals/bob/rotate-secret", "{}")
	g.reads(admin, "/v1/principals", "/v1/principals/ann", "/v1/roles", "/v1/roles/analyst", "/v1/backup", "/v1/verify")
	g.takes(admin, "DELETE /v1/principals/bob", "")
	g.takes(admin, "DELETE /v1/roles/analyst", "")
	g.takes(admin, "POST /v1/branches/main/import", `{"identifier": {"namespace": ["imported"]}}`)
	g.takes(admin, "POST /v1/storage/adopt", "{}")

	// Any token scrapes the totals. Only an administrator's gets the names.
	require.Eventually(g, func() bool {
		return strings.Contains(g.send("GET /metrics", "").body, `table="sales.orders"`)
	}, 5*time.Minute, 10*time.Millisecond)
	metrics := g.takes(noRole, "GET /metrics", "").body
	assert.Contains(g, metrics, "icefork_storage_total_bytes")
	assert.Equal(g, g.rank == admin, strings.Contains(metrics, "sales"))

	job := "/v1/gc/" + decode[spec.GCJob](g.takes(admin, "POST /v1/gc", "{}")).ID
	g.reads(admin, job)
}
