package server

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec/fault"
)

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || err == nil && address.IsLoopback()
}

// refuseForeignCallers keeps web pages out of a server that has no
// authentication. A page gets to loopback by asking outright, which its Origin
// shows, or by pointing its own host name there, which the Host shows.
func refuseForeignCallers(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			return fault.Forbidden.Errorf("the Host %.100q is refused: without authentication, only localhost and loopback addresses are served", r.Host)
		}
		if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
			return fault.Forbidden.Errorf("the Origin %.100q is refused: pages of other sites cannot call this server", origin)
		}
		c.Response().Header().Set("X-Content-Type-Options", "nosniff")
		return next(c)
	}
}
