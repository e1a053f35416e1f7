package rawjson

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Writer appends compact JSON and places the commas. Unlike encoding/json
// it copies raw values without reading them again.
type Writer struct{ Buf []byte }

// Encode returns what write writes.
func Encode(write func(*Writer)) Value {
	var w Writer
	write(&w)
	return w.Buf
}

// Separate writes a comma, if one is due.
func (w *Writer) Separate() {
	if n := len(w.Buf); n > 0 && w.Buf[n-1] != '{' && w.Buf[n-1] != '[' && w.Buf[n-1] != ':' {
		w.Buf = append(w.Buf, ',')
	}
}

func (w *Writer) Open(bracket byte) {
	w.Separate()
	w.Buf = append(w.Buf, bracket)
}

func (w *Writer) Close(bracket byte) { w.Buf = append(w.Buf, bracket) }

// Key begins a member whose name needs no escapes.
func (w *Writer) Key(name string) *Writer {
	w.Open('"')
	w.Buf = append(append(w.Buf, name...), '"', ':')
	return w
}

// AnyKey begins a member whose name a user chose.
func (w *Writer) AnyKey(name string) *Writer {
	w.Text(name)
	w.Buf = append(w.Buf, ':')
	return w
}

func (w *Writer) Raw(value Value) {
	w.Separate()
	w.Buf = append(w.Buf, value...)
}

func (w *Writer) member(m member) {
	w.Raw(m.key)
	w.Buf = append(append(w.Buf, ':'), m.value...)
}

// Splice adds members that are already encoded, if there are any.
func (w *Writer) Splice(members string) {
	if members != "" {
		w.Separate()
		w.Buf = append(w.Buf, members...)
	}
}

func (w *Writer) Long(n int64) {
	w.Separate()
	w.Buf = strconv.AppendInt(w.Buf, n, 10)
}

func (w *Writer) Integer(n int) { w.Long(int64(n)) }

func (w *Writer) Flag(b bool) {
	w.Separate()
	w.Buf = strconv.AppendBool(w.Buf, b)
}

func (w *Writer) Text(s string) {
	w.Separate()
	// The only error is invalid UTF-8, which becomes U+FFFD.
	w.Buf, _ = jsontext.AppendQuote(w.Buf, s)
}

func (w *Writer) TextMap(texts map[string]string) {
	w.Open('{')
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		w.AnyKey(name).Text(texts[name])
	}
	w.Close('}')
}

func WriteArray[T any](w *Writer, name string, items []T, write func(T, *Writer)) {
	w.Key(name).Open('[')
	for _, item := range items {
		write(item, w)
	}
	w.Close(']')
}

// WriteWithoutNulls drops null members at every depth.
func (v Value) WriteWithoutNulls(w *Writer) {
	switch {
	case v.IsObject():
		w.Open('{')
		for key, value := range v.Members() {
			if !value.IsNull() {
				w.member(member{key: key})
				value.WriteWithoutNulls(w)
			}
		}
		w.Close('}')
	case v.IsArray():
		w.Open('[')
		for element := range v.Elements() {
			element.WriteWithoutNulls(w)
		}
		w.Close(']')
	default:
		w.Raw(v)
	}
}
