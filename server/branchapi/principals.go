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
	e.GET("/v1/whoami", answer(func(c echo.Context) (spec.Identity, error) { return s.WhoAmI(c.Request().Context()) }))

	e.GET("/v1/principals", listAll(s.Principals))
	e.POST("/v1/principals",
		create(func(
			ctx context.Context, body spec.CreatePrincipalRequest,
		) (created branching.Created[spec.Principal], err error) {
			created.Ref, err = s.CreatePrincipal(ctx, body)
			return created, err
		}), holdsSecret)
	e.GET("/v1/principals/:name", show("name", s.Principal))
	e.PATCH("/v1/principals/:name", on("name", s.UpdatePrincipal))
	e.DELETE("/v1/principals/:name", withoutAnswer(s.DeletePrincipal))
	e.POST("/v1/principals/:name/rotate-secret",
		on("name", func(ctx context.Context, name string, _ struct{}) (spec.Principal, error) {
			return s.RotateSecret(ctx, name)
		}), holdsSecret)

	e.GET("/v1/roles", listAll(s.Roles))
	e.GET("/v1/roles/:name", show("name", s.Role))
	e.PUT("/v1/roles/:name", on("name", s.SetRole))
	e.DELETE("/v1/roles/:name", withoutAnswer(s.DeleteRole))
}

func listAll[T any](list func(context.Context, spec.Page) (T, error)) echo.HandlerFunc {
	return paged(func(c echo.Context, page spec.Page) (T, error) { return list(c.Request().Context(), page) })
}

func holdsSecret(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		return next(c)
	}
}
