package branching

import (
	"context"
	"fmt"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
)

// licence is the privilege by which a draft changes entries.
type licence int

const (
	byWriting licence = iota
	byMerging
	// byCatchingUp brings the upstream into the caller's own branch. That may carry what the
	// caller can neither write nor read, since making the branch anew would bring the same.
	byCatchingUp
)

// outline is as much of a branch as rights go by.
func outline(branch *store.Ref) spec.Branch {
	return spec.Branch{Name: string(branch.Name), Owner: branch.Owner, Protected: branch.Rules != ""}
}

func namespaceOf(key entry.Key) spec.Namespace { return key.Identifier().Namespace }

// isPassage reports whether a change only makes a bare namespace, on the way to one that the principal reads.
func isPassage(rights *access.Rights, t transition) bool {
	return t.before == nil && t.after != nil && t.after.Kind == spec.KindNamespace && len(t.after.Properties) == 0 && rights.Sees(namespaceOf(t.key))
}

// MayWrite refuses a write to key by its name alone, so that the answer does not tell whether anything is there.
func (d *Draft) MayWrite(key entry.Key) error {
	if d.rights.IsAdmin() || d.rights.Writes(outline(d.branch), namespaceOf(key)) {
		return nil
	}
	return d.rights.Refuse(fmt.Sprintf("write to %s on %s", key, d.branch.Name),
		fmt.Sprintf("the read privilege on %s, and the write privilege on it for that branch", namespaceOf(key)))
}

// permit judges one change. Every entry of every commit passes through here.
func (d *Draft) permit(t transition) error {
	switch {
	case d.rights.IsAdmin() || d.licence == byCatchingUp || t.before.Encode() == t.after.Encode() || isPassage(d.rights, t):
		return nil
	case d.licence == byMerging && entry.Unchanged(t.before, t.after):
		return nil
	case d.licence == byMerging:
		return d.mayCarry(t.key)
	case !d.rights.Reads(namespaceOf(t.key)):
		return d.refuseHidden()
	}
	return d.MayWrite(t.key)
}

func (d *Draft) mayCarry(key entry.Key) error {
	switch namespace := namespaceOf(key); {
	case !d.rights.Reads(namespace):
		return d.refuseHidden()
	case d.rights.Carries(outline(d.branch), namespace):
		return nil
	}
	return d.MayWrite(key)
}

// refuseHidden names nothing, and is the same for a change, a conflict and a broken rule.
func (d *Draft) refuseHidden() error {
	return d.rights.Refuse("make this change to "+string(d.branch.Name), "reading every namespace that it involves; ask someone who does")
}

// MayMergeInto refuses a caller who may not merge into the branch.
func MayMergeInto(ctx context.Context, branch *store.Ref) error {
	if rights := access.Of(ctx); !rights.Merges(outline(branch)) {
		return rights.Refuse("merge into "+string(branch.Name), "the merge privilege on that branch")
	}
	return nil
}

// licenseMerge lets the draft merge from source, or refuses.
func (d *Draft) licenseMerge(ctx context.Context, source resolved) error {
	if err := MayMergeInto(ctx, d.branch); err != nil {
		return err
	}
	branch := outline(d.branch)
	d.licence = byMerging
	if d.rights.Manages(branch) && !branch.Protected && source.named != nil && source.named.Name.Key() == upstreamOf(d.branch).Key() {
		d.licence = byCatchingUp
	}
	return nil
}

// mayResolve goes by names alone, and comes before the merge looks for them.
func (d *Draft) mayResolve(resolutions conflict.Resolutions) error {
	for _, key := range resolutions.Keys() {
		if err := d.mayCarry(key); err != nil {
			return err
		}
	}
	return nil
}

// mayMerge refuses a merge that draws on, settles or conflicts on what the caller may not read.
// What it changes is judged as that is put, but a rename could bring a hidden table's rows to a name that passes.
func (d *Draft) mayMerge(in conflict.Input, result conflict.Result) error {
	if d.rights.IsAdmin() {
		return nil
	}
	hidden := func(key entry.Key) bool { return !d.rights.Reads(namespaceOf(key)) }
	for _, c := range result.Conflicts {
		for _, key := range c.Keys {
			if hidden(key) {
				return d.refuseHidden()
			}
		}
	}
	drawnOn, touched := map[string]bool{}, map[string]bool{}
	for key, sides := range in.Entries {
		if !entry.Unchanged(sides.Base, sides.Source) {
			touched[uuidOf(sides.Base)], touched[uuidOf(sides.Source)] = true, true
		}
		if !hidden(key) || entry.Unchanged(sides.Base, sides.Source) || entry.Unchanged(sides.Source, sides.Target) ||
			isPassage(d.rights, transition{key, sides.Base, sides.Source}) {
			continue
		}
		if d.licence != byCatchingUp {
			return d.refuseHidden()
		}
		drawnOn[uuidOf(sides.Source)] = true
	}
	for key, merged := range result.Entries {
		if entry.Unchanged(in.Entries[key].Target, merged.Entry) {
			continue
		}
		if uuid := uuidOf(merged.Entry); uuid != "" && drawnOn[uuid] && !hidden(key) {
			return d.refuseHidden()
		}
		if merged.ByHand {
			if err := d.maySettle(key, in.Entries[key], touched); err != nil {
				return err
			}
		}
	}
	return nil
}

// maySettle judges a resolution that changes the target. Taking the source's side of
// a table that the source left alone carries nobody's work: it is a drop or a rollback.
func (d *Draft) maySettle(key entry.Key, sides conflict.Sides, touchedBySource map[string]bool) error {
	uuid := uuidOf(sides.Target)
	if err := d.mayCarry(key); err != nil || uuid == "" || touchedBySource[uuid] || !entry.Unchanged(sides.Base, sides.Source) {
		return err
	}
	return d.MayWrite(key)
}

func mayName(ctx context.Context, name string) error {
	if rights := access.Of(ctx); !rights.Creates(name) {
		return rights.Refuse(fmt.Sprintf("have a branch named %.255q", name), "the write privilege with a pattern that fits the name, outside "+access.RunPrefix)
	}
	return nil
}

// mayManage refuses the action on a branch or tag that is not the caller's to rename, archive or delete.
func mayManage(ctx context.Context, action string, r *store.Ref) error {
	switch rights := access.Of(ctx); {
	case r.Kind == store.Tag && !rights.Tags(spec.Tag{Name: string(r.Name), Owner: r.Owner}):
		return rights.Refuse(fmt.Sprintf("%s the tag %s", action, r.Name), "the tag privilege with a pattern that fits the name")
	case r.Kind == store.Branch && !rights.Manages(outline(r)):
		return rights.Refuse(fmt.Sprintf("%s the branch %s", action, r.Name), "having it as one's own, or the write privilege on every namespace there")
	}
	return nil
}
