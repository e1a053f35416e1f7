package store

import (
	"context"
	"time"
)

// IdempotencyLifetime is how long a receipt is kept, at least.
const IdempotencyLifetime = 24 * time.Hour

// IdempotencyRecord records how a request with an idempotency key was answered.
type IdempotencyRecord struct {
	Key         string `db:"idempotency_key"`
	RequestHash []byte `db:"request_hash"`
	Answer      []byte `db:"answer"`
	// CreatedAt is in microseconds.
	CreatedAt int64 `db:"created_at"`
}

// IdempotencyRecord returns the receipt for key, or nil.
func (r Reader) IdempotencyRecord(ctx context.Context, key string) (*IdempotencyRecord, error) {
	return optional[IdempotencyRecord](ctx, r,
		`SELECT idempotency_key, request_hash, answer, created_at FROM receipts WHERE idempotency_key = ?`, key)
}

// writeReceipts fails on a key that is taken, and with it the transaction: that
// is what keeps two servers from both carrying out one request.
func (b *batch) writeReceipts(s *script) {
	if len(b.receipts) == 0 {
		return
	}
	insertRows(s, `receipts (idempotency_key, request_hash, answer, created_at)`, b.receipts, func(r IdempotencyRecord) []any {
		return []any{r.Key, r.RequestHash, r.Answer, r.CreatedAt}
	})
	if now := b.receipts[0].CreatedAt; now-b.store.receiptsSweptAt >= time.Minute.Microseconds() {
		b.store.receiptsSweptAt = now
		s.add(`DELETE FROM receipts WHERE created_at < ?`, now-IdempotencyLifetime.Microseconds())
	}
}
