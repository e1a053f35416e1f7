// Package runner has the commands run, runs and checks. They start a user's process on a ref, forward signals to it,
// and hold the run's lease meanwhile. They reach the server only through package client.
package runner
