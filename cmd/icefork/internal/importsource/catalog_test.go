package importsource

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

// canned serves these answers by path and query, and 400 for all else.
func canned(t *testing.T, answers map[string]string) *Catalog {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, found := answers[r.URL.RequestURI()]
		if !found {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	catalog, err := Open(t.Context(), Config{URI: server.URL + "/"})
	require.NoError(t, err)
	return catalog
}

func paths(listing Listing) (names []string) {
	for _, e := range listing.Entries {
		names = append(names, spec.JoinName(e.Path()))
	}
	return names
}

func TestCatalogsWithoutNestingOrViewsAreListed(t *testing.T) {
	answers := map[string]string{
		"/v1/config":              `{}`,
		"/v1/namespaces":          `{"namespaces": [["a"]]}`,
		"/v1/namespaces/a":        `{}`,
		"/v1/namespaces/a/tables": `{"identifiers": [{"name": "t"}, {"name": "t"}]}`,
	}
	listing, err := canned(t, answers).List(t.Context(), Filter{})
	require.NoError(t, err)
	require.Equal(t, []string{"a", "a.t"}, paths(listing))
	require.Empty(t, listing.Problems)
	require.ErrorContains(t, listing.Flat, "400")

	answers["/v1/namespaces?parent=a"] = answers["/v1/namespaces"]
	listing, err = canned(t, answers).List(t.Context(), Filter{})
	require.NoError(t, err)
	require.Equal(t, []string{"a", "a.t"}, paths(listing), "a catalog that ignores the parent")
}

func TestAFilterStartsAtItsNamespaceWithTheCatalogsSeparator(t *testing.T) {
	listing, err := canned(t, map[string]string{
		"/v1/config":                  `{"overrides": {"namespace-separator": "%2E"}, "defaults": {"prefix": "p"}}`,
		"/v1/p/namespaces/a":          `{"properties": {"k": "v"}}`,
		"/v1/p/namespaces/a.b":        `{}`,
		"/v1/p/namespaces?parent=a.b": `{"namespaces": [["a", "b", "skipped"]]}`,
		"/v1/p/namespaces/a.b/tables": `{"identifiers": [{"name": "t"}]}`,
	}).List(t.Context(), Filter{Namespaces: [][]string{{"a", "b"}}, Excluded: [][]string{{"a", "b", "skipped"}}})
	require.NoError(t, err)
	require.Equal(t, []string{"a.b", "a.b.t", "a"}, paths(listing))
	require.Equal(t, map[string]string{"k": "v"}, listing.Entries[2].Properties)
	require.Empty(t, listing.Problems)
}

func TestPagesThatNeverEndAreAnError(t *testing.T) {
	const again = `{"namespaces": [], "next-page-token": "x"}`
	_, err := canned(t, map[string]string{
		"/v1/config": `{}`, "/v1/namespaces": again, "/v1/namespaces?pageToken=x": again,
	}).List(t.Context(), Filter{})
	require.ErrorContains(t, err, "circle")
}

func TestSecretsGoToTheSourceAlone(t *testing.T) {
	var strayed atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	defer other.Close()
	source := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer source.Close()
	for _, config := range []Config{{URI: source.URL, Token: "hush"}, {URI: source.URL, Credential: "id:hush"}} {
		_, err := Open(t.Context(), config)
		require.ErrorContains(t, err, "a redirect, which is not followed")
	}
	require.False(t, strayed.Load())

	_, err := Open(t.Context(), Config{URI: "http://me:hush@" + source.Listener.Addr().String()})
	require.ErrorContains(t, err, "no user, password")
	require.NotContains(t, err.Error(), "hush")
}
