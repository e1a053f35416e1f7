package iceberg

import (
	"strings"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
	"github.com/icefork/icefork/spec/fault"
)

// TableRequirement is a condition that a commit puts on the table it changes.
// Clients match on the texts of its failures, which are Java's.
type TableRequirement struct {
	Type string

	check func(*Table) error
}

// UnmarshalJSON refuses an unknown type or a missing field, by name.
func (r *TableRequirement) UnmarshalJSON(data []byte) error {
	return readRequestPart(r, data, "table requirement", parseTableRequirement)
}

// Check returns a fault.CommitFailed unless the requirement holds. A nil table is one that does not exist.
func (r TableRequirement) Check(t *Table) error {
	switch {
	case r.Type == "assert-create" && t == nil:
		return nil
	case r.Type == "assert-create":
		return requirementFailed("table already exists")
	case r.check == nil:
		return fault.BadRequest.Errorf("Invalid table requirement: %q has no content", r.Type)
	case t == nil:
		return requirementFailed("table does not exist")
	}
	return r.check(t)
}

func requirementFailed(format string, args ...any) error {
	return fault.CommitFailed.Errorf("Requirement failed: "+format, args...)
}

func parseTableRequirement(o *rawjson.Object) *TableRequirement {
	r := &TableRequirement{Type: o.Text("type")}
	o.What = r.Type
	switch r.Type {
	case "assert-create":
	case "assert-table-uuid":
		r.check = requireTableUUID(o.Text("uuid"))
	case "assert-ref-snapshot-id":
		r.check = requireRef(o.Text("ref"), rawjson.MemberOrNil(o, "snapshot-id", (*rawjson.Object).Long))
	case "assert-last-assigned-field-id":
		r.check = requireID("last assigned field id", o.Integer("last-assigned-field-id"), func(t *Table) int {
			return t.LastColumnID
		})
	case "assert-current-schema-id":
		r.check = requireID("current schema", o.Integer("current-schema-id"), func(t *Table) int { return t.CurrentSchemaID })
	case "assert-last-assigned-partition-id":
		r.check = requireID("last assigned partition id", o.Integer("last-assigned-partition-id"), func(t *Table) int {
			return t.LastPartitionID
		})
	case "assert-default-spec-id":
		r.check = requireID("default partition spec", o.Integer("default-spec-id"), func(t *Table) int {
			return t.DefaultSpecID
		})
	case "assert-default-sort-order-id":
		r.check = requireID("default sort order", o.Integer("default-sort-order-id"), func(t *Table) int {
			return t.DefaultSortOrderID
		})
	default:
		o.Failf("unknown type %q", r.Type)
	}
	return r
}

func requireTableUUID(want string) func(*Table) error {
	return func(t *Table) error {
		if !strings.EqualFold(t.UUID, want) {
			return requirementFailed("UUID does not match: expected %s != %s", t.UUID, want)
		}
		return nil
	}
}

// requireRef wants the ref at a snapshot, or absent if that is nil.
func requireRef(name string, want *int64) func(*Table) error {
	return func(t *Table) error {
		switch ref, found := t.Refs[name]; {
		case found && want == nil:
			return requirementFailed("%s %s was created concurrently", ref.Type, name)
		case found && *want != ref.SnapshotID:
			return requirementFailed("%s %s has changed: expected id %d != %d", ref.Type, name, *want, ref.SnapshotID)
		case !found && want != nil:
			return requirementFailed("branch or tag %s is missing, expected %d", name, *want)
		}
		return nil
	}
}

func requireID(what string, want int, actual func(*Table) int) func(*Table) error {
	return func(t *Table) error {
		if actual(t) != want {
			return requirementFailed("%s changed: expected id %d != %d", what, want, actual(t))
		}
		return nil
	}
}
