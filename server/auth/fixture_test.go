package auth

import (
	"encoding/json"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// replica is one server's authentication, on a clock that only the test moves.
type replica struct {
	*Service
	t      testing.TB
	folder string
	config Config
	clock  *atomic.Int64
}

func openReplica(t testing.TB, config Config) replica {
	r := replica{t: t, folder: t.TempDir(), config: config, clock: new(atomic.Int64)}
	r.clock.Store(time.Now().Truncate(time.Second).UnixNano())
	return r.another()
}

// another shares the database and the clock.
func (r replica) another() replica {
	var err error
	r.Service, err = Open(r.t.Context(), laketest.Open(r.t, r.folder, r.now).Lake, r.config)
	require.NoError(r.t, err)
	return r
}

func (r replica) now() time.Time       { return time.Unix(0, r.clock.Load()) }
func (r replica) pass(d time.Duration) { r.clock.Add(int64(d)) }

func (r replica) add(name string, roles ...string) (secret, token string) {
	r.t.Helper()
	p, err := r.CreatePrincipal(laketest.Context(r.t), spec.CreatePrincipalRequest{Name: name, Roles: roles})
	require.NoError(r.t, err)
	session, err := r.SignIn(r.t.Context(), name, p.Secret)
	require.NoError(r.t, err)
	return p.Secret, session.Token
}

func (r replica) holderOf(token string) spec.Identity {
	r.t.Helper()
	ctx, err := r.Identify(r.t.Context(), token)
	require.NoError(r.t, err)
	identity, err := r.WhoAmI(ctx)
	require.NoError(r.t, err)
	return identity
}

func (r replica) refuses(token, cause string) {
	r.t.Helper()
	_, err := r.Identify(r.t.Context(), token)
	require.ErrorIs(r.t, err, fault.NotAuthorized, cause)
	require.ErrorContains(r.t, err, cause)
}

type tokenAnswer struct {
	oauthError
	status  int
	Token   string `json:"access_token"`
	Seconds int    `json:"expires_in"`
}

// post asks for a token. The credential, if there is one, goes in a Basic header.
func (r replica) post(query, form, credential string) (answer tokenAnswer) {
	r.t.Helper()
	request, recorder := httptest.NewRequest("POST", TokenPath+query, strings.NewReader(form)), httptest.NewRecorder()
	if name, secret, given := strings.Cut(credential, ":"); given {
		request.SetBasicAuth(name, secret)
	}
	require.NoError(r.t, r.ServeToken(echo.New().NewContext(request, recorder)))
	require.Equal(r.t, "no-store", recorder.Header().Get("Cache-Control"))
	require.NoError(r.t, json.Unmarshal(recorder.Body.Bytes(), &answer))
	answer.status = recorder.Code
	return answer
}

func exchangeOf(token string) string {
	return url.Values{"grant_type": {grantTokenExchange}, "subject_token": {token}}.Encode()
}
