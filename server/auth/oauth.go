package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec/fault"
)

// TokenPath is where Iceberg's clients ask for tokens.
const TokenPath = "/v1/oauth/tokens"

const (
	grantClientCredentials = "client_credentials"
	grantTokenExchange     = "urn:ietf:params:oauth:grant-type:token-exchange"
	accessTokenType        = "urn:ietf:params:oauth:token-type:access_token"

	// maxFormBytes has room for a subject token and an actor token.
	maxFormBytes = 3 * maxTokenBytes
)

// oauthError is an error response in the format of RFC 6749.
type oauthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

const (
	invalidRequest       = "invalid_request"
	invalidClient        = "invalid_client"
	invalidGrant         = "invalid_grant"
	unsupportedGrantType = "unsupported_grant_type"
)

func (e *oauthError) Error() string { return e.Description }

func oauthErrorf(code, format string, args ...any) error {
	return &oauthError{code, fmt.Sprintf(format, args...)}
}

// asOAuthError turns an authentication failure into an oauthError with code, and returns other errors unchanged.
func asOAuthError(code string, err error) error {
	if errors.Is(err, fault.NotAuthorized) {
		return oauthErrorf(code, "%s", err)
	}
	return err
}

// ServeToken is the handler of TokenPath. A nil service refuses every request.
func (s *Service) ServeToken(c echo.Context) error {
	header := c.Response().Header()
	header.Set(echo.HeaderCacheControl, "no-store")
	session, err := s.grant(c.Request())
	if failure, ok := errors.AsType[*oauthError](err); ok {
		if failure.Code != invalidClient {
			return c.JSON(http.StatusBadRequest, failure)
		}
		// A Basic challenge would make a browser ask for a password.
		header.Set(echo.HeaderWWWAuthenticate, `Bearer realm="icefork"`)
		return c.JSON(http.StatusUnauthorized, failure)
	}
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{
		"access_token": session.Token, "token_type": "bearer", "issued_token_type": accessTokenType,
		"expires_in": int64(min(s.lifetime, session.Expires.Sub(s.lake.Now())) / time.Second),
	})
}

// grant ignores the scope: engines send their own defaults, and rights come from roles.
func (s *Service) grant(r *http.Request) (Session, error) {
	form, err := readForm(r)
	if err != nil {
		return Session{}, err
	}
	id, secret, isBasic := r.BasicAuth()
	if !isBasic {
		id, secret = form.Get("client_id"), form.Get("client_secret")
	}
	switch grantType := form.Get("grant_type"); {
	case s == nil:
		return Session{}, oauthErrorf(unsupportedGrantType, "%s, or leave the credential out", authenticationIsOff)
	case grantType == grantClientCredentials:
		return s.signInClient(r.Context(), id, secret)
	case grantType == grantTokenExchange:
		return s.exchange(r.Context(), form.Get("subject_token"), id, secret)
	case grantType == "":
		return Session{}, oauthErrorf(invalidRequest, "the body must be a form with a grant_type")
	}
	return Session{}, oauthErrorf(unsupportedGrantType, "the grant_type is %s or %s",
		grantClientCredentials, grantTokenExchange)
}

// readForm never quotes the body, which holds a secret.
func readForm(r *http.Request) (url.Values, error) {
	if r.URL.RawQuery != "" {
		return nil, oauthErrorf(invalidRequest, "parameters go in the body, since proxies log the query")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxFormBytes+1))
	if err != nil || len(body) > maxFormBytes {
		return nil, oauthErrorf(invalidRequest, "the body broke off, or is over the limit of %d KiB", maxFormBytes>>10)
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, oauthErrorf(invalidRequest, "the body is not application/x-www-form-urlencoded")
	}
	return form, nil
}

func (s *Service) signInClient(ctx context.Context, id, secret string) (Session, error) {
	if id == "" || secret == "" {
		return Session{}, oauthErrorf(invalidClient, "a credential is a principal's name and its secret, as name:secret")
	}
	session, err := s.SignIn(ctx, id, secret)
	return session, asOAuthError(invalidClient, err)
}

// exchange trades a token for another of the same subject. It never lets a client act for someone else.
func (s *Service) exchange(ctx context.Context, token, id, secret string) (Session, error) {
	if token == "" {
		return Session{}, oauthErrorf(invalidRequest, "a token exchange needs a subject_token")
	}
	unverified, err := unverifiedClaims(token)
	if err != nil {
		return Session{}, oauthErrorf(invalidGrant,
			"the subject_token is not a signed JWT, and no client can act for another user: "+
				"in Trino, leave iceberg.rest-catalog.session at NONE")
	}
	isOwn := unverified.Issuer == issuer
	if secret != "" {
		// This is how Java renews an expired token. The secret authenticates the client, and the token only names the
		// subject.
		session, err := s.signInClient(ctx, id, secret)
		if err != nil || isOwn && unverified.Subject == id {
			return session, err
		}
	}
	d, err := s.latest(ctx)
	if err != nil {
		return Session{}, err
	}
	who, err := s.subjectOf(ctx, d, token)
	if err != nil {
		return Session{}, asOAuthError(invalidGrant, err)
	}
	// Only the provider knows whether its user still exists, so the new token must not outlast the provider's token.
	expiry := s.expiry()
	switch {
	case who.sessionID != "":
		return Session{}, asOAuthError(invalidGrant, errSessionAsBearer)
	case isOwn && who.isFromOIDC():
		return Session{}, oauthErrorf(invalidGrant,
			"the token of an OIDC user cannot be renewed here: get a new one from the provider")
	case isOwn || expiry.Before(who.expires):
		who.expires = expiry
	}
	return d.sign(who)
}
