package iceberg

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// EncryptionKey is an encrypted key that a table's snapshots may refer to. It is immutable.
type EncryptionKey struct {
	ID string

	raw rawJSON
}

func parseEncryptionKey(o *jsonObject) *EncryptionKey {
	key := &EncryptionKey{ID: o.text("key-id"), raw: o.withoutNulls()}
	encoded, encoding := o.text("encrypted-key-metadata"), base64.RawStdEncoding
	if strings.HasSuffix(encoded, "=") {
		encoding = base64.StdEncoding
	}
	// Go's decoder skips line breaks, and Java's does not.
	if _, err := encoding.DecodeString(encoded); err != nil || strings.ContainsAny(encoded, "\r\n") {
		o.failf("encrypted-key-metadata of key %s is not base64", key.ID)
	}
	memberOr(o, "encrypted-by-id", (*jsonObject).text, "")
	memberOr(o, "properties", (*jsonObject).textMembers, nil)
	return key
}

func (k *EncryptionKey) equal(other *EncryptionKey) bool { return bytes.Equal(k.raw, other.raw) }
func (k *EncryptionKey) write(w *jsonWriter)             { w.raw(k.raw) }
