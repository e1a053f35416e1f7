// Package ui is the web interface. It makes the same calls on the lake as the
// API does, under the same rights, and knows no SQL and no merge rules.
package ui
