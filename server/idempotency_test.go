package server_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func (s *site) keyed(key any) *site { return s.with(spec.HeaderIdempotencyKey, fmt.Sprint(key)) }

func (s *site) everyWrite() []step {
	const dev = "/v1/branches/dev"
	return append(s.everyCatalogWrite(), []step{
		{201, "POST /v1/tags", `{"name": "v1"}`},
		{201, "POST /v1/branches", `{"name": "new", "from": "v1^4"}`},
		{201, "POST /v1/branches", `{"name": "empty", "schema-only": true}`},
		{200, "PATCH /v1/branches/new", `{"name": "dev"}`},
		{200, "POST " + dev + "/cherry-pick", `{"commit": "v1^2"}`},
		{200, "POST " + dev + "/revert", `{"commit": "dev"}`},
		{200, "POST " + dev + "/fast-forward", `{}`},
		{200, "POST " + dev + "/restore-table", `{"table": ` + identifier("sales.orders") + `, "from": "etl/log"}`},
		{200, "POST /v1/statements", `{"statement": "MERGE BRANCH dev INTO main"}`},
		{200, "POST " + dev + "/reset", `{"to": "v1"}`},
		{200, "POST /v1/branches/main/merge", `{"source": "dev", "delete-source": true}`},
		{204, "DELETE /v1/branches/empty", ""},
		{204, "DELETE /v1/tags/v1", ""},
	}...)
}

func TestEveryWriteWithAKeyHappensOnce(t *testing.T) {
	s := salesSite(t)
	writes, first := s.everyWrite(), []string{}
	servers := []*site{s, s.replica()}
	for key, w := range writes {
		before := s.get("/v1/branches").body + s.get("/v1/tags").body
		replies := laketest.Together(4, func(i int) reply { return servers[i%2].keyed(key).send(w.call, w.body) })
		for _, r := range replies {
			require.Equal(t, w.status, r.status, "%s: %s", w.call, r.body)
			require.Equal(t, replies[0].body, r.body, w.call)
		}
		require.NotEqual(t, before, s.get("/v1/branches").body+s.get("/v1/tags").body, w.call)
		first = append(first, replies[0].body)
	}

	s = s.restart()
	before := s.state()
	for key, w := range writes {
		require.Equal(t, first[key], s.keyed(key).want(w.status, w.call, w.body).body, w.call)
		s.keyed((key+1)%len(writes)).refused(422, fault.UnprocessableEntity, "another request", w.call, w.body)
	}
	require.Equal(t, before, s.state())
}

func TestAKeyMakesRefusalsAndNoOpWritesFinal(t *testing.T) {
	s := salesSite(t)
	s.keyed("drop").refused(404, fault.NoSuchTable, "sales.later", "DELETE "+sales+"/tables/later", "")
	s.createTable(sales, "later")
	s.keyed("drop").refused(404, fault.NoSuchTable, "sales.later", "DELETE "+sales+"/tables/later", "")

	s.write(orders, sim.SetProperty("k", "old"))
	s.keyed("idle").want(200, "POST "+orders, updates(setProperty("k", "old")))
	s.write(orders, sim.SetProperty("k", "new"))
	s.keyed("idle").want(200, "POST "+orders, updates(setProperty("k", "old")))
	require.Equal(t, "new", s.get(orders).table().Properties["k"])

	s.keyed("idle").refused(422, fault.UnprocessableEntity, "another request", "POST "+s.at("etl/log", orders),
		updates(setProperty("k", "old")))
	s.keyed(strings.Repeat("k", 256)).refused(400, fault.BadRequest, spec.HeaderIdempotencyKey, "DELETE "+orders, "")
}

func TestADryRunDoesNotUseUpItsKey(t *testing.T) {
	s := salesSite(t).keyed("reset")
	s.want(200, "POST /v1/branches/main/reset", `{"to": "main^1", "dry-run": true}`)
	s.want(204, "HEAD "+orders, "")
	s.want(200, "POST /v1/branches/main/reset", `{"to": "main^1"}`)
	s.want(404, "HEAD "+orders, "")
}

func TestAFailedDatabaseWriteIsA503ThatCanBeRetried(t *testing.T) {
	for _, table := range []string{"commits", "receipts"} {
		t.Run(table, func(t *testing.T) {
			s := salesSite(t)
			s.write(orders, add(1))
			commit := s.plan(orders, add(2))
			s.lake.Exec(t, "CREATE TRIGGER fail BEFORE INSERT ON "+table+" BEGIN SELECT RAISE(ABORT, 'no room'); END")
			require.Contains(t, s.keyed("k").want(503, "POST "+orders, commit).body, "nothing was changed")

			s.lake.Exec(t, "DROP TRIGGER fail")
			s = s.restart()
			s.requireRows(orders, 1)
			s.keyed("k").want(200, "POST "+orders, commit)
			s.requireRows(orders, 1, 2)
		})
	}
}

// An engine deletes its new files after a 4xx.
func TestARetryOfAStoredCommitIsNeverA4xx(t *testing.T) {
	s := salesSite(t)
	commit := s.plan(orders, add(1))
	landed := s.keyed("k").want(200, "POST "+orders, commit)
	s.write(orders, add(2))
	require.NoError(t, os.Remove(localPath(landed.location())))
	require.Contains(t, s.restart().keyed("k").want(500, "POST "+orders, commit).body, "was carried out")
}

func TestARetryWithoutAKeySucceedsOnce(t *testing.T) {
	s := salesSite(t)
	s.createTable(sales, "items")
	for _, next := range []func() step{
		func() step { return step{200, "POST " + orders, s.plan(orders, add(1))} },
		func() step {
			return step{200, "POST " + orders, s.plan(orders, sim.AddColumn("note", "string", false))}
		},
		func() step { return step{200, "POST " + orders, s.plan(orders, sim.Tag("t"))} },
		// The catalog adds its own properties to these two.
		func() step { return step{200, "POST " + sales + "/tables/new", completing(someUUID)} },
		func() step {
			return step{200, "POST " + orders, strings.Replace(s.plan(orders, sim.AddColumn("more", "string", false)),
				`"updates":[`, `"updates":[{"action": "remove-properties", "removals": ["gc.enabled"]},`, 1)}
		},
		func() step {
			return step{
				204, "POST /v1/transactions/commit",
				transaction("sales.orders", s.plan(orders, add(2)), "sales.items", s.plan(sales+"/tables/items", add(3))),
			}
		},
	} {
		w, before := next(), s.head("main")
		for _, r := range laketest.Together(3, func(int) reply { return s.send(w.call, w.body) }) {
			require.Equal(t, w.status, r.status, "%s: %s", w.body, r.body)
		}
		s = s.restart()
		s.want(w.status, w.call, w.body)
		require.Equal(t, before, s.head("main^1"), w.body)
	}

	commit := s.plan(orders, add(4))
	s.want(200, "POST "+orders, commit)
	latest := s.write(orders, add(5))
	require.Equal(t, latest.body, s.want(200, "POST "+orders, commit).body)
	s.requireRows(orders, 1, 2, 4, 5)
}
