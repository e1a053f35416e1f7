// Package usage reports on a lake's files: what they cost, which refs keep them, and whether they are intact.
// It only reads, and knows nothing of HTTP.
package usage
