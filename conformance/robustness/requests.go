//go:build conformance && unix

package robustness

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/icefork/icefork/spec"
)

// A write takes at most about the sum of these, which must stay well below GC's minimum file age.
const (
	repeatWindow = 30 * time.Second
	longTimeout  = 75 * time.Second
)

// habit is what a client does about a write that got no final answer.
type habit int

const (
	repeatsWithKey habit = iota
	repeatsWithoutKey
	givesUp
	habitCount
)

// perform sends a request, again to the next replica if repeat is set, and decodes a success into answer.
// It speaks HTTP itself because it must repeat byte for byte, and know of every request that goes out.
func (u *user) perform(
	ctx context.Context, o *operation, path string, body any, repeat bool, answer any,
) (succeeded bool, err error) {
	method, key := http.MethodGet, ""
	var content []byte
	if body != nil {
		method = http.MethodPost
		if content, err = json.Marshal(body); err != nil {
			return false, err
		}
		o.Keyed = u.habit == repeatsWithKey
		if o.Keyed {
			key = uuid.Must(uuid.NewV7()).String()
		}
	}
	defer u.log.update(func(h *history) { h.Operations = append(h.Operations, o) })
	for replica := u.random.IntN(replicaCount); ; replica = (replica + 1) % replicaCount {
		request, err := http.NewRequestWithContext(ctx, method, u.replicas[replica].front.URL+path, bytes.NewReader(content))
		if err != nil {
			return false, err
		}
		// Without it, net/http cannot repeat a write unseen.
		request.GetBody = nil
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set(spec.HeaderMessage, o.label(len(o.Attempts)))
		if o.Keyed {
			request.Header.Set(spec.HeaderIdempotencyKey, key)
		}
		a := attempt{Replica: replica, Call: u.log.now()}
		received := send(u.http, request, &a)
		a.Return = u.log.now()
		o.Attempts = append(o.Attempts, a)
		if a.succeeded() && answer != nil {
			return true, json.Unmarshal(received, answer)
		}
		if a.final() || !repeat || a.Return-o.Attempts[0].Call > repeatWindow ||
			!sleep(ctx, time.Duration(len(o.Attempts)-1)*50*time.Millisecond) {
			return a.succeeded(), nil
		}
	}
}

func send(through *http.Client, request *http.Request, a *attempt) (body []byte) {
	answer, err := through.Do(request)
	if err != nil {
		a.Error = err.Error()
		return nil
	}
	defer answer.Body.Close()
	body, err = io.ReadAll(answer.Body)
	if err != nil {
		a.Error = err.Error()
		return nil
	}
	var failure spec.Failure
	a.Status = answer.StatusCode
	if !a.succeeded() && json.Unmarshal(body, &failure) == nil {
		a.Type, a.Error = failure.Detail.Type, failure.Detail.Message
	}
	return body
}
