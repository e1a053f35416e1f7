package store

import "context"

// Event is an event's row. At is in microseconds, and Record is its public form without the id.
type Event struct {
	ID       int64  `db:"id"`
	Type     string `db:"type"`
	At       int64  `db:"at"`
	CommitID int64  `db:"commit_id"`
	Record   []byte `db:"record"`
}

// AddEvent appends to the feed. The event gets its id as it is stored.
func (tx *Tx) AddEvent(e Event) { tx.batch.events = append(tx.batch.events, e) }

// writeEvents numbers them inside the transaction, so a reader never sees an id before a lower one.
func (b *batch) writeEvents(s *script) {
	insertRows(s, `events (id, type, at, commit_id, record)`, b.events, func(e Event) []any {
		b.lastEvent++
		return []any{b.lastEvent, e.Type, e.At, e.CommitID, e.Record}
	})
}

// Events returns up to limit events that follow the one with that id.
func (r Reader) Events(ctx context.Context, after int64, limit int) (events []Event, err error) {
	err = r.list(ctx, &events, `SELECT id, type, at, commit_id, record FROM events WHERE id > ? ORDER BY id LIMIT ?`,
		after, limit)
	return events, err
}

// FeedPosition returns the last event that a reader has taken. A new reader starts at the end of the feed.
func (s *Store) FeedPosition(ctx context.Context, reader string) (id int64, err error) {
	err = s.Write(ctx, func(tx *Tx) error {
		if err := tx.execNow(`INSERT INTO feed_positions (reader, event_id) VALUES (?, (SELECT COALESCE(MAX(id), 0) FROM events))
			ON CONFLICT (reader) DO NOTHING`, reader); err != nil {
			return err
		}
		return tx.get(ctx, &id, `SELECT event_id FROM feed_positions WHERE reader = ?`, reader)
	})
	return id, err
}

// AdvanceFeed records that a reader has taken the events up to id.
func (s *Store) AdvanceFeed(ctx context.Context, reader string, id int64) error {
	return s.Write(ctx, func(tx *Tx) error {
		return tx.execNow(`UPDATE feed_positions SET event_id = ? WHERE reader = ? AND event_id < ?`, id, reader, id)
	})
}
