package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Java's JSON parser refuses longer tokens.
	maxNumberBytes = 1000
	maxKeyBytes    = 50_000
	maxStringBytes = 20_000_000
)

// ErrTooDeep marks input that passes the limit on nesting.
var ErrTooDeep = errors.New("nested")

// Value is one value, valid and without white space. Input becomes a Value only through Compact.
type Value []byte

// lenient accepts half a surrogate pair, as Java does. Object refuses repeated keys itself, with a better message.
var lenient = []jsontext.Options{
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true),
}

// Compact checks data and returns a compact copy of it, with its strings and numbers spelled as they were.
func Compact(data []byte, maxDepth int) (Value, error) {
	if err := CheckLimits(data, maxDepth); err != nil {
		return nil, err
	}
	if !utf8.Valid(data) {
		return nil, errors.New("not valid UTF-8")
	}
	compact, err := jsontext.AppendFormat(make([]byte, 0, len(data)), data, lenient...)
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	return slices.Clip(compact), nil
}

// CheckLimits refuses data that is nested too deeply, or has too long a token. It stops at a syntax error.
func CheckLimits(data []byte, maxDepth int) error {
	d := newDecoder(data)
	defer decoders.Put(d)
	for {
		kind := d.PeekKind()
		if kind != '"' && kind != '0' {
			if _, err := d.ReadToken(); err != nil {
				return nil
			}
			if d.StackDepth() > maxDepth {
				return fmt.Errorf("%w more than %d levels deep", ErrTooDeep, maxDepth)
			}
			continue
		}
		token, err := d.ReadValue()
		if err != nil {
			return nil
		}
		limit := maxStringBytes
		if within, tokens := d.StackIndex(d.StackDepth()); kind == '0' {
			limit = maxNumberBytes
		} else if within == '{' && tokens%2 == 1 {
			limit = maxKeyBytes
		}
		if len(token) > limit {
			return fmt.Errorf("%s is longer than %d bytes", Value(token).Excerpt(), limit)
		}
	}
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// newDecoder reads data in place, since it is given as a bytes.Buffer.
func newDecoder(data []byte) *jsontext.Decoder {
	d := decoders.Get().(*jsontext.Decoder)
	d.Reset(bytes.NewBuffer(data), lenient...)
	return d
}

// Elements walks an array. In an object, it yields keys and values alternately.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		d := newDecoder(v)
		defer decoders.Put(d)
		if _, err := d.ReadToken(); err != nil {
			return
		}
		for d.PeekKind() != ']' && d.PeekKind() != '}' {
			element, err := d.ReadValue()
			end := int(d.InputOffset())
			if err != nil || !yield(v[end-len(element):end:end]) {
				return
			}
		}
	}
}

// Members walks an object. The keys come with their quotes.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		var key Value
		for element := range v.Elements() {
			if key == nil {
				key = element
				continue
			}
			if !yield(key, element) {
				return
			}
			key = nil
		}
	}
}

// Unquoted returns the content of a string, without a copy where it has no escapes.
func (v Value) Unquoted() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	// The only error in a Value is half a surrogate pair, which becomes U+FFFD.
	text, _ := jsontext.AppendUnquote(nil, v)
	return text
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
