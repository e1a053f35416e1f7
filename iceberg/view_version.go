package iceberg

import (
	"maps"
	"slices"
	"strings"
)

// ViewVersion is one definition of a view. It is immutable.
type ViewVersion struct {
	id, schemaID     int
	timestampMS      int64
	summary          map[string]string
	queries          []viewQuery
	defaultCatalog   *string
	defaultNamespace []string
	unknown          string
}

type viewQuery struct{ sql, dialect, unknown string }

// UnmarshalJSON reads a version, whose representations must all be SQL.
func (v *ViewVersion) UnmarshalJSON(data []byte) error {
	return readRequestPart(v, data, "view version", parseViewVersion)
}

// MarshalJSON writes the version as it stands in a metadata file.
func (v *ViewVersion) MarshalJSON() ([]byte, error) { return encodedJSON(v.write), nil }

func parseViewVersion(o *jsonObject) *ViewVersion {
	v := &ViewVersion{
		id:               o.integer("version-id"),
		schemaID:         o.integer("schema-id"),
		timestampMS:      o.long("timestamp-ms"),
		summary:          o.textMap("summary"),
		queries:          readObjects(o, "representations", parseViewQuery),
		defaultCatalog:   memberOrNil(o, "default-catalog", (*jsonObject).text),
		defaultNamespace: readArray(o, "default-namespace", o.asText),
		unknown:          o.unread(),
	}
	if slices.ContainsFunc(v.defaultNamespace, func(level string) bool { return strings.Contains(level, "\x00") }) {
		o.failf("default-namespace must not contain the null character")
	}
	return v
}

func parseViewQuery(o *jsonObject) viewQuery {
	if kind := o.text("type"); strings.ToLower(kind) != "sql" {
		o.failf("unsupported view representation: %q", kind)
	}
	return viewQuery{sql: o.text("sql"), dialect: o.text("dialect"), unknown: o.unread()}
}

// sameDefinition ignores the versions' ids and times.
func (v *ViewVersion) sameDefinition(other *ViewVersion) bool {
	return v.schemaID == other.schemaID && maps.Equal(v.summary, other.summary) &&
		slices.Equal(v.queries, other.queries) && equalOptional(v.defaultCatalog, other.defaultCatalog) &&
		slices.Equal(v.defaultNamespace, other.defaultNamespace)
}

// dialects are sorted and in lower case.
func (v *ViewVersion) dialects() []string {
	dialects := make([]string, len(v.queries))
	for i, query := range v.queries {
		dialects[i] = strings.ToLower(query.dialect)
	}
	slices.Sort(dialects)
	return dialects
}

func (v *ViewVersion) versionID() int { return v.id }

func (v *ViewVersion) write(w *jsonWriter) {
	w.open('{')
	w.key("version-id").integer(v.id)
	w.key("timestamp-ms").long(v.timestampMS)
	w.key("schema-id").integer(v.schemaID)
	w.key("summary").textMap(v.summary)
	if v.defaultCatalog != nil {
		w.key("default-catalog").text(*v.defaultCatalog)
	}
	writeArray(w, "default-namespace", v.defaultNamespace, func(level string, w *jsonWriter) { w.text(level) })
	writeArray(w, "representations", v.queries, func(query viewQuery, w *jsonWriter) {
		w.open('{')
		w.key("type").text("sql")
		w.key("sql").text(query.sql)
		w.key("dialect").text(query.dialect)
		w.splice(query.unknown)
		w.close('}')
	})
	w.splice(v.unknown)
	w.close('}')
}
