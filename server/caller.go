package server

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const maxIdempotencyKeyBytes = 255

// readCallerHeaders puts the author, message, properties and idempotency key of a write into its context.
func readCallerHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			return next(c)
		}
		caller := branching.Caller{
			Author:         parsePerson(headerText(r.Header.Get(spec.HeaderAuthor))),
			Message:        headerText(r.Header.Get(spec.HeaderMessage)),
			IdempotencyKey: r.Header.Get(spec.HeaderIdempotencyKey),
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
		if key := caller.IdempotencyKey; key != "" {
			if len(key) > maxIdempotencyKeyBytes || !utf8.ValidString(key) {
				return fault.BadRequest.Errorf("an %s is at most %d bytes of UTF-8",
					spec.HeaderIdempotencyKey, maxIdempotencyKeyBytes)
			}
			body, err := request.Body(c)
			if err != nil {
				return err
			}
			hash := sha256.Sum256(fmt.Appendf(nil, "%s %s\n%s", r.Method, r.URL.RequestURI(), body))
			caller.RequestHash = hash[:]
			// Scope the key to the principal, so that nobody else can use it up or read its response. Names have no line breaks.
			if principal := access.Of(r.Context()).Principal(); principal != "" {
				caller.IdempotencyKey = principal + "\n" + key
			}
		}
		c.SetRequest(r.WithContext(branching.WithCaller(r.Context(), caller)))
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
