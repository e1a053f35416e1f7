// Package jobs lets work outlast the request that began it. The package knows nothing of HTTP.
//
// A job lives only in the memory of its server, under its caller's idempotency key. To poll it, the caller repeats the
// request. A server that does not know the job, such as another replica or a restarted one, starts it again. That is
// safe because the lake stores one answer for a key, in the transaction that makes the change: of all the copies of a
// job, at most one commits, and the others get its answer.
package jobs
