// Package warehouse reads and writes files by their Iceberg locations, below the roots that the operator allowed and
// nowhere else. Each root is a gocloud bucket, and retry.go retries its transient failures. The package does not know
// what the files hold, and knows nothing of branches.
//
// The back end for local folders is here, in folder_*.go. To add a storage back end:
//
//  1. Implement the objects interface of package cloud in a new file there, as gcs.go does.
//  2. Add the scheme to Clouds.Open. If it has other spellings, map them to one in respell (location.go).
//  3. Give engines its settings, in server/engines/storage.go.
//  4. If engines take its keys or endpoint from table properties, guard those in branching/catalog/client_settings.go.
//  5. Name the scheme in the help of --warehouse, and add it to conformance/warehouses.
package warehouse
