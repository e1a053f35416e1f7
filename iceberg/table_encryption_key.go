package iceberg

import (
	"bytes"
	"encoding/base64"
	"strings"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
)

// EncryptionKey is an encrypted key that a table's snapshots may refer to. It is immutable.
type EncryptionKey struct {
	ID string

	raw rawjson.Value
}

func parseEncryptionKey(o *rawjson.Object) *EncryptionKey {
	key := &EncryptionKey{ID: o.Text("key-id"), raw: o.WithoutNulls()}
	encoded, encoding := o.Text("encrypted-key-metadata"), base64.RawStdEncoding
	if strings.HasSuffix(encoded, "=") {
		encoding = base64.StdEncoding
	}
	// Go's decoder skips line breaks, and Java's does not.
	if _, err := encoding.DecodeString(encoded); err != nil || strings.ContainsAny(encoded, "\r\n") {
		o.Failf("encrypted-key-metadata of key %s is not base64", key.ID)
	}
	rawjson.MemberOr(o, "encrypted-by-id", (*rawjson.Object).Text, "")
	rawjson.MemberOr(o, "properties", (*rawjson.Object).TextMembers, nil)
	return key
}

func (k *EncryptionKey) equal(other *EncryptionKey) bool { return bytes.Equal(k.raw, other.raw) }
func (k *EncryptionKey) write(w *rawjson.Writer)         { w.Raw(k.raw) }
