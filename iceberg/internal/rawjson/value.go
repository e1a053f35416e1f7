package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"unicode/utf8"
)

const (
	// Java's JSON parser refuses longer tokens.
	maxNumberBytes = 1000
	maxKeyBytes    = 50_000
	maxStringBytes = 20_000_000
)

// ErrTooDeep marks input that passes the limit on nesting.
var ErrTooDeep = errors.New("nested")

// Value is one value, valid and without white space. The functions that
// walk it rely on both, so input becomes Value only through Compact.
type Value []byte

// Compact checks data and returns a compact copy of it.
func Compact(data []byte, maxDepth int) (Value, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("not valid UTF-8")
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	value := Value(compact.Bytes())
	return value[:len(value):len(value)], value.checkLimits(maxDepth)
}

func (v Value) checkLimits(maxDepth int) error {
	depth := 0
	for i := 0; i < len(v); {
		end, limit := i+1, 1
		switch v[i] {
		case '{', '[':
			depth++
			if depth > maxDepth {
				return fmt.Errorf("%w more than %d levels deep", ErrTooDeep, maxDepth)
			}
		case '}', ']':
			depth--
		case ',', ':':
		case '"':
			end, limit = v.stringEnd(i), maxStringBytes
			if end < len(v) && v[end] == ':' {
				limit = maxKeyBytes
			}
		default:
			end, limit = v.valueEnd(i), maxNumberBytes
		}
		if end-i > limit {
			return fmt.Errorf("%s is longer than %d bytes", v[i:end].Excerpt(), limit)
		}
		i = end
	}
	return nil
}

// stringEnd returns the offset after the string that opens at start.
func (v Value) stringEnd(start int) int {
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
func (v Value) valueEnd(start int) int {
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

// Elements walks an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := 1; i < len(v)-1; {
			end := v.valueEnd(i)
			if !yield(v[i:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// Members walks an object. The keys come with their quotes.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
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

// Unquoted returns the content of a string, without a copy where it has no escapes.
func (v Value) Unquoted() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	var text string
	_ = json.Unmarshal(v, &text) // a valid string always decodes
	return []byte(text)
}

func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }
func (v Value) IsArray() bool  { return len(v) > 0 && v[0] == '[' }
func (v Value) IsString() bool { return len(v) > 0 && v[0] == '"' }
func (v Value) IsNull() bool   { return len(v) > 0 && v[0] == 'n' }

// Excerpt is the start of the value, short enough for an error message.
func (v Value) Excerpt() string {
	const most = 60
	if len(v) <= most {
		return string(v)
	}
	return string(bytes.ToValidUTF8(v[:most], nil)) + "..."
}
