// Package warehouse reads and writes files by their Iceberg locations, under
// the roots that the operator allowed and nowhere else. Each root is a gocloud
// bucket. The package does not know what the files hold, nor about branches.
package warehouse
