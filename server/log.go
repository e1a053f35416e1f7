package server

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/server/escape"
	"github.com/icefork/icefork/server/request"
	"github.com/icefork/icefork/spec/fault"
)

// NewLogger returns a logger that adds the context's request id and principal to each line, and redacts secrets.
func NewLogger(to io.Writer, asJSON bool, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: sanitizeAttr}
	if asJSON {
		return slog.New(contextHandler{slog.NewJSONHandler(to, options)})
	}
	return slog.New(contextHandler{slog.NewTextHandler(to, options)})
}

// contextHandler is a slog.Handler that adds the request id and the principal to each record.
type contextHandler struct{ slog.Handler }

func (h contextHandler) Handle(ctx context.Context, line slog.Record) error {
	if scope := request.ScopeOf(ctx); scope != nil {
		line.AddAttrs(slog.String("request-id", scope.ID))
	}
	if principal := access.Of(ctx).Principal(); principal != "" {
		line.AddAttrs(slog.String("principal", principal))
	}
	return h.Handler.Handle(ctx, line)
}

func (h contextHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return contextHandler{h.Handler.WithAttrs(attrs)}
}

func (h contextHandler) WithGroup(name string) slog.Handler {
	return contextHandler{h.Handler.WithGroup(name)}
}

func sanitizeAttr(_ []string, a slog.Attr) slog.Attr {
	switch kind := a.Value.Kind(); {
	case kind == slog.KindDuration:
		// The JSON handler would write nanoseconds without a unit.
		a.Value = slog.StringValue(a.Value.String())
	case kind == slog.KindString, kind == slog.KindAny && a.Key != slog.LevelKey:
		// JSON allows some control characters raw, though a terminal would obey them.
		a.Value = slog.StringValue(escape.Text(redactSecrets(a.Value.String())))
	}
	return a
}

// secrets matches the forms in which libraries quote credentials in their errors. The groups capture the text around a
// credential.
var secrets = regexp.MustCompile(`(?i)(://[^/\s:@"]*:)[^\s/"]*(@)` + // a URL's password
	`|(://[^\s?"]*\?)[^\s"]+` + // a URL's query
	`|((?:password|secret|token|signature|\bsig|credential|account_?key)=)(?:'[^']*'|[^\s&;,"]+)` +
	`|(\b(?:bearer|basic) )[\w.~+/=-]{16,}` +
	`|\beyJ[\w-]+\.[\w-]+\.[\w-]*`) // a JWT

// redactSecrets is a second line of defence. The first is that the server never logs a header, a query or a body.
func redactSecrets(text string) string {
	if !strings.ContainsAny(text, ":=. ") {
		return text
	}
	return secrets.ReplaceAllString(text, "${1}${3}${4}${5}REDACTED${2}")
}

// requestID returns the client's request id if it is short and has only safe characters, or else a random id.
func requestID(r *http.Request) string {
	const maxBytes, plain = 128, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_.:/+="
	given := r.Header[echo.HeaderXRequestID]
	if len(given) > 0 && given[0] != "" && len(given[0]) <= maxBytes && strings.Trim(given[0], plain) == "" {
		return given[0]
	}
	var random [8]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	return hex.EncodeToString(random[:])
}

func (l *limiter) logRequest(c echo.Context, o outcome, took time.Duration, err error) {
	r := c.Request()
	level, message := slog.LevelDebug, "request"
	switch {
	case o.status == http.StatusServiceUnavailable:
		level, message = slog.LevelWarn, "request refused"
	// A streamed response can fail after its status was sent.
	case o.status >= http.StatusInternalServerError, err != nil && o.status < http.StatusBadRequest:
		level, message = slog.LevelError, "request failed"
	case o.status == http.StatusUnauthorized, o.status == http.StatusForbidden:
		level, message = slog.LevelInfo, "request refused"
	case l.LogRequests && !isMonitoringPath(r.URL.Path):
		level = slog.LevelInfo
	}
	if !l.log.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", fmt.Sprintf("%.20s", r.Method)),
		slog.String("path", fmt.Sprintf("%.1000s", r.URL.EscapedPath())),
		slog.String("route", o.template), slog.Int("status", o.status), slog.Duration("took", took),
		slog.String("client", r.RemoteAddr),
	}
	if err != nil {
		attrs = append(attrs, describeError(o.status, err))
	}
	l.log.LogAttrs(r.Context(), level, message, attrs...)
}

// describeError gives only the kind of a 4xx error, since its message may quote the request.
func describeError(status int, err error) slog.Attr {
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		return slog.String("error", string(fault.KindOf(err)))
	}
	return slog.Any("error", err)
}
