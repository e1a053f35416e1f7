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

// tokens is what a client proves itself with.
type tokens struct {
	fixed, name, secret string
	// held lends the current token to one caller at a time, so that all share a sign-in, and each can give up waiting.
	held chan heldToken
}

type heldToken struct {
	text    string
	renewAt time.Time
}

// newTokens never quotes what it refuses, since that is a secret.
func newTokens(config Config) (*tokens, error) {
	t := &tokens{fixed: strings.TrimSpace(config.Token), held: make(chan heldToken, 1)}
	t.held <- heldToken{}
	if strings.ContainsFunc(t.fixed, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("a token is one word of ASCII, without Bearer in front")
	}
	if t.fixed == "" && config.Credential != "" {
		if t.name, t.secret, _ = strings.Cut(strings.TrimSpace(config.Credential), ":"); t.name == "" || t.secret == "" {
			return nil, errors.New("a credential is a principal's name and its secret, as name:secret")
		}
	}
	return t, nil
}

// discard drops the current token, and reports whether another can be had.
func (t *tokens) discard() bool {
	select {
	case <-t.held:
		t.held <- heldToken{}
	default: // someone is signing in
	}
	return t.secret != ""
}

// token returns the bearer token for a request, or "" if the client has no means to prove itself.
func (c *Client) token(ctx context.Context) (string, error) {
	if c.tokens.secret == "" {
		return c.tokens.fixed, nil
	}
	var held heldToken
	select {
	case held = <-c.tokens.held:
		defer func() { c.tokens.held <- held }()
	case <-ctx.Done():
		return "", c.noAnswer(request{method: http.MethodGet}, ctx.Err())
	}
	var err error
	if !time.Now().Before(held.renewAt) {
		held, err = c.signIn(ctx)
	}
	return held.text, err
}

func (c *Client) signIn(ctx context.Context) (heldToken, error) {
	config := clientcredentials.Config{
		ClientID: c.tokens.name, ClientSecret: c.tokens.secret,
		TokenURL: c.uri + tokensPath, AuthStyle: oauth2.AuthStyleInParams,
	}
	repeating := *c.http
	repeating.Transport = repeatable{cmp.Or(c.http.Transport, http.DefaultTransport)}
	asked := time.Now()
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, &repeating))
	if err != nil {
		return heldToken{}, c.signInError(err)
	}
	return heldToken{token.AccessToken, asked.Add(token.Expiry.Sub(asked) / 10 * 9)}, nil
}

func (c *Client) signInError(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return c.noAnswer(request{method: http.MethodGet}, err)
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return c.notIcefork(fmt.Sprintf("POST %s gave no token: %v", tokensPath, err))
	}
	if refusal.ErrorDescription != "" {
		message := "cannot sign in: " + refusal.ErrorDescription
		return &spec.Failure{
			Detail: spec.ErrorDetail{Message: message, Type: fault.NotAuthorized, Code: http.StatusUnauthorized},
		}
	}
	var failure spec.Failure
	if json.Unmarshal(refusal.Body, &failure) == nil && failure.Detail.Type != "" {
		return &failure
	}
	return c.notIcefork(fmt.Sprintf("POST %s gave %s", tokensPath, refusal.Response.Status))
}

// repeatable lets net/http repeat a POST whose idle connection turns out to be closed. Signing in changes nothing.
type repeatable struct{ next http.RoundTripper }

func (t repeatable) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header[spec.HeaderIdempotencyKey] = nil // a header without a value is not sent
	return t.next.RoundTrip(r)
}
