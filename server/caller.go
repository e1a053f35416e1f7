package server

import (
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
)

// readCallerHeaders puts the author, message, properties and idempotency key of a write into its context.
func readCallerHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			return next(c)
		}
		caller := branching.Caller{
			Author:  parsePerson(headerText(r.Header.Get(spec.HeaderAuthor))),
			Message: headerText(r.Header.Get(spec.HeaderMessage)),
		}
		for name, values := range r.Header {
			if key, ok := strings.CutPrefix(name, spec.HeaderPropertyPrefix); ok {
				if caller.Properties == nil {
					caller.Properties = map[string]string{}
				}
				// HTTP does not keep the letter case of a header's name.
				caller.Properties[strings.ToLower(key)] = headerText(values[0])
			}
		}
		ctx := branching.WithCaller(r.Context(), caller)
		if key := r.Header.Get(spec.HeaderIdempotencyKey); key != "" {
			whole, err := request.Whole(c)
			if err != nil {
				return err
			}
			if ctx, err = branching.WithKey(ctx, key, whole); err != nil {
				return err
			}
		}
		c.SetRequest(r.WithContext(ctx))
		return next(c)
	}
}

// headerText undoes percent-encoding, which lets a header carry line breaks and non-ASCII text.
func headerText(value string) string {
	if decoded, err := url.PathUnescape(value); err == nil && utf8.ValidString(decoded) {
		return decoded
	}
	if utf8.ValidString(value) {
		return value
	}
	// Python and Java send headers as Latin-1.
	runes := make([]rune, len(value))
	for i := range len(value) {
		runes[i] = rune(value[i])
	}
	return string(runes)
}

// parsePerson reads "Name <email>", of which either part may be missing.
func parsePerson(text string) spec.Person {
	text = strings.TrimSpace(text)
	open := strings.LastIndex(text, "<")
	if open < 0 || !strings.HasSuffix(text, ">") {
		return spec.Person{Name: text}
	}
	person := spec.Person{Name: strings.TrimSpace(text[:open]), Email: strings.TrimSpace(text[open+1 : len(text)-1])}
	if person.Name == "" {
		person.Name = person.Email
	}
	return person
}
