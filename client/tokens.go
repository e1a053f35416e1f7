package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const tokensPath = "/v1/oauth/tokens"

// tokens holds a client's credentials, and caches its bearer token.
type tokens struct {
	fixed, name, secret string
	// cached holds the token, and is its lock. Callers share one sign-in, and each can stop waiting.
	cached chan cachedToken
}

type cachedToken struct {
	text    string
	renewAt time.Time
}

// newTokens never quotes a bad value, since the value is a secret.
func newTokens(config Config) (*tokens, error) {
	t := &tokens{fixed: strings.TrimSpace(config.Token), cached: make(chan cachedToken, 1)}
	t.cached <- cachedToken{}
	if strings.ContainsFunc(t.fixed, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("a token is one word of ASCII, without Bearer in front")
	}
	if t.fixed != "" || config.Credential == "" {
		return t, nil
	}
	t.name, t.secret, _ = strings.Cut(strings.TrimSpace(config.Credential), ":")
	if t.name == "" || t.secret == "" {
		return nil, errors.New("a credential is a principal's name and its secret, as name:secret")
	}
	return t, nil
}

// discard drops the cached token, and reports whether the client can get another.
func (t *tokens) discard() bool {
	select {
	case <-t.cached:
		t.cached <- cachedToken{}
	default: // someone is signing in
	}
	return t.secret != ""
}

// token returns the bearer token for a request, or "" if the client has no credentials.
func (c *Client) token(ctx context.Context) (string, error) {
	if c.tokens.secret == "" {
		return c.tokens.fixed, nil
	}
	var cached cachedToken
	select {
	case cached = <-c.tokens.cached:
		defer func() { c.tokens.cached <- cached }()
	case <-ctx.Done():
		return "", c.noAnswer(request{method: http.MethodGet}, ctx.Err())
	}
	if time.Now().Before(cached.renewAt) {
		return cached.text, nil
	}
	cached, err := c.signIn(ctx)
	return cached.text, err
}

func (c *Client) signIn(ctx context.Context) (cachedToken, error) {
	config := clientcredentials.Config{
		ClientID: c.tokens.name, ClientSecret: c.tokens.secret,
		TokenURL: c.uri + tokensPath, AuthStyle: oauth2.AuthStyleInParams,
	}
	retrying := *c.http
	retrying.Transport = retryable{cmp.Or(c.http.Transport, http.DefaultTransport)}
	asked := time.Now()
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, &retrying))
	if err != nil {
		return cachedToken{}, c.signInError(err)
	}
	lifetime := token.Expiry.Sub(asked)
	return cachedToken{text: token.AccessToken, renewAt: asked.Add(lifetime / 10 * 9)}, nil
}

func (c *Client) signInError(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return c.noAnswer(request{method: http.MethodGet}, err)
	}
	rejected, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return c.notIcefork(fmt.Sprintf("POST %s gave no token: %v", tokensPath, err))
	}
	if rejected.ErrorDescription != "" {
		message := "cannot sign in: " + rejected.ErrorDescription
		return &spec.Failure{
			Detail: spec.ErrorDetail{Message: message, Type: fault.NotAuthorized, Code: http.StatusUnauthorized},
		}
	}
	var failure spec.Failure
	if json.Unmarshal(rejected.Body, &failure) == nil && failure.Detail.Type != "" {
		return &failure
	}
	return c.notIcefork(fmt.Sprintf("POST %s gave %s", tokensPath, rejected.Response.Status))
}

// retryable lets net/http retry a POST whose idle connection turns out to be closed. Signing in changes nothing.
type retryable struct{ next http.RoundTripper }

func (t retryable) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header[spec.HeaderIdempotencyKey] = nil // a header without a value is not sent
	return t.next.RoundTrip(r)
}
