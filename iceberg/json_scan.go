package iceberg

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"
)

const (
	// maxMetadataBytes bounds what a gzipped document may expand to.
	maxMetadataBytes = 256 << 20

	// A part of a request sits a few levels deeper once it is in a document,
	// and must still be readable there.
	maxRequestDepth  = 300
	maxDocumentDepth = maxRequestDepth + 10

	// Java's JSON parser refuses longer tokens.
	maxJSONNumberBytes = 1000
	maxJSONKeyBytes    = 50_000
	maxJSONStringBytes = 20_000_000
)

// rawJSON is one value, valid and without white space. The functions that
// walk it rely on both, so input becomes rawJSON only through compactJSON.
type rawJSON []byte

// compactJSON checks data and returns a compact copy of it.
func compactJSON(data []byte, maxDepth int) (rawJSON, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("not valid UTF-8")
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	value := rawJSON(compact.Bytes())
	return value[:len(value):len(value)], value.checkLimits(maxDepth)
}

// inflateMetadata returns data as it is, or its content if it is gzipped.
func inflateMetadata(data []byte, limit int) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	}
	if err != nil {
		return nil, fmt.Errorf("not valid gzip: %w", err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("expands to more than %d bytes", limit)
	}
	return data, nil
}

func (v rawJSON) checkLimits(maxDepth int) error {
	depth := 0
	for i := 0; i < len(v); {
		end, limit := i+1, 1
		switch v[i] {
		case '{', '[':
			if depth++; depth > maxDepth {
				return fmt.Errorf("nested more than %d levels deep", maxDepth)
			}
		case '}', ']':
			depth--
		case ',', ':':
		case '"':
			end, limit = v.stringEnd(i), maxJSONStringBytes
			if end < len(v) && v[end] == ':' {
				limit = maxJSONKeyBytes
			}
		default:
			end, limit = v.valueEnd(i), maxJSONNumberBytes
		}
		if end-i > limit {
			return fmt.Errorf("%s is longer than %d bytes", v[i:end].excerpt(), limit)
		}
		i = end
	}
	return nil
}

// stringEnd returns the offset after the string that opens at start.
func (v rawJSON) stringEnd(start int) int {
	for end := start + 1; ; end++ {
		end += bytes.IndexByte(v[end:], '"')
		escapes := 0
		for v[end-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return end + 1
		}
	}
}

// valueEnd returns the offset after the value that begins at start.
func (v rawJSON) valueEnd(start int) int {
	depth := 0
	for i := start; i < len(v); i++ {
		switch v[i] {
		case '"':
			i = v.stringEnd(i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
	return len(v)
}

// elements walks an array.
func (v rawJSON) elements() iter.Seq[rawJSON] {
	return func(yield func(rawJSON) bool) {
		for i := 1; i < len(v)-1; {
			end := v.valueEnd(i)
			if !yield(v[i:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// members walks an object. The keys come with their quotes.
func (v rawJSON) members() iter.Seq2[rawJSON, rawJSON] {
	return func(yield func(key, value rawJSON) bool) {
		for i := 1; i < len(v)-1; {
			colon := v.stringEnd(i)
			end := v.valueEnd(colon + 1)
			if !yield(v[i:colon], v[colon+1:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// unquoted returns the content of a string, without a copy where it has no escapes.
func (v rawJSON) unquoted() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	var text string
	_ = json.Unmarshal(v, &text) // a valid string always decodes
	return []byte(text)
}

func (v rawJSON) isObject() bool { return len(v) > 0 && v[0] == '{' }
func (v rawJSON) isArray() bool  { return len(v) > 0 && v[0] == '[' }
func (v rawJSON) isString() bool { return len(v) > 0 && v[0] == '"' }
func (v rawJSON) isNull() bool   { return len(v) > 0 && v[0] == 'n' }

// excerpt is the start of the value, short enough for an error message.
func (v rawJSON) excerpt() string {
	const most = 60
	if len(v) <= most {
		return string(v)
	}
	return string(bytes.ToValidUTF8(v[:most], nil)) + "..."
}
