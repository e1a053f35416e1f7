package manifest

import "bytes"

// hasPrefixedFixed reports whether a manifest has a length before each partition value of a fixed type.
//
// Avro has no such length, but Java 1.12 writes one and expects one. A header does not name Java's release,
// so the proof is that the whole file decodes that way, and that each length is the size of its type.
func hasPrefixedFixed(h header, c container) bool {
	schema := h.Meta["avro.schema"]
	_, isFromJava := h.Meta["iceberg.schema"]
	if !isFromJava || !bytes.Contains(schema, []byte(`"fixed_`)) {
		return false
	}
	var err error
	c.decoder, err = decoderFor(decoderKey{string(schema), Partitions, true})
	if err != nil {
		return false
	}
	for record, err := range records[entryRecord](&c, maxEntries) {
		if err != nil {
			return false
		}
		for _, field := range c.partition {
			data, isSet := record.File.Partition[field.key].([]byte)
			if isSet && field.prefixedSize > 0 && len(data) != field.prefixedSize {
				return false
			}
		}
	}
	return true
}
