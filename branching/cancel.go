package branching

import (
	"context"
	"encoding/json"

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
	switch answered, cancelled := l.Answered(ctx); {
	case cancelled:
		return nil
	case answered:
		return fault.JobState.Errorf("the job has ended, and cannot be cancelled: repeat its request for the answer")
	}
	return err
}

// Answered reports whether the caller's idempotency key is known to have an answer, and whether Cancel gave it.
func (l *Lake) Answered(ctx context.Context) (answered, cancelled bool) {
	record, err := l.store.IdempotencyRecord(ctx, idempotencyKey(ctx, callerOf(ctx)))
	answered = err == nil && record != nil
	return answered, answered && string(record.RequestHash) == cancelledHash
}
