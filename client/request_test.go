package client_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/porttest"
)

// clientOf returns a client of a server that answers with handle.
func clientOf(t *testing.T, handle http.HandlerFunc) *client.Client {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	c, err := client.New(client.Config{URI: server.URL, Author: "Zoë 100% <zoe+etl@example.com>"})
	require.NoError(t, err)
	return c
}

func answerWith(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestNewChecksTheAddress(t *testing.T) {
	for _, bad := range []string{
		"", "lake:8181", "ftp://lake", "http://", "http://lake?x=1", "http://lake#x", "http://me:secret@lake",
	} {
		_, err := client.New(client.Config{URI: bad})
		require.Error(t, err, bad)
		require.NotContains(t, err.Error(), "secret")
	}
	c, err := client.New(client.Config{URI: "HTTPS://Lake.example/Catalog/"})
	require.NoError(t, err)
	require.Equal(t, "https://lake.example/Catalog", c.URI())
}

func TestEveryWriteHasAFreshKeyAndTheAuthor(t *testing.T) {
	headers := make(chan http.Header, 3)
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		_, _ = io.WriteString(w, `{"hash": "1"}`)
	})
	keys := map[uuid.UUID]bool{}
	for range 2 {
		_, err := c.Merge(t.Context(), "main", spec.MergeRequest{Source: "etl"})
		require.NoError(t, err)
		header := <-headers
		key, err := uuid.Parse(header.Get(spec.HeaderIdempotencyKey))
		require.NoError(t, err)
		require.EqualValues(t, 7, key.Version())
		keys[key] = true
		author, err := url.PathUnescape(header.Get(spec.HeaderAuthor))
		require.NoError(t, err)
		require.Equal(t, "Zoë 100% <zoe+etl@example.com>", author)
	}
	require.Len(t, keys, 2)

	_, err := c.Branch(t.Context(), "main")
	require.NoError(t, err)
	require.Empty(t, (<-headers).Get(spec.HeaderIdempotencyKey))
}

func TestARefIsOnePathSegment(t *testing.T) {
	paths := make(chan string, 1)
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		paths <- r.RequestURI
		_, _ = io.WriteString(w, `{"hash": "1"}`)
	})
	_, err := c.Commit(t.Context(), "etl/é^1*2025-05-19 06:00:00+02:00")
	require.NoError(t, err)
	require.Equal(t, "/v1/commits/etl%2F%C3%A9%5E1%2A2025-05-19%2006%3A00%3A00%2B02%3A00", <-paths)
}

func TestListsReadPastEmptyPagesAndNoFurtherThanAsked(t *testing.T) {
	pages := map[string]string{
		"":  `{"tags": [{"name": "a"}], "next-page-token": "2"}`,
		"2": `{"tags": [], "next-page-token": "3"}`,
		"3": `{"tags": [{"name": "b"}, {"name": "c"}]}`,
	}
	queries := make(chan url.Values, 10)
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		queries <- r.URL.Query()
		_, _ = io.WriteString(w, pages[r.URL.Query().Get("pageToken")])
	})
	tags := c.Tags(t.Context(), spec.RefFilter{Owner: "ada"})

	var names []string
	for tag, err := range tags {
		require.NoError(t, err)
		names = append(names, tag.Name)
	}
	require.Equal(t, []string{"a", "b", "c"}, names)
	for range pages {
		require.Equal(t, "ada", (<-queries).Get("owner"))
	}

	for tag, err := range tags {
		require.NoError(t, err)
		require.Equal(t, "a", tag.Name, "a second pass starts at the first page")
		break
	}
	require.Len(t, queries, 1)
}

func TestAListEndsAtItsFirstError(t *testing.T) {
	c := clientOf(t,
		answerWith(http.StatusNotFound, `{"error": {"message": "no such ref", "type": "NoSuchRefException", "code": 404}}`))
	var errs []error
	for _, err := range c.Log(t.Context(), spec.LogFilter{Ref: "gone"}) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	require.ErrorIs(t, errs[0], fault.NoSuchRef)
}

func TestAnotherServicesAnswerIsNeverASuccess(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"a web page":     answerWith(http.StatusOK, "<html>\x1b[2J"),
		"other JSON":     answerWith(http.StatusOK, `{"ok": true}`),
		"mistyped JSON":  answerWith(http.StatusOK, `{"hash": 1}`),
		"a proxy":        answerWith(http.StatusBadGateway, "upstream is down"),
		"a redirect":     answerWith(http.StatusFound, ""),
		"another's fail": answerWith(http.StatusNotFound, `{"error": "not found"}`),
	} {
		t.Run(name, func(t *testing.T) {
			c := clientOf(t, handle)
			_, mergeErr := c.Merge(t.Context(), "main", spec.MergeRequest{Source: "etl"})
			for _, err := range []error{mergeErr, c.DeleteBranch(t.Context(), "etl", "")} {
				require.ErrorIs(t, err, fault.Unavailable)
				require.ErrorContains(t, err, c.URI()+" is not Icefork's")
				require.NotContains(t, err.Error(), "\x1b")
			}
		})
	}
}

func TestAnotherCatalogHasNoDefaultNamespace(t *testing.T) {
	_, err := clientOf(t, answerWith(http.StatusOK, `{"defaults": {}, "overrides": {}}`)).DefaultNamespace(t.Context())
	require.ErrorContains(t, err, "is not Icefork's")
}

func TestNothingListens(t *testing.T) {
	address, err := porttest.Reserve()
	require.NoError(t, err)
	c, err := client.New(client.Config{URI: "http://" + address})
	require.NoError(t, err)

	_, err = c.Branch(t.Context(), "main")
	require.ErrorIs(t, err, fault.Unavailable)
	require.ErrorContains(t, err, "cannot reach Icefork at http://"+address)
}

func TestAWriteWithNoAnswerMayHaveHappened(t *testing.T) {
	c := clientOf(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := c.Reset(t.Context(), "main", spec.ResetRequest{To: "main^1"})
	require.ErrorContains(t, err, "may have been made")
}

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := clientOf(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := c.Branch(ctx, "main")
	require.ErrorIs(t, err, context.Canceled)
}
