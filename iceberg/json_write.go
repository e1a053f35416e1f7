package iceberg

import (
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"
)

// jsonWriter appends compact JSON and places the commas. Unlike encoding/json
// it copies raw values without reading them again.
type jsonWriter struct{ buf []byte }

// encodedJSON returns what write writes.
func encodedJSON(write func(*jsonWriter)) rawJSON {
	var w jsonWriter
	write(&w)
	return w.buf
}

func (w *jsonWriter) separate() {
	if n := len(w.buf); n > 0 && w.buf[n-1] != '{' && w.buf[n-1] != '[' && w.buf[n-1] != ':' {
		w.buf = append(w.buf, ',')
	}
}

func (w *jsonWriter) open(bracket byte) {
	w.separate()
	w.buf = append(w.buf, bracket)
}

func (w *jsonWriter) close(bracket byte) { w.buf = append(w.buf, bracket) }

// key begins a member whose name needs no escapes.
func (w *jsonWriter) key(name string) *jsonWriter {
	w.open('"')
	w.buf = append(append(w.buf, name...), '"', ':')
	return w
}

// anyKey begins a member whose name a user chose.
func (w *jsonWriter) anyKey(name string) *jsonWriter {
	w.text(name)
	w.buf = append(w.buf, ':')
	return w
}

func (w *jsonWriter) raw(value rawJSON) {
	w.separate()
	w.buf = append(w.buf, value...)
}

func (w *jsonWriter) member(m jsonMember) {
	w.raw(m.key)
	w.buf = append(append(w.buf, ':'), m.value...)
}

// splice adds members that are already encoded, if there are any.
func (w *jsonWriter) splice(members string) {
	if members != "" {
		w.separate()
		w.buf = append(w.buf, members...)
	}
}

func (w *jsonWriter) long(n int64) {
	w.separate()
	w.buf = strconv.AppendInt(w.buf, n, 10)
}

func (w *jsonWriter) integer(n int) { w.long(int64(n)) }

func (w *jsonWriter) flag(b bool) {
	w.separate()
	w.buf = strconv.AppendBool(w.buf, b)
}

func (w *jsonWriter) text(s string) {
	const hexDigits = "0123456789abcdef"
	w.open('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			w.buf = append(w.buf, '\\', byte(r))
		case r < ' ':
			w.buf = append(w.buf, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&0xf])
		default:
			w.buf = utf8.AppendRune(w.buf, r)
		}
	}
	w.close('"')
}

func (w *jsonWriter) textMap(texts map[string]string) {
	w.open('{')
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		w.anyKey(name).text(texts[name])
	}
	w.close('}')
}

func writeArray[T any](w *jsonWriter, name string, items []T, write func(T, *jsonWriter)) {
	w.key(name).open('[')
	for _, item := range items {
		write(item, w)
	}
	w.close(']')
}
