package branchapi

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/auth"
	"github.com/icefork/icefork/spec"
)

// RegisterPrincipals adds the routes of principals and roles. With a nil service, they say that authentication is off.
func RegisterPrincipals(e *echo.Echo, s *auth.Service) {
	type created = branching.Created[spec.Principal]
	createPrincipal := func(ctx context.Context, body spec.CreatePrincipalRequest) (created, error) {
		principal, err := s.CreatePrincipal(ctx, body)
		return created{Ref: principal}, err
	}
	rotateSecret := func(ctx context.Context, name string, _ struct{}) (spec.Principal, error) {
		return s.RotateSecret(ctx, name)
	}

	e.GET("/v1/whoami", respond(func(c echo.Context) (spec.Identity, error) { return s.WhoAmI(c.Request().Context()) }))

	e.GET("/v1/principals", listAll(s.Principals))
	e.POST("/v1/principals", create(createPrincipal), noStore)
	e.GET("/v1/principals/:name", byName("name", s.Principal))
	e.PATCH("/v1/principals/:name", byNameWithBody("name", s.UpdatePrincipal))
	e.DELETE("/v1/principals/:name", noContent("name", s.DeletePrincipal))
	e.POST("/v1/principals/:name/rotate-secret", byNameWithBody("name", rotateSecret), noStore)

	e.GET("/v1/roles", listAll(s.Roles))
	e.GET("/v1/roles/:name", byName("name", s.Role))
	e.PUT("/v1/roles/:name", byNameWithBody("name", s.SetRole))
	e.DELETE("/v1/roles/:name", noContent("name", s.DeleteRole))
}

func noStore(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		return next(c)
	}
}
