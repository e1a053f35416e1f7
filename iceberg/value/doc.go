// Package value is the one model of single values: partition values, column bounds and the literals of filters.
// It knows their types, their order, their binary and JSON forms, and the partition transforms. It knows no file.
package value
