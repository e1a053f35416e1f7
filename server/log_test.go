package server

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
)

func TestSecretsInLibraryErrorsAreRedacted(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{`dial postgres://app:hun@ter2@db:5432/lake: refused`, `dial postgres://app:REDACTED@db:5432/lake: refused`},
		{`Get "https://a.blob.example/c/f?sv=2020&sig=hunter2": EOF`, `Get "https://a.blob.example/c/f?REDACTED": EOF`},
		{`host=db password='hunter 2' user=app`, `host=db password=REDACTED user=app`},
		{`AccountName=a;AccountKey=hunter2==;EndpointSuffix=x`, `AccountName=a;AccountKey=REDACTED;EndpointSuffix=x`},
		{`client_secret=hunter2&scope=catalog`, `client_secret=REDACTED&scope=catalog`},
		{
			`AWS4-HMAC-SHA256 Credential=AKIA/2025, Signature=abc123`,
			`AWS4-HMAC-SHA256 Credential=REDACTED, Signature=REDACTED`,
		},
		{`sent Bearer 0123456789abcdef0123, got 401`, `sent Bearer REDACTED, got 401`},
		{`bad token eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2lnbmF0dXJl: no`, `bad token REDACTED: no`},
	} {
		require.Equal(t, c.want, redactSecrets(c.text))
	}
	for _, harmless := range []string{
		"this server needs a bearer token", "abfss://lake@acme.dfs.core.windows.net/a/day=1/f.parquet",
		"http://127.0.0.1:8181/a@b",
	} {
		require.Equal(t, harmless, redactSecrets(harmless))
	}
}

func TestUsersTextCannotForgeALineOrReachTheTerminal(t *testing.T) {
	const text = "a\nlevel=ERROR \x1b[2J\u009b\u202e\x7f\xff password=hunter2"
	for _, asJSON := range []bool{false, true} {
		var written strings.Builder
		NewLogger(&written, asJSON, slog.LevelInfo).With("with", text).Info(text, "name", text, "error", errors.New(text))
		line := strings.TrimSuffix(written.String(), "\n")
		require.False(t, strings.ContainsAny(line, "\n\x1b\u009b\u202e\x7f"), line)
		require.NotContains(t, line, "hunter2")
		require.Contains(t, line, "INFO")
	}
}

func TestAPanicIsLoggedWithItsRequestAndKeptFromTheClient(t *testing.T) {
	var log strings.Builder
	e := newRouter(laketest.Open(t, t.TempDir(), time.Now).Lake, Options{
		Log: NewLogger(&log, false, slog.LevelInfo), Operations: Operations{MaxRequests: 1},
	})
	e.GET("/bug", func(echo.Context) error { panic("the cause") })
	// The second request would find the server full if the first had not released its slot.
	for range 2 {
		answer := httptest.NewRecorder()
		e.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost/bug", nil))
		require.Equal(t, http.StatusInternalServerError, answer.Code)
		require.NotContains(t, answer.Body.String(), "the cause")
		require.Regexp(t, "the cause.* request-id="+answer.Header().Get("X-Request-Id")+"\n$", log.String())
	}
}

// BenchmarkLimiter measures what ids, limits, metrics and logs add to a request that succeeds.
func BenchmarkLimiter(b *testing.B) {
	for _, name := range []string{"without", "with"} {
		b.Run(name, func(b *testing.B) {
			e := echo.New()
			if name == "with" {
				registerOperations(e, laketest.Open(b, b.TempDir(), time.Now).Lake, Options{
					Log: NewLogger(b.Output(), false, slog.LevelInfo),
				})
			}
			e.GET("/v1/:name", func(c echo.Context) error { return c.NoContent(http.StatusNoContent) })
			request, answer := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/v1/a", nil), httptest.NewRecorder()
			b.ReportAllocs()
			for b.Loop() {
				e.ServeHTTP(answer, request)
			}
		})
	}
}
