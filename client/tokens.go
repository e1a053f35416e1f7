package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	tokensPath          = "/v1/oauth/tokens"
	maxTokenAnswerBytes = 1 << 20
)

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
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {c.tokens.name}, "client_secret": {c.tokens.secret}}
	encoded, err := http.NewRequestWithContext(ctx, http.MethodPost, c.uri+tokensPath, strings.NewReader(form.Encode()))
	if err != nil {
		return heldToken{}, err
	}
	encoded.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// Signing in changes nothing. A header without a value is not sent, but lets net/http repeat the request.
	encoded.Header[spec.HeaderIdempotencyKey] = nil
	asked, harmless := time.Now(), request{method: http.MethodGet}
	response, err := c.http.Do(encoded)
	if err != nil {
		return heldToken{}, c.noAnswer(harmless, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxTokenAnswerBytes))
	if err != nil {
		return heldToken{}, c.noAnswer(harmless, err)
	}

	var answer struct {
		Token   string `json:"access_token"`
		Seconds int64  `json:"expires_in"`
		Refusal string `json:"error_description"`
	}
	var failure spec.Failure
	switch isObject := json.Unmarshal(body, &answer) == nil; {
	case isObject && answer.Token != "":
		return heldToken{answer.Token, asked.Add(time.Duration(answer.Seconds) * time.Second / 10 * 9)}, nil
	case isObject && answer.Refusal != "":
		failure.Detail = spec.ErrorDetail{Message: "cannot sign in: " + answer.Refusal, Type: fault.NotAuthorized, Code: http.StatusUnauthorized}
		return heldToken{}, &failure
	case json.Unmarshal(body, &failure) == nil && failure.Detail.Type != "":
		return heldToken{}, &failure
	}
	return heldToken{}, c.notIcefork(fmt.Sprintf("POST %s gave %s", tokensPath, response.Status))
}
