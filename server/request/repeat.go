package request

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec"
)

const defaultWait = 5 * time.Second

// Whole returns what a repeat of the request has in common with it: the method, the address and the body.
func Whole(c echo.Context) ([]byte, error) {
	body, err := Body(c)
	return fmt.Appendf(nil, "%s %s\n%s", c.Request().Method, c.Request().URL.RequestURI(), body), err
}

// PrefersAsync reads "Prefer: respond-async, wait=10". As RFC 7240 asks, it ignores what it does not understand.
func PrefersAsync(header http.Header) (wait time.Duration, async bool) {
	wait = defaultWait
	for preference := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values(spec.HeaderPrefer), ",")), ",") {
		preference, _, _ = strings.Cut(preference, ";")
		name, value, _ := strings.Cut(preference, "=")
		switch strings.TrimSpace(name) {
		case spec.PreferAsync:
			async = true
		case "wait":
			if seconds, err := strconv.ParseUint(strings.Trim(value, ` "`), 10, 31); err == nil {
				wait = time.Duration(seconds) * time.Second
			}
		}
	}
	return wait, async
}
