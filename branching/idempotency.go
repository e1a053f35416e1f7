package branching

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// IdempotencyLifetime is how long a repeat of a request is recognised.
const IdempotencyLifetime = store.IdempotencyLifetime

type answer[T any] struct {
	Result  T             `json:"result"`
	Failure *spec.Failure `json:"failure,omitempty"`
}

// Recorder stores a request's result in the transaction that makes its change.
type Recorder[T any] func(*store.Tx, T) error

// Idempotent runs do, unless the caller's idempotency key has an answer already.
// A success or a 4xx is recorded as the answer; a server error is not. Any write that do makes through the lake is
// part of this request, and must take WithoutKey(ctx).
func Idempotent[T any](ctx context.Context, l *Lake, do func(Recorder[T]) (T, error)) (result T, err error) {
	if err := access.Require(ctx); err != nil {
		return result, err
	}
	caller := callerOf(ctx)
	if err := caller.check(); err != nil {
		return result, err
	}
	if caller.IdempotencyKey == "" {
		return do(func(*store.Tx, T) error { return nil })
	}
	release, _, err := l.locks.acquire(ctx, []lockRequest{{"\x00" + idempotencyKey(ctx, caller), exclusive}})
	if err != nil {
		return result, err
	}
	defer release()
	if result, found, err := replay[T](ctx, l, caller); found || err != nil {
		return result, err
	}

	save := func(tx *store.Tx, a answer[T]) error {
		encoded, err := json.Marshal(a)
		tx.AddIdempotencyRecord(store.IdempotencyRecord{
			Key: idempotencyKey(ctx, caller), RequestHash: caller.RequestHash, Answer: encoded, CreatedAt: l.now().UnixMicro(),
		})
		return err
	}
	recorded := false
	result, err = do(func(tx *store.Tx, result T) error {
		recorded = true
		return save(tx, answer[T]{Result: result})
	})
	if err == nil && recorded {
		return result, nil
	}
	if kind := fault.KindOf(err); err == nil ||
		kind != fault.Internal && kind != fault.CommitStateUnknown && kind != fault.Unavailable {
		final := answer[T]{Result: result, Failure: AsFailure(err)}
		recordErr := l.store.Write(ctx, func(tx *store.Tx) error { return save(tx, final) })
		if recordErr == nil {
			return result, err
		}
		if err != nil {
			// Do not return a 4xx that we failed to record: a concurrent request with this key may have succeeded and caused it.
			err = fault.Unavailable.Errorf("the answer could not be recorded, so try again with the same idempotency key: %w",
				recordErr)
		}
	}
	// The request may have committed after all, here or on another server.
	if first, found, failure := replay[T](ctx, l, caller); found {
		return first, failure
	}
	return result, err
}

// idempotencyKey gives each principal keys of its own, so that no principal gets another's answer.
func idempotencyKey(ctx context.Context, caller Caller) string {
	if rights := access.Of(ctx); !rights.IsUnrestricted() {
		return strconv.Quote(rights.Principal()) + caller.IdempotencyKey
	}
	return caller.IdempotencyKey
}

func replay[T any](ctx context.Context, l *Lake, caller Caller) (result T, found bool, err error) {
	receipt, err := l.store.IdempotencyRecord(ctx, idempotencyKey(ctx, caller))
	if receipt == nil {
		return result, false, err
	}
	if !bytes.Equal(receipt.RequestHash, caller.RequestHash) && string(receipt.RequestHash) != cancelledHash {
		return result, true, fault.UnprocessableEntity.Errorf("the idempotency key %q was used for another request",
			caller.IdempotencyKey)
	}
	var first answer[T]
	if err := json.Unmarshal(receipt.Answer, &first); err != nil {
		return result, true, err
	}
	if first.Failure != nil {
		return result, true, first.Failure
	}
	return first.Result, true, nil
}

// AsFailure returns the form in which a client sees err, but for its status. Nil stays nil.
func AsFailure(err error) *spec.Failure {
	if err == nil {
		return nil
	}
	failure := &spec.Failure{Detail: spec.ErrorDetail{Message: err.Error(), Type: fault.KindOf(err)}}
	if detailed, ok := errors.AsType[*spec.Failure](err); ok {
		failure.Conflicts, failure.Violations = detailed.Conflicts, detailed.Violations
	}
	return failure
}

// Transact makes a change other than a commit, in one transaction and at most once.
func Transact[T any](ctx context.Context, l *Lake, change func(*store.Tx) (T, error)) (T, error) {
	return Idempotent(ctx, l, func(record Recorder[T]) (result T, err error) {
		err = l.store.Write(ctx, func(tx *store.Tx) (err error) {
			if result, err = change(tx); err != nil {
				return err
			}
			return record(tx, result)
		})
		return result, err
	})
}
