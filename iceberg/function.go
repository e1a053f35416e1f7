package iceberg

import "slices"

// Function is a function's metadata document. The catalog only stores and
// serves it. It is immutable, and safe to share between goroutines.
type Function struct {
	UUID     string
	Location string // may be empty

	encoded []byte
}

// ParseFunction reads a function's metadata file, plain or gzipped. Anything
// but the REST protocol's FunctionMetadata is a fault.BadRequest.
func ParseFunction(data []byte) (*Function, error) {
	return readMetadataFile(data, "function metadata", parseFunction)
}

// JSON returns the compact document. The caller must not change it.
func (f *Function) JSON() []byte { return f.encoded }

func parseFunction(o *jsonObject) *Function {
	if version := o.integer("format-version"); version != 1 {
		o.failf("unsupported format version: v%d (supported: v1)", version)
	}
	f := &Function{UUID: o.text("function-uuid"), Location: memberOr(o, "location", (*jsonObject).text, "")}
	o.check(checkUUID(f.UUID))
	memberOr(o, "properties", (*jsonObject).textMembers, nil)
	memberOr(o, "secure", (*jsonObject).flag, false)
	memberOr(o, "doc", (*jsonObject).text, "")

	definitions := readObjects(o, "definitions", checkFunctionDefinition)
	if id, found := firstRepeat(definitions, func(id string) string { return id }); found {
		o.failf("two definitions have the id %q", id)
	}
	checkEach(o, "definition-log", func(entry *jsonObject) {
		entry.long("timestamp-ms")
		checkEach(entry, "definition-versions", func(ref *jsonObject) {
			ref.text("definition-id")
			ref.integer("version-id")
		})
	})
	if o.err == nil {
		f.encoded = slices.Clip(encodedJSON(o.raw.writeWithoutNulls))
	}
	return f
}

// checkFunctionDefinition returns the definition's id.
func checkFunctionDefinition(o *jsonObject) string {
	id := o.text("definition-id")
	o.oneOf("function-type", "udf", "udtf")
	memberOr(o, "specific-name", (*jsonObject).text, "")
	memberOr(o, "return-nullable", (*jsonObject).flag, true)
	memberOr(o, "doc", (*jsonObject).text, "")
	checkFunctionType(o, "return-type")
	checkEach(o, "parameters", func(parameter *jsonObject) {
		checkFunctionField(parameter)
		memberOr(parameter, "doc", (*jsonObject).text, "")
	})
	versions := readObjects(o, "versions", checkFunctionVersion)
	if version, found := firstRepeat(versions, func(id int) int { return id }); found {
		o.failf("two versions of definition %q have the id %d", id, version)
	}
	if current := o.integer("current-version-id"); !slices.Contains(versions, current) {
		o.failf("cannot find the current version of definition %q, with id %d", id, current)
	}
	return id
}

// checkFunctionVersion returns the version's id.
func checkFunctionVersion(o *jsonObject) int {
	o.long("timestamp-ms")
	memberOr(o, "deterministic", (*jsonObject).flag, false)
	if o.has("on-null-input") {
		o.oneOf("on-null-input", "return-null", "call")
	}
	checkEach(o, "representations", func(representation *jsonObject) {
		representation.oneOf("type", "sql")
		representation.text("dialect")
		representation.text("sql")
	})
	return o.integer("version-id")
}

func checkFunctionField(o *jsonObject) {
	o.text("name")
	checkFunctionType(o, "type")
}

func checkFunctionType(owner *jsonObject, member string) {
	if owner.required(member).isString() {
		return
	}
	switch o := owner.object(member); o.oneOf("type", "list", "map", "struct") {
	case "list":
		checkFunctionType(o, "element")
	case "map":
		checkFunctionType(o, "key")
		checkFunctionType(o, "value")
	case "struct":
		checkEach(o, "fields", checkFunctionField)
	}
}

func checkEach(o *jsonObject, member string, check func(*jsonObject)) {
	readObjects(o, member, func(element *jsonObject) struct{} {
		check(element)
		return struct{}{}
	})
}

// writeWithoutNulls drops null members at every depth: the protocol allows none.
func (v rawJSON) writeWithoutNulls(w *jsonWriter) {
	switch {
	case v.isObject():
		w.open('{')
		for key, value := range v.members() {
			if !value.isNull() {
				w.member(jsonMember{key: key})
				value.writeWithoutNulls(w)
			}
		}
		w.close('}')
	case v.isArray():
		w.open('[')
		for element := range v.elements() {
			element.writeWithoutNulls(w)
		}
		w.close(']')
	default:
		w.raw(v)
	}
}
