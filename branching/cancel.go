package branching

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec/fault"
)

// ErrCancelled is the answer to a request that Cancel stopped.
var ErrCancelled = fault.JobState.Errorf("the job was cancelled, and nothing was changed")

// cancelledHash stands in a record for the hash of the request, which Cancel does not know.
const cancelledHash = "cancelled"

// Cancel makes ErrCancelled the answer to the caller's idempotency key, unless the key has an answer already. A write
// stores its answer in the transaction that makes its change, so after Cancel it can commit on no server.
func (l *Lake) Cancel(ctx context.Context) error {
	if err := access.Of(ctx).Enter(); err != nil {
		return err
	}
	encoded, err := json.Marshal(answer[any]{Failure: AsFailure(ErrCancelled)})
	if err != nil {
		return err
	}
	err = l.store.Write(ctx, func(tx *store.Tx) error {
		tx.AddIdempotencyRecord(store.IdempotencyRecord{
			Key: idempotencyKey(ctx, callerOf(ctx)), RequestHash: []byte(cancelledHash), Answer: encoded,
			CreatedAt: l.now().UnixMicro(),
		})
		return nil
	})
	if err == nil {
		return nil
	}
	switch answered, known := l.Answered(ctx); {
	case errors.Is(known, ErrCancelled):
		return nil
	case answered:
		return fault.JobState.Errorf("the job has ended, and cannot be cancelled: repeat its request for the answer")
	}
	return err
}

// Answered reports whether the caller's idempotency key has an answer. If Cancel gave it, the error is ErrCancelled.
func (l *Lake) Answered(ctx context.Context) (bool, error) {
	if err := access.Require(ctx); err != nil {
		return false, err
	}
	record, err := l.store.IdempotencyRecord(ctx, idempotencyKey(ctx, callerOf(ctx)))
	if record != nil && string(record.RequestHash) == cancelledHash {
		return true, ErrCancelled
	}
	return record != nil, err
}
