package rawjson

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

// reader reads typed values strictly. It keeps the first error and gives
// zero values for what it cannot read, so a parser checks once, at its end.
type reader struct{ Err error }

// Object is an object that remembers which of its members were read, so
// that the others can be written back. A null member counts as absent.
type Object struct {
	*reader
	What    string // names the object in errors
	Raw     Value
	members []member
}

type member struct {
	name       []byte
	key, value Value
	read       bool
}

// Read checks data, which must be an object, and parses it. What names the object in errors.
func Read[T any](data []byte, maxDepth int, what string, parse func(*Object) *T) (*T, error) {
	raw, err := Compact(data, maxDepth)
	if err != nil {
		return nil, err
	}
	var reader reader
	value := parse(reader.AsObject(what, raw))
	return value, reader.Err
}

func (r *reader) Failf(format string, args ...any) {
	if r.Err == nil {
		r.Err = fmt.Errorf(format, args...)
	}
}

func (r *reader) Check(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

func (r *reader) Mistyped(name, want string, value Value) {
	if r.Err == nil {
		r.Failf("%s must be %s, not %s", name, want, value.Excerpt())
	}
}

func (r *reader) AsObject(what string, value Value) *Object {
	o := &Object{reader: r, What: what}
	if !value.IsObject() {
		r.Mistyped(what, "an object", value)
		return o
	}
	o.Raw, o.members = value, make([]member, 0, 8)
	for key, item := range value.Members() {
		o.members = append(o.members, member{name: key.Unquoted(), key: key, value: item})
	}
	// Parsers disagree on which of two equal keys counts.
	if name, found := repeatedMember(o.members); found {
		r.Failf("%s has the key %q twice", what, name)
	}
	return o
}

func repeatedMember(members []member) (string, bool) {
	const fasterThanAMap = 32
	if len(members) > fasterThanAMap {
		return FirstRepeat(members, func(m member) string { return string(m.name) })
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

// FirstRepeat finds a key that two of the items have.
func FirstRepeat[T any, K comparable](items []T, key func(T) K) (repeated K, found bool) {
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

func (r *reader) AsText(name string, value Value) string {
	if !value.IsString() {
		r.Mistyped(name, "a string", value)
		return ""
	}
	return string(value.Unquoted())
}

func (r *reader) AsLong(name string, value Value) int64 {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		r.Mistyped(name, "a 64-bit integer", value)
	}
	return n
}

func (r *reader) AsInt(name string, value Value) int {
	n, err := strconv.ParseInt(string(value), 10, 32)
	if err != nil {
		r.Mistyped(name, "a 32-bit integer", value)
	}
	return int(n)
}

// Optional returns a member, or nil.
func (o *Object) Optional(name string) Value {
	for i := range o.members {
		if m := &o.members[i]; string(m.name) == name && !m.value.IsNull() {
			m.read = true
			return m.value
		}
	}
	return nil
}

func (o *Object) Required(name string) Value {
	value := o.Optional(name)
	if value == nil && o.Err == nil {
		o.Failf("%s is missing from %s", name, o.What)
	}
	return value
}

func (o *Object) Has(name string) bool      { return o.Optional(name) != nil }
func (o *Object) Text(name string) string   { return o.AsText(name, o.Required(name)) }
func (o *Object) Long(name string) int64    { return o.AsLong(name, o.Required(name)) }
func (o *Object) Integer(name string) int   { return o.AsInt(name, o.Required(name)) }
func (o *Object) Child(name string) *Object { return o.AsObject(name, o.Required(name)) }

func (o *Object) Flag(name string) bool {
	value := o.Required(name)
	if string(value) != "true" && string(value) != "false" {
		o.Mistyped(name, "true or false", value)
	}
	return string(value) == "true"
}

// NonNegative reads a time, a size or a counter.
func (o *Object) NonNegative(name string) int64 {
	n := o.Long(name)
	if n < 0 {
		o.Failf("%s must not be negative: %d", name, n)
	}
	return n
}

func (o *Object) OneOf(name string, allowed ...string) string {
	text := o.Text(name)
	if !slices.Contains(allowed, text) {
		o.Failf("%s of %s must be one of %q, not %q", name, o.What, allowed, text)
	}
	return text
}

// TextMap reads an object whose members are all strings.
func (o *Object) TextMap(name string) map[string]string {
	members := o.TextMembers(name).members
	texts := make(map[string]string, len(members))
	for _, m := range members {
		texts[string(m.name)] = string(m.value.Unquoted())
	}
	return texts
}

// TextMembers checks what TextMap would read, and decodes none of it.
func (o *Object) TextMembers(name string) *Object {
	texts := o.Child(name)
	for _, m := range texts.members {
		if !m.value.IsString() {
			o.Mistyped(fmt.Sprintf("%q in %s", m.name, name), "a string", m.value)
			texts.members = nil
		}
	}
	return texts
}

// MemberOr reads an optional member.
func MemberOr[T any](o *Object, name string, read func(*Object, string) T, absent T) T {
	if !o.Has(name) {
		return absent
	}
	return read(o, name)
}

// MemberOrNil reads an optional member whose zero value has a meaning.
func MemberOrNil[T any](o *Object, name string, read func(*Object, string) T) *T {
	if !o.Has(name) {
		return nil
	}
	return new(read(o, name))
}

// Array reads a required array.
func Array[T any](o *Object, name string, read func(name string, value Value) T) []T {
	array := o.Required(name)
	if !array.IsArray() {
		o.Mistyped(name, "an array", array)
		return nil
	}
	var items []T
	what := "an element of " + name
	for element := range array.Elements() {
		if o.Err != nil {
			break
		}
		items = append(items, read(what, element))
	}
	return items
}

// Objects reads a required array of objects.
func Objects[T any](o *Object, name string, parse func(*Object) T) []T {
	return Array(o, name, func(what string, value Value) T { return parse(o.AsObject(what, value)) })
}

func OptionalObjects[T any](o *Object, name string, parse func(*Object) T) []T {
	if !o.Has(name) {
		return nil
	}
	return Objects(o, name, parse)
}

// Ignore counts members as read, so that Unread leaves them out.
func (o *Object) Ignore(names ...string) {
	for _, name := range names {
		o.Optional(name)
	}
}

// Unread returns the members that no parser asked for, ready for Writer.Splice.
func (o *Object) Unread() string {
	var w Writer
	for _, m := range o.members {
		if !m.read && !m.value.IsNull() {
			w.member(m)
		}
	}
	return string(w.Buf)
}

// WithoutNulls returns the object less its null members, many of which Java refuses.
func (o *Object) WithoutNulls() Value {
	if !slices.ContainsFunc(o.members, func(m member) bool { return m.value.IsNull() }) {
		return o.Raw
	}
	var w Writer
	w.Open('{')
	for _, m := range o.members {
		if !m.value.IsNull() {
			w.member(m)
		}
	}
	w.Close('}')
	return w.Buf
}
