package iceberg

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
	"github.com/icefork/icefork/spec/fault"
)

const (
	viewHistoryProperty     = "version.history.num-entries"
	defaultViewHistory      = 10
	viewDropDialectProperty = "replace.drop-dialect.allowed"
)

// ViewDefinition is what a request to create a view says about the view.
type ViewDefinition struct {
	Location   string            `json:"location,omitempty"`
	Schema     *Schema           `json:"schema"`
	Version    *ViewVersion      `json:"view-version"`
	Properties map[string]string `json:"properties"`
	// CatalogRef is as in ViewUpdate.
	CatalogRef string `json:"-"`
}

// viewEdit is a view being changed. Until it is finished, schemas and versions are only appended.
type viewEdit struct {
	View

	base                        *View
	lastSchemaID, lastVersionID *int // what an id of -1 stands for
	catalogRef                  string
}

// NewView makes a view with one version.
func NewView(def ViewDefinition, uuid string, now time.Time) (*View, error) {
	if def.Schema == nil {
		return nil, fault.BadRequest.Errorf("Invalid view: schema is missing")
	}
	if def.Version == nil {
		return nil, fault.BadRequest.Errorf("Invalid view: view-version is missing")
	}
	e := &viewEdit{
		View: View{
			UUID: uuid, Location: trimLocation(def.Location), Properties: writableMap(def.Properties), currentVersionID: 1,
		},
		base: &View{}, catalogRef: def.CatalogRef,
	}
	e.addSchema(def.Schema)
	version := *def.Version
	version.id, version.schemaID = e.currentVersionID, lastAddedID
	if err := e.addVersion(version); err != nil {
		return nil, err
	}
	return e.finish(now)
}

// Apply returns the view after the updates, or v itself if they change nothing.
// A refusal is a fault.BadRequest.
func (v *View) Apply(updates []ViewUpdate, now time.Time) (*View, error) {
	e := &viewEdit{View: *v, base: v}
	e.Properties = writableMap(v.Properties)
	e.schemas, e.versions, e.log = slices.Clone(v.schemas), slices.Clone(v.versions), slices.Clone(v.log)
	for _, update := range updates {
		if update.apply == nil {
			return nil, fault.BadRequest.Errorf("Invalid view update: %q has no content", update.Action)
		}
		e.catalogRef = update.CatalogRef
		if err := update.apply(e); err != nil {
			return nil, err
		}
	}
	if e.Location == v.Location && maps.Equal(e.Properties, v.Properties) && e.currentVersionID == v.currentVersionID &&
		len(e.schemas) == len(v.schemas) && len(e.versions) == len(v.versions) {
		return v, nil
	}
	return e.finish(now)
}

func (e *viewEdit) addSchema(schema *Schema) {
	var id int
	e.schemas, id = internSchema(e.schemas, schema)
	e.lastSchemaID = &id
}

func (e *viewEdit) addVersion(version ViewVersion) (err error) {
	if version.schemaID, err = resolveID("schema", version.schemaID, e.lastSchemaID); err != nil {
		return err
	}
	version.noteCatalogRef(e.catalogRef)
	for _, existing := range e.versions {
		if existing.sameDefinition(&version) {
			e.lastVersionID = new(existing.id)
			return nil
		}
		version.id = max(version.id, existing.id+1)
	}
	if itemWithID(e.schemas, (*Schema).schemaID, version.schemaID) == nil {
		return fault.BadRequest.Errorf("Cannot add version with unknown schema: %d", version.schemaID)
	}
	if len(version.queries) == 0 {
		return fault.BadRequest.Errorf("Invalid view version: it has no representations")
	}
	if dialect, found := rawjson.FirstRepeat(version.dialects(), func(d string) string { return d }); found {
		return fault.IllegalArgument.Errorf("Invalid view version: Cannot add multiple queries for dialect %s", dialect)
	}
	e.versions, e.lastVersionID = append(e.versions, &version), new(version.id)
	return nil
}

func (e *viewEdit) setCurrentVersion(id int) (err error) {
	e.currentVersionID, err = resolveID("version", id, e.lastVersionID)
	if err == nil && e.version(e.currentVersionID) == nil {
		return fault.BadRequest.Errorf("Cannot set current version to unknown version: %d", id)
	}
	return err
}

func (e *viewEdit) finish(now time.Time) (*View, error) {
	if err := e.validate(); err != nil {
		return nil, fault.BadRequest.Errorf("Invalid view metadata: %w", err)
	}
	if err := e.checkDialectsKept(); err != nil {
		return nil, err
	}
	if e.currentVersionID != e.base.currentVersionID {
		entry := viewLogEntry{timestampMS: now.UnixMilli(), versionID: e.currentVersionID}
		if e.base.version(e.currentVersionID) == nil {
			entry.timestampMS = e.version(e.currentVersionID).timestampMS
		}
		e.log = append(e.log, entry)
	}
	if err := e.expireVersions(); err != nil {
		return nil, err
	}
	delete(e.Properties, viewOriginalProperty)
	view := e.View // a copy, which does not keep the base alive
	view.seal()
	return &view, nil
}

// checkDialectsKept stops one engine from replacing a view with one that another cannot read.
func (e *viewEdit) checkDialectsKept() error {
	previous := e.base.version(e.base.currentVersionID)
	if previous == nil || strings.EqualFold(e.Properties[viewDropDialectProperty], "true") {
		return nil
	}
	before, after := previous.dialects(), e.version(e.currentVersionID).dialects()
	for _, dialect := range before {
		if _, kept := slices.BinarySearch(after, dialect); !kept {
			return fault.BadRequest.Errorf("Cannot replace view due to loss of view dialects (%s=false):\n"+
				"Previous dialects: [%s]\nNew dialects: [%s]",
				viewDropDialectProperty, strings.Join(before, ", "), strings.Join(after, ", "))
		}
	}
	return nil
}

// expireVersions keeps the current version, those just added, and the newest others up to the limit.
func (e *viewEdit) expireVersions() error {
	keep := defaultViewHistory
	if text, set := e.Properties[viewHistoryProperty]; set {
		limit, err := strconv.ParseInt(text, 10, 32)
		if err != nil || limit <= 0 {
			return fault.BadRequest.Errorf("%s must be positive but was %s", viewHistoryProperty, text)
		}
		keep = int(limit)
	}
	needed := len(e.versions) - len(e.base.versions)
	if e.base.version(e.currentVersionID) != nil {
		needed++
	}
	keep = max(keep, needed)
	if len(e.versions) <= keep {
		return nil
	}
	current := e.version(e.currentVersionID)
	others := slices.DeleteFunc(e.versions, func(v *ViewVersion) bool { return v == current })
	slices.SortFunc(others, func(a, b *ViewVersion) int { return cmp.Compare(b.id, a.id) })
	e.versions = append([]*ViewVersion{current}, others[:keep-1]...)

	// With a gap, the log would say that the version before it was current for longer.
	for i, entry := range slices.Backward(e.log) {
		if e.version(entry.versionID) == nil {
			e.log = e.log[i+1:]
			break
		}
	}
	return nil
}

// ViewRequirement is a condition that a commit puts on the view it changes.
type ViewRequirement struct {
	Type string

	uuid string
}

// UnmarshalJSON refuses an unknown type or a missing field, by name.
func (r *ViewRequirement) UnmarshalJSON(data []byte) error {
	return readRequestPart(r, data, "view requirement", func(o *rawjson.Object) *ViewRequirement {
		return &ViewRequirement{Type: o.OneOf("type", "assert-view-uuid"), uuid: o.Text("uuid")}
	})
}

// Check returns a fault.CommitFailed unless the requirement holds. A nil view is one that does not exist.
func (r ViewRequirement) Check(v *View) error {
	if v == nil {
		return requirementFailed("view does not exist")
	}
	if !strings.EqualFold(v.UUID, r.uuid) {
		return requirementFailed("view UUID does not match: expected %s != %s", v.UUID, r.uuid)
	}
	return nil
}

// ViewUpdate is one change in a commit to a view. It can be applied any number of times.
type ViewUpdate struct {
	Action string
	// CatalogRef is the ref of the catalog that sent the update, or "" for main.
	CatalogRef string

	apply func(*viewEdit) error
}

// UnmarshalJSON refuses an unknown action or a missing field, by name.
func (u *ViewUpdate) UnmarshalJSON(data []byte) error {
	return readRequestPart(u, data, "view update", parseViewUpdate)
}

func parseViewUpdate(o *rawjson.Object) *ViewUpdate {
	u := &ViewUpdate{Action: o.Text("action")}
	o.What = u.Action
	switch u.Action {
	case "assign-uuid":
		u.apply = editWith((*viewEdit).assignUUID, o.Text("uuid"))
	case "upgrade-format-version":
		o.Check(checkViewFormatVersion(o.Integer("format-version")))
		u.apply = func(*viewEdit) error { return nil } // there is only one
	case "set-location":
		location := trimLocation(o.Text("location"))
		u.apply = neverFailing(func(e *viewEdit) { e.Location = location })
	case "set-properties":
		properties := o.TextMap("updates")
		u.apply = neverFailing(func(e *viewEdit) { maps.Copy(e.Properties, properties) })
	case "remove-properties":
		keys := rawjson.Array(o, "removals", o.AsText)
		u.apply = neverFailing(func(e *viewEdit) { deleteProperties(e.Properties, keys) })
	case "add-schema":
		schema := parseSchema(o.Child("schema"))
		u.apply = neverFailing(func(e *viewEdit) { e.addSchema(schema) })
	case "add-view-version":
		u.apply = editWith((*viewEdit).addVersion, *parseViewVersion(o.Child("view-version")))
	case "set-current-view-version":
		u.apply = editWith((*viewEdit).setCurrentVersion, o.Integer("view-version-id"))
	default:
		o.Failf("unknown action %q", u.Action)
	}
	return u
}

func (e *viewEdit) assignUUID(id string) error {
	if !strings.EqualFold(id, e.UUID) {
		return fault.BadRequest.Errorf("Cannot reassign uuid: %s is the view's identity on every branch", e.UUID)
	}
	return nil
}
