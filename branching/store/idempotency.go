package store

import (
	"context"
	"time"
)

// IdempotencyLifetime is how long an IdempotencyRecord is kept, at least.
const IdempotencyLifetime = 24 * time.Hour

// IdempotencyRecord holds the response to a request with an idempotency key. The SQL table is named receipts.
type IdempotencyRecord struct {
	Key         string `db:"idempotency_key"`
	RequestHash []byte `db:"request_hash"`
	Answer      []byte `db:"answer"`
	// CreatedAt is in microseconds.
	CreatedAt int64 `db:"created_at"`
}

// IdempotencyRecord returns the record for key, or nil.
func (r Reader) IdempotencyRecord(ctx context.Context, key string) (*IdempotencyRecord, error) {
	return optional[IdempotencyRecord](ctx, r,
		`SELECT idempotency_key, request_hash, answer, created_at FROM receipts WHERE idempotency_key = ?`, key)
}

// writeIdempotencyRecords fails the transaction if a key is already stored. This keeps two servers from both executing
// one request.
func (b *batch) writeIdempotencyRecords(s *script) {
	if len(b.records) == 0 {
		return
	}
	insertRows(s, `receipts (idempotency_key, request_hash, answer, created_at)`, b.records,
		func(r IdempotencyRecord) []any {
			return []any{r.Key, r.RequestHash, r.Answer, r.CreatedAt}
		})
	if now := b.records[0].CreatedAt; now-b.store.idempotencySweptAt >= time.Minute.Microseconds() {
		b.store.idempotencySweptAt = now
		s.add(`DELETE FROM receipts WHERE created_at < ?`, now-IdempotencyLifetime.Microseconds())
	}
}

// AddIdempotencyRecord stores r in the same transaction as the write that it describes.
func (tx *Tx) AddIdempotencyRecord(r IdempotencyRecord) {
	tx.batch.records = append(tx.batch.records, r)
}
