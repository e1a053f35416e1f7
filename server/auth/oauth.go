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

// oauthError is a refusal in the form of RFC 6749.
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

func refuse(code, format string, args ...any) error {
	return &oauthError{code, fmt.Sprintf(format, args...)}
}

// refuseAs gives a failure to authenticate that code, and leaves the server's own faults as they are.
func refuseAs(code string, err error) error {
	if errors.Is(err, fault.NotAuthorized) {
		return refuse(code, "%s", err)
	}
	return err
}

// ServeToken answers at TokenPath. A nil service refuses every request.
func (s *Service) ServeToken(c echo.Context) error {
	header := c.Response().Header()
	header.Set(echo.HeaderCacheControl, "no-store")
	session, err := s.grant(c.Request())
	if refusal, ok := errors.AsType[*oauthError](err); ok {
		if refusal.Code != invalidClient {
			return c.JSON(http.StatusBadRequest, refusal)
		}
		// A Basic challenge would make a browser ask for a password.
		header.Set(echo.HeaderWWWAuthenticate, `Bearer realm="icefork"`)
		return c.JSON(http.StatusUnauthorized, refusal)
	}
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{
		"access_token": session.Token, "token_type": "bearer", "issued_token_type": accessTokenType,
		"expires_in": int64(min(s.lifetime, session.Expires.Sub(s.lake.Now())) / time.Second),
	})
}

// grant takes any scope and passes over it: engines send their own defaults, and rights come from roles.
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
		return Session{}, refuse(unsupportedGrantType, "%s, or leave the credential out", authenticationIsOff)
	case grantType == grantClientCredentials:
		return s.signInClient(r.Context(), id, secret)
	case grantType == grantTokenExchange:
		return s.exchange(r.Context(), form.Get("subject_token"), id, secret)
	case grantType == "":
		return Session{}, refuse(invalidRequest, "the body must be a form with a grant_type")
	}
	return Session{}, refuse(unsupportedGrantType, "the grant_type is %s or %s",
		grantClientCredentials, grantTokenExchange)
}

// readForm never quotes the body, which holds a secret.
func readForm(r *http.Request) (url.Values, error) {
	if r.URL.RawQuery != "" {
		return nil, refuse(invalidRequest, "parameters go in the body, since proxies log the query")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxFormBytes+1))
	if err != nil || len(body) > maxFormBytes {
		return nil, refuse(invalidRequest, "the body broke off, or is over the limit of %d KiB", maxFormBytes>>10)
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, refuse(invalidRequest, "the body is not application/x-www-form-urlencoded")
	}
	return form, nil
}

func (s *Service) signInClient(ctx context.Context, id, secret string) (Session, error) {
	if id == "" || secret == "" {
		return Session{}, refuse(invalidClient, "a credential is a principal's name and its secret, as name:secret")
	}
	session, err := s.SignIn(ctx, id, secret)
	return session, refuseAs(invalidClient, err)
}

// exchange trades a token for another of the same subject. It never lets a client act for someone else.
func (s *Service) exchange(ctx context.Context, token, id, secret string) (Session, error) {
	if token == "" {
		return Session{}, refuse(invalidRequest, "a token exchange needs a subject_token")
	}
	claimed, err := peek(token)
	if err != nil {
		return Session{}, refuse(invalidGrant,
			"the subject_token is not a signed JWT, and no client can act for another user: "+
				"in Trino, leave iceberg.rest-catalog.session at NONE")
	}
	isOwn := claimed.Issuer == issuer
	if secret != "" {
		// This is how Java renews a token that has expired. The secret is the proof, and the token only says for whom.
		session, err := s.signInClient(ctx, id, secret)
		if err != nil || isOwn && claimed.Subject == id {
			return session, err
		}
	}
	d, err := s.latest(ctx)
	if err != nil {
		return Session{}, err
	}
	who, err := s.subjectOf(ctx, d, token)
	if err != nil {
		return Session{}, refuseAs(invalidGrant, err)
	}
	// Only the provider knows whether its user is still one, so nothing outlasts what that issued.
	switch expiry := s.expiry(); {
	case isOwn && who.isFromOIDC():
		return Session{}, refuse(invalidGrant,
			"the token of an OIDC user cannot be renewed here: get a new one from the provider")
	case isOwn || expiry.Before(who.expires):
		who.expires = expiry
	}
	return d.sign(who)
}
