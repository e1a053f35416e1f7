package branching_test

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/runs"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// FuzzPageToken gives every list a made-up token, which it must take or refuse as a bad request.
func FuzzPageToken(f *testing.F) {
	l := laketest.Open(f, f.TempDir(), time.Now)
	tables, main := catalog.New(l.Lake, catalog.Options{}), ref.Ref{Name: ref.Main}
	require.NoError(f, tables.CreateNamespace(laketest.Context(f), catalog.Name{
		Ref: main, Identifier: laketest.NamespaceID("sales"),
	}, nil))
	for _, name := range []string{"a", "b"} {
		require.NoError(f,
			laketest.ErrorOf(tables.CreateTable(laketest.Context(f), catalog.Name{
				Ref: main, Identifier: laketest.ID("sales." + name),
			},
				sim.Definition(2))))
		require.NoError(f, laketest.ErrorOf(runs.New(l.Lake).Open(laketest.Context(f), spec.OpenRunRequest{})))
	}
	lists := func(t testing.TB, page spec.Page) (next []string) {
		took := func(token string, err error) {
			next = append(next, token)
			if err != nil {
				require.ErrorIs(t, err, fault.BadRequest)
			}
		}
		entries, err := l.Entries(laketest.Context(t), "main", "", page)
		took(entries.NextPageToken, err)
		log, err := l.Log(laketest.Context(t), spec.LogFilter{Table: "sales.a"}, page)
		took(log.NextPageToken, err)
		diff, err := l.Diff(laketest.Context(t), spec.DiffQuery{From: "main^3", To: "main", MergeBase: true}, page)
		took(diff.NextPageToken, err)
		branches, err := l.Branches(laketest.Context(t), spec.RefFilter{}, page)
		took(branches.NextPageToken, err)
		events, err := l.Events(laketest.Context(t), 0, page)
		took(events.NextPageToken, err)
		opened, err := runs.New(l.Lake).List(laketest.Context(t), spec.RunFilter{}, page)
		took(opened.NextPageToken, err)
		return next
	}
	for _, token := range lists(f, spec.Page{Size: 1}) {
		decoded, err := base64.RawURLEncoding.DecodeString(token)
		require.NoError(f, err)
		require.NotEmpty(f, decoded)
		f.Add(string(decoded))
	}
	for _, seed := range []string{"", "null", `{"c":[0,-1]}`, `{"c":[1e30]}`, `{"a":"\u0000"}`, `{"a":"1 \u0000"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lists(t, spec.Page{Size: 1, Token: text})
		lists(t, spec.Page{Size: 1, Token: base64.RawURLEncoding.EncodeToString([]byte(text))})
	})
}
