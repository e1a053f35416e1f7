package iceberg

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/icefork/icefork/spec/fault"
)

// jsonReader reads typed values strictly. It keeps the first error and gives
// zero values for what it cannot read, so a parser checks once, at its end.
type jsonReader struct{ err error }

// jsonObject is an object that remembers which of its members were read, so
// that the others can be written back. A null member counts as absent.
type jsonObject struct {
	*jsonReader
	what    string // names the object in errors
	raw     rawJSON
	members []jsonMember
}

type jsonMember struct {
	name       []byte
	key, value rawJSON
	read       bool
}

// readRequestPart parses one object of a request into target.
func readRequestPart[T any](target *T, data []byte, what string, parse func(*jsonObject) *T) error {
	value, err := readJSONObject(data, maxRequestDepth, what, parse)
	if err != nil {
		return fault.BadRequest.Errorf("Invalid %s: %w", what, err)
	}
	*target = *value
	return nil
}

// readMetadataFile parses the content of a metadata file, plain or gzipped.
func readMetadataFile[T any](data []byte, what string, parse func(*jsonObject) *T) (value *T, err error) {
	if data, err = inflateMetadata(data, maxMetadataBytes); err == nil {
		value, err = readJSONObject(data, maxDocumentDepth, what, parse)
	}
	if err != nil {
		return nil, fault.BadRequest.Errorf("Invalid %s: %w", what, err)
	}
	return value, nil
}

func readJSONObject[T any](data []byte, maxDepth int, what string, parse func(*jsonObject) *T) (*T, error) {
	raw, err := compactJSON(data, maxDepth)
	if err != nil {
		return nil, err
	}
	var reader jsonReader
	value := parse(reader.asObject(what, raw))
	return value, reader.err
}

func (r *jsonReader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *jsonReader) check(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *jsonReader) mistyped(name, want string, value rawJSON) {
	if r.err == nil {
		r.failf("%s must be %s, not %s", name, want, value.excerpt())
	}
}

func (r *jsonReader) asObject(what string, value rawJSON) *jsonObject {
	o := &jsonObject{jsonReader: r, what: what}
	if !value.isObject() {
		r.mistyped(what, "an object", value)
		return o
	}
	o.raw, o.members = value, make([]jsonMember, 0, 8)
	for key, member := range value.members() {
		o.members = append(o.members, jsonMember{name: key.unquoted(), key: key, value: member})
	}
	// Parsers disagree on which of two equal keys counts.
	if name, found := repeatedMember(o.members); found {
		r.failf("%s has the key %q twice", what, name)
	}
	return o
}

func repeatedMember(members []jsonMember) (string, bool) {
	const fasterThanAMap = 32
	if len(members) > fasterThanAMap {
		return firstRepeat(members, func(m jsonMember) string { return string(m.name) })
	}
	for i := range members {
		for j := range i {
			if bytes.Equal(members[i].name, members[j].name) {
				return string(members[i].name), true
			}
		}
	}
	return "", false
}

// firstRepeat finds a key that two of the items have.
func firstRepeat[T any, K comparable](items []T, key func(T) K) (repeated K, found bool) {
	seen := make(map[K]bool, len(items))
	for _, item := range items {
		k := key(item)
		if seen[k] {
			return k, true
		}
		seen[k] = true
	}
	return repeated, false
}

func (r *jsonReader) asText(name string, value rawJSON) string {
	if !value.isString() {
		r.mistyped(name, "a string", value)
		return ""
	}
	return string(value.unquoted())
}

func (r *jsonReader) asLong(name string, value rawJSON) int64 {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		r.mistyped(name, "a 64-bit integer", value)
	}
	return n
}

func (r *jsonReader) asInt(name string, value rawJSON) int {
	n, err := strconv.ParseInt(string(value), 10, 32)
	if err != nil {
		r.mistyped(name, "a 32-bit integer", value)
	}
	return int(n)
}

// optional returns a member, or nil.
func (o *jsonObject) optional(name string) rawJSON {
	for i := range o.members {
		if m := &o.members[i]; string(m.name) == name && !m.value.isNull() {
			m.read = true
			return m.value
		}
	}
	return nil
}

func (o *jsonObject) required(name string) rawJSON {
	value := o.optional(name)
	if value == nil && o.err == nil {
		o.failf("%s is missing from %s", name, o.what)
	}
	return value
}

func (o *jsonObject) has(name string) bool           { return o.optional(name) != nil }
func (o *jsonObject) text(name string) string        { return o.asText(name, o.required(name)) }
func (o *jsonObject) long(name string) int64         { return o.asLong(name, o.required(name)) }
func (o *jsonObject) integer(name string) int        { return o.asInt(name, o.required(name)) }
func (o *jsonObject) object(name string) *jsonObject { return o.asObject(name, o.required(name)) }

func (o *jsonObject) flag(name string) bool {
	value := o.required(name)
	if string(value) != "true" && string(value) != "false" {
		o.mistyped(name, "true or false", value)
	}
	return string(value) == "true"
}

// nonNegative reads a time, a size or a counter.
func (o *jsonObject) nonNegative(name string) int64 {
	n := o.long(name)
	if n < 0 {
		o.failf("%s must not be negative: %d", name, n)
	}
	return n
}

func (o *jsonObject) oneOf(name string, allowed ...string) string {
	text := o.text(name)
	if !slices.Contains(allowed, text) {
		o.failf("%s of %s must be one of %q, not %q", name, o.what, allowed, text)
	}
	return text
}

// textMap reads an object whose members are all strings.
func (o *jsonObject) textMap(name string) map[string]string {
	members := o.textMembers(name).members
	texts := make(map[string]string, len(members))
	for _, m := range members {
		texts[string(m.name)] = string(m.value.unquoted())
	}
	return texts
}

// textMembers checks what textMap would read, and decodes none of it.
func (o *jsonObject) textMembers(name string) *jsonObject {
	texts := o.object(name)
	for _, m := range texts.members {
		if !m.value.isString() {
			o.mistyped(fmt.Sprintf("%q in %s", m.name, name), "a string", m.value)
			texts.members = nil
		}
	}
	return texts
}

// memberOr reads an optional member.
func memberOr[T any](o *jsonObject, name string, read func(*jsonObject, string) T, absent T) T {
	if !o.has(name) {
		return absent
	}
	return read(o, name)
}

// memberOrNil reads an optional member whose zero value has a meaning.
func memberOrNil[T any](o *jsonObject, name string, read func(*jsonObject, string) T) *T {
	if !o.has(name) {
		return nil
	}
	return new(read(o, name))
}

// readArray reads a required array.
func readArray[T any](o *jsonObject, name string, read func(name string, value rawJSON) T) []T {
	array := o.required(name)
	if !array.isArray() {
		o.mistyped(name, "an array", array)
		return nil
	}
	var items []T
	what := "an element of " + name
	for element := range array.elements() {
		if o.err != nil {
			break
		}
		items = append(items, read(what, element))
	}
	return items
}

// readObjects reads a required array of objects.
func readObjects[T any](o *jsonObject, name string, parse func(*jsonObject) T) []T {
	return readArray(o, name, func(what string, value rawJSON) T { return parse(o.asObject(what, value)) })
}

func readOptionalObjects[T any](o *jsonObject, name string, parse func(*jsonObject) T) []T {
	if !o.has(name) {
		return nil
	}
	return readObjects(o, name, parse)
}

// ignore counts members as read, so that unread leaves them out.
func (o *jsonObject) ignore(names ...string) {
	for _, name := range names {
		o.optional(name)
	}
}

// unread returns the members that no parser asked for, ready for jsonWriter.splice.
func (o *jsonObject) unread() string {
	var w jsonWriter
	for _, m := range o.members {
		if !m.read && !m.value.isNull() {
			w.member(m)
		}
	}
	return string(w.buf)
}

// withoutNulls returns the object less its null members, many of which Java refuses.
func (o *jsonObject) withoutNulls() rawJSON {
	if !slices.ContainsFunc(o.members, func(m jsonMember) bool { return m.value.isNull() }) {
		return o.raw
	}
	var w jsonWriter
	w.open('{')
	for _, m := range o.members {
		if !m.value.isNull() {
			w.member(m)
		}
	}
	w.close('}')
	return w.buf
}
