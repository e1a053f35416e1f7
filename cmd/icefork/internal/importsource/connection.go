package importsource

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	requestTimeout = 2 * time.Minute
	maxAnswerBytes = 256 << 20
	maxAttempts    = 4
	firstBackoff   = 250 * time.Millisecond
	maxBackoff     = 30 * time.Second
)

// Config says how to reach a REST catalog.
type Config struct {
	URI, Warehouse string
	// Token is a bearer token. Credential, as ID:SECRET, is exchanged for tokens for Scope at OAuthURI.
	// An empty OAuthURI means the catalog's own endpoint.
	Token, Credential string
	OAuthURI, Scope   string
	Headers           http.Header
	// Parallel is how many requests may be under way.
	Parallel int
}

// connection makes GET requests. It shares nothing with the Icefork client, so Icefork's token cannot reach the source.
type connection struct {
	http *http.Client
	// tokens is nil for a source without authentication.
	tokens  oauth2.TokenSource
	secrets []string
}

// statusError is a response other than a success.
type statusError struct {
	status int
	text   string
	// wait is the response's Retry-After.
	wait time.Duration
}

func (r *statusError) Error() string { return r.text }

func (r *statusError) isRetryable() bool {
	return r.status == http.StatusTooManyRequests ||
		r.status >= http.StatusInternalServerError && r.status != http.StatusNotImplemented
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*statusError](err); ok {
		return r.status
	}
	return 0
}

// checkAddress does not quote a bad address, which may hold a password.
func checkAddress(what, text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil ||
		strings.ContainsAny(text, "?#") {
		return fmt.Errorf("%s is an http or https URL with no user, password or query, like https://catalog.example.com/api",
			what)
	}
	return nil
}

func connect(ctx context.Context, config Config) (*connection, error) {
	oauthURI := cmp.Or(config.OAuthURI, config.URI+"/v1/oauth/tokens")
	if err := checkAddress("the source", config.URI); err != nil {
		return nil, err
	}
	if err := checkAddress("the token endpoint", oauthURI); err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: config.Parallel, ForceAttemptHTTP2: true,
	}
	c := &connection{http: &http.Client{
		Transport: withHeaders{transport, config.Headers}, Timeout: requestTimeout,
		// A redirect could take the secrets to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	switch {
	case config.Token != "" && config.Credential != "":
		return nil, errors.New("the source takes a token or a credential, not both")
	case config.Token != "":
		c.tokens = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: config.Token})
	case config.Credential != "":
		id, secret, found := strings.Cut(config.Credential, ":")
		if !found {
			id, secret = "", id
		}
		oauth := clientcredentials.Config{
			ClientID: id, ClientSecret: secret, TokenURL: oauthURI, Scopes: strings.Fields(config.Scope),
			AuthStyle: oauth2.AuthStyleInParams,
		}
		c.tokens = oauth.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, c.http))
		c.secrets = []string{secret, url.QueryEscape(secret)}
	}
	for _, values := range config.Headers {
		c.secrets = append(c.secrets, values...)
	}
	return c, nil
}

type withHeaders struct {
	http.RoundTripper
	headers http.Header
}

func (t withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, values := range t.headers {
		r.Header[name] = values
	}
	return t.RoundTripper.RoundTrip(r)
}

// get decodes a response into answer. It retries while the source is busy, failing or unreachable.
func (c *connection) get(ctx context.Context, address string, query url.Values, answer any) error {
	if len(query) > 0 {
		address += "?" + strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	for attempt, pause := 1, firstBackoff; ; attempt, pause = attempt+1, 2*pause {
		err := c.try(ctx, address, answer)
		if err == nil || attempt == maxAttempts {
			return err
		}
		if r, ok := errors.AsType[*statusError](err); ok {
			if !r.isRetryable() {
				return err
			}
			pause = max(pause, r.wait)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pause, maxBackoff)):
		}
	}
}

func (c *connection) try(ctx context.Context, address string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	token := &oauth2.Token{}
	if c.tokens != nil {
		if token, err = c.tokens.Token(); err != nil {
			return c.tokenFailure(err)
		}
		request.Header.Set("Authorization", "Bearer "+token.AccessToken)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return fmt.Errorf("the source's answer broke off: %w", err)
	case response.StatusCode != http.StatusOK:
		return c.responseError("the source", response, body, token.AccessToken)
	case json.Unmarshal(body, answer) != nil:
		// A table's answer may hold storage credentials, so none is shown.
		return &statusError{status: response.StatusCode, text: "the source's answer is not that of an Iceberg REST catalog"}
	}
	return nil
}

// ErrUnreachable is the failure of a source that gives no answer at all.
var ErrUnreachable = errors.New("cannot reach the source")

func (c *connection) tokenFailure(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return c.responseError("the source's token endpoint", refused.Response, refused.Body, "")
	}
	return fmt.Errorf("cannot get a token for the source: %s", c.redact(err.Error(), ""))
}

func (c *connection) responseError(who string, response *http.Response, body []byte, token string) error {
	var iceberg struct{ Error struct{ Message string } }
	text := string(body)
	if json.Unmarshal(body, &iceberg) == nil && iceberg.Error.Message != "" {
		text = iceberg.Error.Message
	}
	if to := response.Header.Get("Location"); to != "" {
		text = "a redirect, which is not followed, to " + to
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return &statusError{
		status: response.StatusCode, wait: time.Duration(seconds) * time.Second,
		text: fmt.Sprintf("%s answered %d: %.400s",
			who, response.StatusCode, strings.Join(strings.Fields(c.redact(text, token)), " ")),
	}
}

// redact hides secrets in text from the source, which may quote the request.
func (c *connection) redact(text, token string) string {
	for _, secret := range append([]string{token}, c.secrets...) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}
