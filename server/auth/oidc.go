package auth

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/icefork/icefork/spec/fault"
)

const (
	providerTimeout = 10 * time.Second
	// keyLifetime is how long a key is trusted after the provider has withdrawn it.
	keyLifetime = 5 * time.Minute
)

// OIDC configures which provider's tokens are accepted, and how they map to names and roles.
type OIDC struct {
	Issuer string
	// Audience must be one of a bearer token's audiences.
	Audience string
	// NameClaim and GroupsClaim are claims, or dotted paths into them.
	NameClaim, GroupsClaim string
	// Roles gives the roles of each group. Every user gets the roles of AnyGroup.
	Roles map[string][]string
	// Required gives the accepted values of some claims. A token needs one value of each claim.
	Required map[string][]string
	// ClientID turns on sign-in from a browser. A public client has no secret.
	ClientID, ClientSecret string
}

// AnyGroup stands for every user of the provider.
const AnyGroup = "*"

// provider is an OIDC provider. It is first contacted when a token needs it, so the server can start while the provider
// is down.
type provider struct {
	OIDC
	now        func() time.Time
	log        *slog.Logger
	client     *http.Client
	discovered atomic.Pointer[discovery]
	keys       atomic.Pointer[expiringKeys]
}

type discovery struct {
	*oidc.Provider
	Scopes  []string `json:"scopes_supported"`
	KeysURL string   `json:"jwks_uri"`
}

// expiringKeys bounds the life of a key set, which by itself fetches keys again only when a token has an unknown one.
type expiringKeys struct {
	oidc.KeySet
	expires time.Time
}

func newProvider(config OIDC, now func() time.Time, log *slog.Logger) *provider {
	return &provider{
		OIDC: config, now: now, log: log, client: &http.Client{Timeout: providerTimeout, Transport: newCachingTransport(now)},
	}
}

// mappedRoles lists the roles that the provider's users can get. A nil provider has none.
func (p *provider) mappedRoles() []string {
	if p == nil {
		return nil
	}
	return distinct(slices.Concat(slices.Collect(maps.Values(p.Roles))...))
}

func (p *provider) unavailable(ctx context.Context, cause error) error {
	return unavailable(ctx, p.log, "the OIDC provider gives no usable answer", cause)
}

func (p *provider) discover(ctx context.Context) (*discovery, error) {
	if found := p.discovered.Load(); found != nil {
		return found, nil
	}
	described, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer)
	if err != nil {
		return nil, p.unavailable(ctx, err)
	}
	found := &discovery{Provider: described}
	if err := described.Claims(found); err != nil {
		return nil, p.unavailable(ctx, err)
	}
	p.discovered.Store(found)
	return found, nil
}

func (p *provider) keysAt(url string) *expiringKeys {
	keys := p.keys.Load()
	if now := p.now(); keys == nil || !now.Before(keys.expires) {
		remote := oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), p.client), url)
		keys = &expiringKeys{remote, now.Add(keyLifetime)}
		p.keys.Store(keys)
	}
	return keys
}

// recordingKeySet records the error of a key set, which the verifier passes on only as text.
type recordingKeySet struct {
	oidc.KeySet
	err error
}

func (w *recordingKeySet) VerifySignature(ctx context.Context, token string) (payload []byte, err error) {
	payload, w.err = w.KeySet.VerifySignature(ctx, token)
	return payload, w.err
}

func (p *provider) verify(ctx context.Context, token, audience string) (subject, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return subject{}, err
	}
	current := p.keysAt(found.KeysURL)
	keys := &recordingKeySet{KeySet: current}
	config := &oidc.Config{ClientID: audience, Now: p.now, SupportedSigningAlgs: []string{
		oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512,
		oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
	}}
	verified, err := oidc.NewVerifier(p.Issuer, keys, config).Verify(ctx, token)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); expired {
		return subject{}, errExpired
	}
	if errors.Is(keys.err, fault.Unavailable) {
		return subject{}, p.unavailable(ctx, keys.err)
	}
	if err != nil {
		return subject{}, errInvalidToken(err)
	}
	var content map[string]any
	if err := verified.Claims(&content); err != nil {
		return subject{}, errInvalidToken(err)
	}
	if err := p.checkRequired(content); err != nil {
		return subject{}, err
	}
	name, err := p.nameIn(content)
	return subject{name: name, roles: p.rolesIn(content), expires: verified.Expiry, keysExpire: current.expires}, err
}

func (p *provider) checkRequired(content map[string]any) error {
	for claim, accepted := range p.Required {
		isAccepted := func(value string) bool { return slices.Contains(accepted, value) }
		if !slices.ContainsFunc(valuesAt(content, claim), isAccepted) {
			return fault.NotAuthorized.Errorf("the token's claim %q has no value that --oidc-require accepts", claim)
		}
	}
	return nil
}

func errInvalidToken(cause error) error {
	return fault.NotAuthorized.Errorf("the token is refused: %.300s", strings.TrimPrefix(cause.Error(), "oidc: "))
}

func (p *provider) nameIn(content map[string]any) (string, error) {
	name, isText := claimAt(content, p.NameClaim).(string)
	if !isText {
		return "", fault.NotAuthorized.Errorf("the token has no claim %q to name its user: see --oidc-name-claim",
			p.NameClaim)
	}
	// Some providers let users type any address. Some send the flag as text.
	if verified := content["email_verified"]; p.NameClaim == "email" && (verified == false || verified == "false") {
		return "", fault.NotAuthorized.Errorf("the provider has not verified the address %.80q", name)
	}
	return oidcName(name)
}

func (p *provider) rolesIn(content map[string]any) []string {
	roles := slices.Clone(p.Roles[AnyGroup])
	for _, group := range valuesAt(content, p.GroupsClaim) {
		roles = append(roles, p.Roles[group]...)
	}
	return distinct(roles)
}

// valuesAt returns the strings and booleans of a claim, which may be one value or a list.
func valuesAt(content map[string]any, path string) (values []string) {
	claim := claimAt(content, path)
	items, isList := claim.([]any)
	if !isList {
		items = []any{claim}
	}
	for _, item := range items {
		switch item := item.(type) {
		case string:
			values = append(values, item)
		case bool:
			values = append(values, strconv.FormatBool(item))
		}
	}
	return values
}

// claimAt tries the path as one name first, since a claim may be named by a URL.
func claimAt(content map[string]any, path string) any {
	if value, exists := content[path]; exists {
		return value
	}
	first, rest, dotted := strings.Cut(path, ".")
	if inner, isObject := content[first].(map[string]any); dotted && isObject {
		return claimAt(inner, rest)
	}
	return nil
}
