package auth

import (
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// isPublic takes a route's pattern, which does not depend on how the path is spelled. The UI checks its own cookie.
func isPublic(route string) bool {
	switch route {
	case "/healthz", "/readyz", TokenPath, "/", "/favicon.ico", "/ui":
		return true
	}
	return strings.HasPrefix(route, "/ui/")
}

var errNoToken = fault.NotAuthorized.Errorf("this server needs a bearer token: set ICEFORK_CREDENTIAL or " +
	"ICEFORK_TOKEN, or in an engine the catalog's credential or token")

// RequireToken is the middleware of all routes. It gives a request the rights of its
// bearer token, or refuses it. On a public route, a request has no grant.
func (s *Service) RequireToken(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if isPublic(c.Path()) {
			// An idempotency key needs a principal, and would make the server read the whole body.
			r.Header.Del(spec.HeaderIdempotencyKey)
			c.SetRequest(r.WithContext(asAnonymous(r.Context())))
			return next(c)
		}
		token := bearerToken(r)
		if token == "" {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="icefork"`)
			return errNoToken
		}
		ctx, err := s.Identify(r.Context(), token)
		if errors.Is(err, fault.NotAuthorized) {
			c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="icefork", error="invalid_token"`)
		}
		if err != nil {
			return err
		}
		c.SetRequest(r.WithContext(ctx))
		return next(c)
	}
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	token = strings.TrimSpace(token)
	// PyIceberg sends the word None when it has no token.
	if !strings.EqualFold(scheme, "Bearer") || token == "None" {
		return ""
	}
	return token
}
