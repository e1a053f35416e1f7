package ui

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec/fault"
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// asPage sets the security headers, refuses cross-origin forms, and renders errors as pages.
func (s *site) asPage(next echo.HandlerFunc) echo.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(c echo.Context) (err error) {
		header := c.Response().Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if origins.Check(c.Request()) != nil {
			err = fault.Forbidden.Errorf("this form was sent from another site, so nothing was changed")
		} else {
			err = next(c)
		}
		if err != nil && !c.Response().Committed {
			return s.showError(c, err)
		}
		return err
	}
}

// readForm parses a posted form, and gives its write an idempotency key.
func readForm(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		const maxFormBytes = 1 << 20
		r := c.Request()
		r.Body = http.MaxBytesReader(nil, r.Body, maxFormBytes)
		body, err := request.Body(c)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return fault.TooLarge.Errorf("a form is at most %d MiB", maxFormBytes>>20)
		}
		if err != nil {
			return err
		}
		if r.PostForm, err = url.ParseQuery(string(body)); err != nil {
			return fault.BadRequest.Errorf("the form is malformed: %w", err)
		}
		r.Form = r.PostForm
		if r.Form.Get("key") == "" {
			return fault.BadRequest.Errorf("the form has no key: load its page again")
		}
		// All forms of a page share its key. Hashing the body makes each form, and each correction, a separate request.
		hash := sha256.Sum256(fmt.Appendf(nil, "%s\n%s", r.URL.Path, body))
		caller := branching.Caller{IdempotencyKey: fmt.Sprintf("ui-%x", hash), RequestHash: hash[:]}
		c.SetRequest(r.WithContext(branching.WithCaller(r.Context(), caller)))
		return next(c)
	}
}
