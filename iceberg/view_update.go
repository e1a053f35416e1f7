package iceberg

import (
	"maps"
	"strings"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
	"github.com/icefork/icefork/spec/fault"
)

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
