package entry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/icefork/icefork/spec"
)

const formatVersion = 1

// storedKinds gives each kind its stored number, which is its index. The empty
// kind is for the entries of a merge base that is never stored.
var storedKinds = []spec.Kind{"", spec.KindNamespace, spec.KindTable, spec.KindView, spec.KindFunction}

var errMalformed = errors.New("a stored entry is malformed")

// Encode returns the stored form, or "" for nil. Equal entries have equal forms.
func (e *Entry) Encode() string {
	if e == nil {
		return ""
	}
	data := append(make([]byte, 0, 96+len(e.MetadataLocation)), formatVersion, byte(slices.Index(storedKinds, e.Kind)))
	if e.Kind == spec.KindNamespace {
		for _, key := range slices.Sorted(maps.Keys(e.Properties)) {
			data = appendText(appendText(data, key), e.Properties[key])
		}
		return string(data)
	}
	data = appendText(appendText(data, e.UUID), e.MetadataLocation)
	if e.Kind != spec.KindTable {
		return string(data)
	}
	for _, epoch := range [...]uint64{e.Revision, e.RowEpoch, e.Lineage, e.Definition} {
		data = binary.BigEndian.AppendUint64(data, epoch)
	}
	data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(e.Rows)), uint64(e.Bytes))
	if e.SchemaOnly {
		data = appendText(data, e.Original.Encode())
	}
	return string(data)
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// Decode is the inverse of Encode.
func Decode(stored string) (*Entry, error) {
	switch {
	case stored == "":
		return nil, nil
	case stored[0] != formatVersion:
		return nil, fmt.Errorf("entry format %d is from a newer Icefork", stored[0])
	case len(stored) < 2 || int(stored[1]) >= len(storedKinds):
		return nil, errMalformed
	}
	e, in := &Entry{Kind: storedKinds[stored[1]]}, input{rest: stored[2:]}
	if e.Kind == spec.KindNamespace {
		e.Properties = map[string]string{}
		for in.rest != "" {
			key := in.text()
			e.Properties[key] = in.text()
		}
	} else {
		e.UUID, e.MetadataLocation = in.text(), in.text()
	}
	if e.Kind == spec.KindTable {
		e.Epochs = Epochs{in.epoch(), in.epoch(), in.epoch(), in.epoch()}
		e.Rows, e.Bytes = int64(in.number()), int64(in.number())
		e.SchemaOnly = in.rest != ""
		if e.SchemaOnly {
			var err error
			if e.Original, err = Decode(in.text()); err != nil {
				return nil, err
			}
		}
	}
	if in.short || in.rest != "" {
		return nil, errMalformed
	}
	return e, nil
}

type input struct {
	rest  string
	short bool
}

func (in *input) take(length uint64) string {
	if length > uint64(len(in.rest)) {
		in.rest, in.short = "", true
		return ""
	}
	taken := in.rest[:length]
	in.rest = in.rest[length:]
	return taken
}

func (in *input) number() uint64 {
	value, length := binary.Uvarint([]byte(in.rest[:min(len(in.rest), binary.MaxVarintLen64)]))
	if length <= 0 {
		in.rest, in.short = "", true
		return 0
	}
	in.rest = in.rest[length:]
	return value
}

func (in *input) text() string { return in.take(in.number()) }

func (in *input) epoch() uint64 {
	var epoch [8]byte
	copy(epoch[:], in.take(uint64(len(epoch))))
	return binary.BigEndian.Uint64(epoch[:])
}
