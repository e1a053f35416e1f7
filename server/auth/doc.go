// Package auth authenticates requests, and puts the caller's rights into the context. It also manages principals and
// roles. It does not know what the rights allow.
package auth
