package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec/fault"
)

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || err == nil && address.IsLoopback()
}

// refuseCrossSite refuses requests from the pages of other sites. A page can call the server directly, which the Origin
// header shows, or by DNS rebinding, which the Host header shows. Rebinding carries no credentials, so with
// authentication any Host is safe.
func refuseCrossSite(anyHost bool) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r := c.Request()
			if !anyHost && !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
				return fault.Forbidden.Errorf(
					"the Host %.100q is refused: without authentication, only localhost and loopback addresses are served", r.Host)
			}
			if origin := r.Header.Get("Origin"); origin != "" && !isOwnOrigin(r, origin, anyHost) {
				return fault.Forbidden.Errorf("the Origin %.100q is refused: pages of other sites cannot call this server", origin)
			}
			c.Response().Header().Set("X-Content-Type-Options", "nosniff")
			return next(c)
		}
	}
}

// isOwnOrigin can trust a proxy's headers, since browsers do not let a cross-site page send them.
func isOwnOrigin(r *http.Request, origin string, mayBeProxied bool) bool {
	hosts, secure := []string{r.Host}, r.TLS != nil
	if mayBeProxied {
		hosts = append(hosts, firstForwarded(r, "X-Forwarded-Host"))
		secure = secure || firstForwarded(r, echo.HeaderXForwardedProto) == "https"
	}
	return slices.ContainsFunc(hosts, func(host string) bool {
		if host == "" {
			return false
		}
		asHTTP := strings.EqualFold(origin, "http://"+strings.TrimSuffix(host, ":80"))
		asHTTPS := strings.EqualFold(origin, "https://"+strings.TrimSuffix(host, ":443"))
		return asHTTP && !secure || asHTTPS && (secure || mayBeProxied)
	})
}

// firstForwarded returns what the proxy nearest to the client put in a header.
func firstForwarded(r *http.Request, header string) string {
	first, _, _ := strings.Cut(r.Header.Get(header), ",")
	return strings.TrimSpace(first)
}
