package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/spec/fault"
)

// signingIn returns a client with a credential, whose server gives every request for a token this answer.
func signingIn(t *testing.T, status int, answer string) (*client.Client, *atomic.Int64) {
	t.Helper()
	signIns := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.PostFormValue("client_id") == "ada" && r.PostFormValue("client_secret") == "a+b:c":
			signIns.Add(1)
			answerWith(status, answer)(w, r)
		case r.Header.Get("Authorization") == "Bearer good":
			_, _ = io.WriteString(w, `{"hash": "1"}`)
		}
	}))
	t.Cleanup(server.Close)
	c, err := client.New(client.Config{URI: server.URL, Credential: "ada:a+b:c"})
	require.NoError(t, err)
	return c, signIns
}

func TestCallsShareATokenWhileItLasts(t *testing.T) {
	for lifetime, want := range map[string]int64{"3600": 1, "-1": 2} {
		c, signIns := signingIn(t, http.StatusOK, `{"access_token": "good", "expires_in": `+lifetime+`}`)
		for range 2 {
			_, err := c.Commit(t.Context(), "main")
			require.NoError(t, err)
		}
		require.Equal(t, want, signIns.Load())
	}
}

func TestAFailedSignInNamesItsCause(t *testing.T) {
	const busy = `{"error": {"message": "too busy", "type": "ServiceUnavailableException", "code": 503}}`
	for _, failure := range []struct {
		status        int
		answer, cause string
		kind          error
	}{
		{401, `{"error": "invalid_client", "error_description": "no"}`, "cannot sign in: no", fault.NotAuthorized},
		{503, busy, "too busy", fault.Unavailable},
		{502, "upstream is down", "is not Icefork's", fault.Unavailable},
		{200, "{}", "is not Icefork's", fault.Unavailable},
	} {
		c, _ := signingIn(t, failure.status, failure.answer)
		_, err := c.Commit(t.Context(), "main")
		require.ErrorIs(t, err, failure.kind)
		require.ErrorContains(t, err, failure.cause)
	}
}
