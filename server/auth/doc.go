// Package auth finds out who makes a request, and puts their rights into its
// context. It does not know what those rights allow.
package auth
