// Package warehouse reads and writes files by their Iceberg locations, below the roots that the operator allowed and
// nowhere else. Each root is a gocloud bucket, and retry.go retries its transient failures. The package does not know
// what the files hold, and knows nothing of branches.
//
// A new storage back end goes in the package cloud: implement its objects interface in a new file, as gcs.go does, and
// add the scheme to Clouds.Open. If the scheme has other spellings, map them to one in respell (location.go). The back
// end for local folders is here, in folder_*.go.
package warehouse
