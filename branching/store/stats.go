package store

import "sync/atomic"

// Stats count what a store has asked of its database since it was opened.
type Stats struct {
	// Queries are the statements that read, and Statements those that write.
	Queries, Statements int64
	// Transactions are those that were begun. Writes are the calls of Write that they served.
	Transactions, Writes int64
	// Settled are the transactions whose outcome had to be looked up, and Unsettled those for which that failed.
	Settled, Unsettled int64
}

type counters struct {
	queries, statements, transactions, writes, settled, unsettled atomic.Int64
}

// Stats returns the counts so far.
func (s *Store) Stats() Stats {
	c := &s.counters
	return Stats{
		c.queries.Load(), c.statements.Load(), c.transactions.Load(), c.writes.Load(), c.settled.Load(), c.unsettled.Load(),
	}
}
