// Package runs gives a pipeline a transaction over many tables. A run works on a
// branch of its own. Committing it merges that branch, deletes it and records the
// run's end in one SQL transaction, so a run is wholly merged or not at all, and
// its state says which. The package knows nothing of HTTP.
package runs
