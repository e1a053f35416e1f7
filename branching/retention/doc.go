// Package retention says what the lake's files cost, and gives storage back:
// reports, snapshot expiry, garbage collection and verification. It is the only
// code that deletes a file. It knows nothing of HTTP.
package retention
