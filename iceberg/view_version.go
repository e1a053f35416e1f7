package iceberg

import (
	"maps"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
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
func (v *ViewVersion) MarshalJSON() ([]byte, error) { return rawjson.Encode(v.write), nil }

func parseViewVersion(o *rawjson.Object) *ViewVersion {
	v := &ViewVersion{
		id:               o.Integer("version-id"),
		schemaID:         o.Integer("schema-id"),
		timestampMS:      o.Long("timestamp-ms"),
		summary:          o.TextMap("summary"),
		queries:          rawjson.Objects(o, "representations", parseViewQuery),
		defaultCatalog:   rawjson.MemberOrNil(o, "default-catalog", (*rawjson.Object).Text),
		defaultNamespace: rawjson.Array(o, "default-namespace", o.AsText),
		unknown:          o.Unread(),
	}
	if slices.ContainsFunc(v.defaultNamespace, func(level string) bool { return strings.Contains(level, "\x00") }) {
		o.Failf("default-namespace must not contain the null character")
	}
	return v
}

func parseViewQuery(o *rawjson.Object) viewQuery {
	if kind := o.Text("type"); strings.ToLower(kind) != "sql" {
		o.Failf("unsupported view representation: %q", kind)
	}
	return viewQuery{sql: o.Text("sql"), dialect: o.Text("dialect"), unknown: o.Unread()}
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

func (v *ViewVersion) write(w *rawjson.Writer) {
	w.Open('{')
	w.Key("version-id").Integer(v.id)
	w.Key("timestamp-ms").Long(v.timestampMS)
	w.Key("schema-id").Integer(v.schemaID)
	w.Key("summary").TextMap(v.summary)
	if v.defaultCatalog != nil {
		w.Key("default-catalog").Text(*v.defaultCatalog)
	}
	rawjson.WriteArray(w, "default-namespace", v.defaultNamespace, func(level string, w *rawjson.Writer) { w.Text(level) })
	rawjson.WriteArray(w, "representations", v.queries, func(query viewQuery, w *rawjson.Writer) {
		w.Open('{')
		w.Key("type").Text("sql")
		w.Key("sql").Text(query.sql)
		w.Key("dialect").Text(query.dialect)
		w.Splice(query.unknown)
		w.Close('}')
	})
	w.Splice(v.unknown)
	w.Close('}')
}
