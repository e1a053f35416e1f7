package iceberg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg/internal/sqlname"
)

// A view is tied to a ref in two ways: by namespace@ref in its text, and by the name of an engine's catalog. Trino
// stores the catalog of the author's session, and cannot read a view without one.
const (
	// catalogRefKey, in a version's summary, is the ref that its default catalog reads, unless that is main.
	catalogRefKey = "icefork.catalog-ref"
	// viewOriginalProperty is the metadata file of which a view is a retargeted copy. Any edit removes it.
	viewOriginalProperty = "icefork.copy-of"
)

// Catalog is an engine's name for a ref. An empty Ref is main, or not known.
type Catalog struct{ Name, Ref string }

// Catalog returns the current version's default catalog.
func (v *View) Catalog() Catalog { return v.version(v.currentVersionID).catalog() }

// Refs returns each ref that follows an @ in the current version's namespaces.
func (v *View) Refs() []string { return v.version(v.currentVersionID).refs() }

// PastRefs is Refs for all versions.
func (v *View) PastRefs() (refs []string) {
	for _, version := range v.versions {
		refs = append(refs, version.refs()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(refs)))
}

// ReadsLike reports whether the current versions of two views have the same queries, with the same defaults.
func (v *View) ReadsLike(other *View) bool {
	a, b := v.version(v.currentVersionID), other.version(other.currentVersionID)
	return slices.Equal(a.queries, b.queries) && slices.Equal(a.defaultNamespace, b.defaultNamespace) &&
		equalOptional(a.defaultCatalog, b.defaultCatalog)
}

// Original returns the metadata file that Retargeted copied, or else location, which is the view's own.
func (v *View) Original(location string) string {
	return cmp.Or(v.Properties[viewOriginalProperty], location)
}

// Retargeted returns a copy of the view at location, in which no version names one of the refs. If the catalog has a
// name, it takes the place of every catalog that reads another ref. It returns v itself if that changes nothing.
func (v *View) Retargeted(location string, refs []string, catalog Catalog) *View {
	copied := *v
	copied.versions = make([]*ViewVersion, len(v.versions))
	for i, version := range v.versions {
		copied.versions[i] = version.withoutRefs(refs).withCatalog(catalog)
	}
	if slices.EqualFunc(v.versions, copied.versions, (*ViewVersion).sameDefinition) {
		return v
	}
	copied.Properties = writableMap(v.Properties)
	copied.Properties[viewOriginalProperty] = v.Original(location)
	copied.seal()
	return &copied
}

func (v *ViewVersion) catalog() Catalog {
	if v.defaultCatalog == nil {
		return Catalog{}
	}
	return Catalog{*v.defaultCatalog, v.summary[catalogRefKey]}
}

// noteCatalogRef is for Trino alone. Spark stores a catalog only if it is not the one that holds the view.
func (v *ViewVersion) noteCatalogRef(ref string) {
	if ref != "" && v.defaultCatalog != nil && slices.Contains(v.dialects(), "trino") {
		v.summary = writableMap(v.summary)
		v.summary[catalogRefKey] = ref
	}
}

func (v *ViewVersion) refs() (refs []string) {
	if _, ref := cutRefOfLevels(v.defaultNamespace); ref != "" {
		refs = append(refs, ref)
	}
	for _, query := range v.queries {
		for _, q := range sqlname.Qualifiers(query.sql, query.dialect) {
			if _, ref := cutRef(q.Text); ref != "" && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

func (v *ViewVersion) withoutRefs(refs []string) *ViewVersion {
	copied := v.withQualifiers(func(q sqlname.Qualifier) string {
		if level, ref := cutRef(q.Text); slices.Contains(refs, ref) {
			return level
		}
		return q.Text
	})
	if levels, ref := cutRefOfLevels(v.defaultNamespace); slices.Contains(refs, ref) {
		copied.defaultNamespace = levels
	}
	return copied
}

func (v *ViewVersion) withCatalog(to Catalog) *ViewVersion {
	from := v.catalog()
	if to.Name == "" || from.Ref == "" || from == to {
		return v
	}
	copied := v.withQualifiers(func(q sqlname.Qualifier) string {
		if q.Before == 0 && q.After >= 2 && strings.EqualFold(q.Text, from.Name) && from.Name != to.Name {
			return to.Name
		}
		return q.Text
	})
	copied.defaultCatalog, copied.summary = &to.Name, writableMap(v.summary)
	delete(copied.summary, catalogRefKey)
	copied.noteCatalogRef(to.Ref)
	return copied
}

func (v *ViewVersion) withQualifiers(rename func(sqlname.Qualifier) string) *ViewVersion {
	copied := *v
	copied.queries = slices.Clone(v.queries)
	for i, query := range v.queries {
		copied.queries[i].sql = sqlname.Replace(query.sql, query.dialect, rename)
	}
	return &copied
}

func cutRef(name string) (level, ref string) {
	if level, ref, _ = strings.Cut(name, "@"); level == "" {
		return name, ""
	}
	return level, ref
}

// cutRefOfLevels rejoins a ref with dots, which Trino splits into levels.
func cutRefOfLevels(levels []string) (namespace []string, ref string) {
	for i := range levels {
		if strings.Contains(levels[i], "@") {
			level, ref := cutRef(strings.Join(levels[i:], "."))
			return slices.Concat(levels[:i], []string{level}), ref
		}
	}
	return levels, ""
}
