// Package request reads the parts of an HTTP request, for both of the server's
// APIs. Every error that it returns names the part at fault.
package request

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// MaxBodyBytes is the limit on a body, after inflating.
	MaxBodyBytes = 16 << 20
	// smallBodyBytes is what a body may hold without counting against Memory, so that large ones cannot crowd out ordinary
	// commits.
	smallBodyBytes = 64 << 10
	// maxDepth leaves room for a scan's filter, which is the deepest thing that a request holds.
	maxDepth = 2500
	bodyKey  = "body"
)

// The refusals of a body.
var (
	ErrTooLarge = fault.TooLarge.Errorf("the request body is over the limit of %d MiB", MaxBodyBytes>>20)
	ErrTooDeep  = fault.BadRequest.Errorf("the request body is nested more than %d levels deep", maxDepth)
	ErrTooSlow  = fault.Unavailable.Errorf("the request body did not arrive in time")
	ErrNoMemory = fault.Unavailable.Errorf(
		"the server holds as many large request bodies as --max-body-memory allows; nothing was changed, so try again")
)

// Body returns the whole body, inflated. It can be called again.
func Body(c echo.Context) ([]byte, error) {
	if body, ok := c.Get(bodyKey).([]byte); ok {
		return body, nil
	}
	r := c.Request()
	if r.ContentLength > MaxBodyBytes {
		return nil, ErrTooLarge
	}
	var reader io.Reader = r.Body
	switch encoding := strings.ToLower(r.Header.Get(echo.HeaderContentEncoding)); encoding {
	case "", "identity":
	case "gzip":
		inflater, err := gzip.NewReader(io.LimitReader(reader, MaxBodyBytes))
		if err != nil {
			return nil, fault.BadRequest.Errorf("the request body is not gzip: %w", err)
		}
		reader = inflater
	default:
		return nil, fault.BadRequest.Errorf("the Content-Encoding %.40q is not supported: use gzip, or none", encoding)
	}
	body, err := readAll(reader, r.ContentLength, ScopeOf(r.Context()))
	if err != nil {
		return nil, err
	}
	if isTooDeep(body, maxDepth) {
		return nil, ErrTooDeep
	}
	c.Set(bodyKey, body)
	return body, nil
}

// readAll takes memory as bytes arrive, since a promise of a large body costs its sender nothing.
func readAll(reader io.Reader, promised int64, scope *Scope) ([]byte, error) {
	// The byte to spare finds the end.
	body := make([]byte, 0, min(max(promised, 512), smallBodyBytes)+1)
	for {
		n, err := reader.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > MaxBodyBytes:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF):
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, ErrTooSlow
		case err != nil:
			return nil, fault.BadRequest.Errorf("the request body could not be read: %w", err)
		case len(body) < cap(body):
			continue
		}
		size := min(2*int64(len(body)-1), MaxBodyBytes)
		if promised >= int64(len(body)) {
			size = min(size, promised)
		}
		if size > smallBodyBytes && !scope.hold(size) {
			return nil, ErrNoMemory
		}
		body = append(make([]byte, 0, size+1), body...)
	}
}

// Drain reads what is left of a refused body, within reason. A client that is
// still sending would otherwise see a broken connection, and never the answer.
func Drain(c echo.Context) {
	const limit, patience = 4 * MaxBodyBytes, 10 * time.Second
	r := c.Request()
	if c.Get(bodyKey) != nil || r.Context().Err() != nil || r.ContentLength == 0 || r.ContentLength > limit ||
		r.Header.Get("Expect") != "" {
		return
	}
	_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(patience))
	_, _ = io.CopyN(io.Discard, r.Body, limit)
}

// JSON decodes the body, and passes over fields that it does not know, as Iceberg's protocol asks.
func JSON[T any](c echo.Context) (T, error) { return decode[T](c, false) }

// StrictJSON decodes the body, and refuses fields that it does not know.
func StrictJSON[T any](c echo.Context) (T, error) { return decode[T](c, true) }

// decode takes no body for an object without fields.
func decode[T any](c echo.Context, strict bool) (value T, err error) {
	body, err := Body(c)
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); err != nil || len(body) == 0 {
		return value, err
	}
	if !utf8.Valid(body) {
		return value, fault.BadRequest.Errorf("malformed JSON: the request body is not UTF-8")
	}
	if body[0] != '{' {
		return value, fault.BadRequest.Errorf("malformed JSON: the request body must be an object")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	if strict {
		decoder.DisallowUnknownFields()
	}
	if err := decoder.Decode(&value); err != nil {
		return value, explain(err)
	}
	if end := decoder.InputOffset(); end < int64(len(body)) {
		return value, fault.BadRequest.Errorf("malformed JSON: text follows the object, at byte %d", end)
	}
	return value, nil
}

func explain(err error) error {
	if fault.KindOf(err) == fault.BadRequest {
		return err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fault.BadRequest.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.BadRequest.Errorf("malformed JSON: the request body ends too soon")
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// A field without a tag comes under its Go name.
		field := strings.ToLower(mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:])
		return fault.BadRequest.Errorf("the field %.100q takes %s, not the JSON %.60s",
			field, jsonTypeOf(mistyped.Type), mistyped.Value)
	}
	return fault.BadRequest.Errorf("%.300s", strings.TrimPrefix(err.Error(), "json: "))
}

func jsonTypeOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "an integer"
	}
}

// isTooDeep parses only a body that has enough brackets to pass the limit.
func isTooDeep(body []byte, limit int) bool {
	return bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) > limit && iceberg.NestedDeeperThan(body, limit)
}
