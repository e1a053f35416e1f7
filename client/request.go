package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

type request struct {
	method string
	path   string
	query  url.Values
	body   any
	// answerKey is a field that every success has, or empty if a success has no body.
	// It keeps another service's "200 {}" from passing for an empty list or a finished merge.
	answerKey string
	// mayBeJob lets the server answer with a job, for which the client then waits. isPoll marks a repeat that asks for it.
	mayBeJob, isPoll bool
	// key is the idempotency key, which is also a job's id.
	key string
}

func (r request) isWrite() bool { return r.method != http.MethodGet }

// fetch makes a request and decodes its answer.
func fetch[T any](ctx context.Context, c *Client, r request) (T, error) {
	var answer T
	_, err := c.do(ctx, r, &answer)
	return answer, err
}

// do makes a request, decodes a success into answer, and returns the HTTP status.
func (c *Client) do(ctx context.Context, r request, answer any) (int, error) {
	key, err := uuid.NewV7()
	if err != nil {
		return 0, err
	}
	r.key = key.String()
	status, err := c.doOnce(ctx, r, answer)
	if pending, ok := errors.AsType[pendingError](err); ok {
		return c.follow(ctx, r, pending.job, answer)
	}
	return status, err
}

func (c *Client) doOnce(ctx context.Context, r request, answer any) (int, error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, c.noAnswer(r, err)
	}

	var failure spec.Failure
	var job spec.Job
	switch status := response.StatusCode; {
	case status == http.StatusAccepted && r.mayBeJob && json.Unmarshal(body, &job) == nil && job.ID == r.key:
		return status, pendingError{job}
	case status >= http.StatusBadRequest && json.Unmarshal(body, &failure) == nil && failure.Detail.Type != "":
		return status, &failure
	case status == http.StatusNoContent && r.answerKey == "":
		return status, nil
	case status < http.StatusMultipleChoices && hasField(body, r.answerKey) && json.Unmarshal(body, answer) == nil:
		return status, nil
	}
	return response.StatusCode, c.notIcefork(fmt.Sprintf("%s %s gave %s, %.80q", r.method, r.path, response.Status, body))
}

// send makes a request. After a 401, which means that nothing was done, it signs in again and retries once.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	for retried := false; ; retried = true {
		encoded, err := c.encode(ctx, r)
		if err != nil {
			return nil, err
		}
		response, err := c.http.Do(encoded)
		if err != nil {
			return nil, c.noAnswer(r, err)
		}
		if response.StatusCode != http.StatusUnauthorized || retried || !c.tokens.discard() {
			return response, nil
		}
		_ = response.Body.Close()
	}
}

func (c *Client) encode(ctx context.Context, r request) (*http.Request, error) {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	encoded, err := http.NewRequestWithContext(ctx, r.method, c.uri+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	if token != "" {
		encoded.Header.Set("Authorization", "Bearer "+token)
	}
	encoded.URL.RawQuery = r.query.Encode()
	encoded.Header.Set("Accept", "application/json")
	if r.body != nil {
		encoded.Header.Set("Content-Type", "application/json")
	}
	if r.isWrite() || r.mayBeJob {
		// With this header, net/http itself retries a write whose idle connection turns out to be closed.
		encoded.Header.Set(spec.HeaderIdempotencyKey, r.key)
	}
	if r.isWrite() && c.author != "" {
		encoded.Header.Set(spec.HeaderAuthor, percentEncode(c.author))
	}
	if r.isPoll {
		encoded.Header.Set(spec.HeaderPrefer, spec.PreferAsync+", wait=1")
	} else if r.mayBeJob {
		encoded.Header.Set(spec.HeaderPrefer, spec.PreferAsync)
	}
	return encoded, nil
}

func hasField(object []byte, key string) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal(object, &fields) == nil && fields[key] != nil
}

func (c *Client) noAnswer(r request, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fault.Unavailable.Errorf(
			"cannot reach Icefork at %s: %w\nCheck the address, or start a server with: icefork serve", c.uri, failed.Err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Unavailable.Errorf(
			"cannot trust %s: %w\nFor a certificate from a private authority, set ICEFORK_CA_CERT", c.uri, err)
	}
	if r.isWrite() && !r.isPoll {
		return fault.Unavailable.Errorf("no answer from %s: %w\nThe change may have been made: look before you repeat it",
			c.uri, err)
	}
	return fault.Unavailable.Errorf("no answer from %s: %w", c.uri, err)
}

func (c *Client) notIcefork(evidence string) error {
	return fault.Unavailable.Errorf("the answer from %s is not Icefork's: %s", c.uri, evidence)
}

// percentEncode leaves no plus in its result, since servers disagree on whether one is a space.
func percentEncode(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// queryOf leaves out the parameters that are not set.
func queryOf(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

// pages follows a list to its end, which only a missing token marks: any page may be empty.
func pages[Page any](
	ctx context.Context, c *Client, first request, nextToken func(Page) string,
) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		r := first
		r.query = maps.Clone(first.query)
		for {
			page, err := fetch[Page](ctx, c, r)
			if !yield(page, err) || err != nil || nextToken(page) == "" {
				return
			}
			r.query.Set("pageToken", nextToken(page))
		}
	}
}

// items yields the items of every page.
func items[Page, Item any](all iter.Seq2[Page, error], itemsOf func(Page) []Item) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for page, err := range all {
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range itemsOf(page) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
