// Package manifest holds what manifests and manifest lists say, and turns it from and into Avro.
// It takes and returns bytes, and knows neither storage nor table metadata.
//
// It reads whatever Java's reader reads. Fields are found by id, any of them may be nullable, and the header's
// claims about content and schema are ignored, since the list and the table say the same.
// It writes as Java's writer does, and reads back all that it writes.
package manifest
