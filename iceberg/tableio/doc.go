// Package tableio reads, caches and writes the files that describe tables: metadata files, manifest lists and
// manifests. Files reads them, and a Batch collects new ones until they are flushed. It opens no data file, and
// knows nothing of branches.
package tableio
