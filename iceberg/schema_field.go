package iceberg

import (
	"fmt"
	"strings"
)

// schemaField is a field of a struct, the element of a list, or the key or
// value of a map. Its schema fills in the parent and the full name.
type schemaField struct {
	Column
	ownName  string
	spelling string // the type as it is written back, unless it is nested
	children []*schemaField

	doc                          *string
	initialDefault, writeDefault string // JSON; empty for none

	unknown, unknownInType string
}

func parseStructField(o *jsonObject) *schemaField {
	f := &schemaField{ownName: o.text("name"), doc: memberOrNil(o, "doc", (*jsonObject).text)}
	f.ID, f.Required = o.integer("id"), o.flag("required")
	f.parseType(o, "type")
	f.initialDefault, f.writeDefault = f.parseDefault(o, "initial-default"), f.parseDefault(o, "write-default")
	f.unknown = o.unread()
	return f
}

// parseCollectionField reads the element of a list, or the key or value of a map.
func parseCollectionField(o *jsonObject, name string) *schemaField {
	f := &schemaField{ownName: name}
	f.ID, f.Required = o.integer(name+"-id"), name == "key" || o.flag(name+"-required")
	f.parseType(o, name)
	return f
}

func (f *schemaField) parseType(owner *jsonObject, member string) {
	value := owner.required(member)
	if value.isString() {
		var err error
		written := owner.asText(member, value)
		if f.Type, err = normalTypeName(written); err != nil {
			owner.failf("field %s: %w", f.ownName, err)
		}
		f.spelling = f.Type
		// Clients differ in which spellings of a spatial type's parameters they read.
		if strings.HasPrefix(f.Type, "geo") {
			f.spelling = written
		}
		return
	}
	o := owner.asObject("the type of "+f.ownName, value)
	switch f.Type = o.oneOf("type", "struct", "list", "map"); f.Type {
	case "struct":
		f.children = readObjects(o, "fields", parseStructField)
	case "list":
		f.children = []*schemaField{parseCollectionField(o, "element")}
	case "map":
		f.children = []*schemaField{parseCollectionField(o, "key"), parseCollectionField(o, "value")}
	}
	f.unknownInType = o.unread()
}

func (f *schemaField) parseDefault(o *jsonObject, member string) string {
	value := o.optional(member)
	if value == nil || o.err != nil {
		return ""
	}
	normal, ok := normalDefault(f.Type, value)
	if !ok {
		o.check(fmt.Errorf("%s of %s cannot be %s in a field of type %s", member, f.ownName, value.excerpt(), f.Type))
	}
	return normal
}

func (f *schemaField) isPrimitive() bool { return f.spelling != "" && f.Type != "variant" }

// equal leaves out the children, which a schema compares in their turn.
func (f *schemaField) equal(other *schemaField) bool {
	return f.Column == other.Column && equalOptional(f.doc, other.doc) &&
		f.initialDefault == other.initialDefault && f.writeDefault == other.writeDefault
}

func equalOptional[T comparable](a, b *T) bool {
	return a == b || a != nil && b != nil && *a == *b
}

func (f *schemaField) write(w *jsonWriter) {
	w.open('{')
	w.key("id").integer(f.ID)
	w.key("name").text(f.ownName)
	w.key("required").flag(f.Required)
	f.writeType(w.key("type"))
	if f.doc != nil {
		w.key("doc").text(*f.doc)
	}
	if f.initialDefault != "" {
		w.key("initial-default").raw(rawJSON(f.initialDefault))
	}
	if f.writeDefault != "" {
		w.key("write-default").raw(rawJSON(f.writeDefault))
	}
	w.splice(f.unknown)
	w.close('}')
}

func (f *schemaField) writeType(w *jsonWriter) {
	if f.spelling != "" {
		w.text(f.spelling)
		return
	}
	w.open('{')
	w.key("type").text(f.Type)
	if f.Type == "struct" {
		writeArray(w, "fields", f.children, (*schemaField).write)
	} else {
		for _, child := range f.children {
			w.key(child.ownName + "-id").integer(child.ID)
			child.writeType(w.key(child.ownName))
			if child.ownName != "key" {
				w.key(child.ownName + "-required").flag(child.Required)
			}
		}
	}
	w.splice(f.unknownInType)
	w.close('}')
}
