package auth

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/icefork/icefork/spec/fault"
)

const (
	refetchAfter     = 5 * time.Second
	maxDocumentBytes = 1 << 20
)

// cachingTransport caches the provider's responses to GETs for a few seconds, failures included. Every token with an
// unknown key makes go-oidc fetch the keys again, and anyone can send such tokens.
type cachingTransport struct {
	now       func() time.Time
	mutex     sync.Mutex
	responses map[string]cachedResponse
}

type cachedResponse struct {
	at       time.Time
	response http.Response
	body     []byte
	err      error
}

func newCachingTransport(now func() time.Time) *cachingTransport {
	return &cachingTransport{now: now, responses: map[string]cachedResponse{}}
}

func (t *cachingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return http.DefaultTransport.RoundTrip(r)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	entry := t.responses[r.URL.String()]
	if age := t.now().Sub(entry.at); age < 0 || age >= refetchAfter {
		entry = fetchDocument(r)
		entry.at = t.now()
		t.responses[r.URL.String()] = entry
	}
	if entry.err != nil {
		return nil, fault.Unavailable.Errorf("%w", entry.err)
	}
	entry.response.Body = io.NopCloser(bytes.NewReader(entry.body))
	return &entry.response, nil
}

// fetchDocument ignores the caller's cancellation, which would otherwise be cached as a failure of the provider.
func fetchDocument(r *http.Request) cachedResponse {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), providerTimeout)
	defer cancel()
	response, err := http.DefaultTransport.RoundTrip(r.WithContext(ctx))
	if err != nil {
		return cachedResponse{err: err}
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return cachedResponse{err: fault.Unavailable.Errorf("the answer was %s", response.Status)}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes))
	return cachedResponse{response: *response, body: body, err: err}
}
