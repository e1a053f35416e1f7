package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/icefork/icefork/spec"
)

// Config says which server a Client calls, and in whose name.
type Config struct {
	// URI is the server's address, such as http://127.0.0.1:8181.
	URI string
	// Author, as "Name" or "Name <email>", is the author of the commits that the client makes.
	Author string
	// Credential, as "name:secret", signs the client in as a principal, and again whenever its token runs out.
	Credential string
	// Token is a bearer token, such as an OIDC provider's. It is used in place of Credential, and never renewed.
	Token string
	// Transport sends the requests. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	// OnProgress is called about once a second while a call waits for a job, and with ended set when the wait is over.
	OnProgress func(job spec.Job, ended bool)
}

// Client calls one Icefork server. It is safe for concurrent use.
type Client struct {
	uri        string
	author     string
	http       *http.Client
	tokens     *tokens
	onProgress func(spec.Job, bool)
}

// New checks the address, but does not call it.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.URI)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" ||
		strings.ContainsAny(config.URI, "?#") {
		return nil, fmt.Errorf("%q is not a server address: write it like http://127.0.0.1:8181", config.URI)
	}
	if address.User != nil {
		return nil, fmt.Errorf("the server address %s must not hold a user or a password", address.Redacted())
	}
	tokens, err := newTokens(config)
	if err != nil {
		return nil, err
	}
	address.Host = strings.ToLower(address.Host)
	if config.OnProgress == nil {
		config.OnProgress = func(spec.Job, bool) {}
	}
	return &Client{
		uri:        strings.TrimRight(address.String(), "/"),
		author:     config.Author,
		tokens:     tokens,
		onProgress: config.OnProgress,
		http: &http.Client{
			Transport: config.Transport,
			// Following a redirect would turn a write into a GET, whose success means nothing.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// URI is the server's address, with its host in lower case and no final slash.
func (c *Client) URI() string { return c.uri }

// Defaults are the settings that the server gives every engine.
func (c *Client) Defaults(ctx context.Context) (map[string]string, error) {
	config, err := fetch[struct {
		Defaults map[string]string `json:"defaults"`
	}](ctx, c, request{method: http.MethodGet, path: "/v1/config", answerKey: "defaults"})
	return config.Defaults, err
}

// DefaultNamespace is the namespace in which a bare table name resolves.
func (c *Client) DefaultNamespace(ctx context.Context) (spec.Namespace, error) {
	defaults, err := c.Defaults(ctx)
	if err != nil {
		return nil, err
	}
	name, found := defaults["icefork.default-namespace"]
	if !found {
		return nil, c.notIcefork("its configuration has no icefork.default-namespace")
	}
	return spec.SplitName(name)
}
