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

// sparingTransport repeats the provider's last answer to a GET for a few seconds, a failure too. Every
// token with an unknown key makes go-oidc fetch the keys again, and anyone can send such tokens.
type sparingTransport struct {
	now     func() time.Time
	mutex   sync.Mutex
	answers map[string]keptAnswer
}

type keptAnswer struct {
	at       time.Time
	response http.Response
	body     []byte
	err      error
}

func newSparingTransport(now func() time.Time) *sparingTransport {
	return &sparingTransport{now: now, answers: map[string]keptAnswer{}}
}

func (t *sparingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return http.DefaultTransport.RoundTrip(r)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	kept := t.answers[r.URL.String()]
	if age := t.now().Sub(kept.at); age < 0 || age >= refetchAfter {
		kept = fetchDocument(r)
		kept.at = t.now()
		t.answers[r.URL.String()] = kept
	}
	if kept.err != nil {
		return nil, fault.Unavailable.Errorf("%w", kept.err)
	}
	kept.response.Body = io.NopCloser(bytes.NewReader(kept.body))
	return &kept.response, nil
}

// fetchDocument outlasts its caller, whose hanging up would else be kept as the provider's failure.
func fetchDocument(r *http.Request) keptAnswer {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), providerTimeout)
	defer cancel()
	response, err := http.DefaultTransport.RoundTrip(r.WithContext(ctx))
	if err != nil {
		return keptAnswer{err: err}
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return keptAnswer{err: fault.Unavailable.Errorf("the answer was %s", response.Status)}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes))
	return keptAnswer{response: *response, body: body, err: err}
}
