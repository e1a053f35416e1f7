package conflict

import (
	"slices"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
)

// CheckPick refuses to repeat a commit on a table that cannot have held its rows.
func CheckPick(v Versions) error {
	if v.Base.LastColumnID > v.Target.LastColumnID {
		return causef(spec.ReasonSchema, "the commit's table has columns that this one never had")
	}
	return nil
}

// pickRegion repeats one commit's change to the files of a region, and reports whether the target's files allow that.
// The base of a revert or a cherry-pick is no merge base, so only the files tell what the sides did.
func (p *plan) pickRegion(r *region) bool {
	own, other := r.source.fromBase, r.target.fromBase
	switch {
	case len(own.Added)+len(own.Removed) == 0:
		return true
	case len(other.Added)+len(other.Removed) == 0:
		p.takeSource(r)
		return true
	case len(among(own.Removed, other.Removed))+len(among(own.Added, other.Added)) > 0:
		return false
	case !deletesStayRight(own, other):
		return false
	}
	removedData := map[string]bool{}
	for _, f := range own.Removed {
		removedData[f.Path] = f.IsData()
	}
	orphaned := slices.DeleteFunc(slices.Clone(other.Added), func(f *manifest.File) bool {
		return !removedData[f.ReferencedFile]
	})
	p.replace(r, slices.Concat(own.Removed, orphaned), among(r.targetToSource.Added, own.Added))
	return true
}

// deletesStayRight reports whether the deletes of each of two changes reach the same rows after the other change.
func deletesStayRight(own, other manifest.Diff) bool {
	isEquality := (*manifest.File).IsEqualityDelete
	switch {
	case touchesDeletes(own):
		return other.OnlyAddsData() && !slices.ContainsFunc(slices.Concat(own.Added, own.Removed), isEquality)
	case len(own.Added) == 0 || len(own.Removed) == 0 && !slices.ContainsFunc(other.Removed, isDelete):
		return true
	}
	// Rows move from file to file, and a delete of the other change would not follow them.
	return !touchesDeletes(other)
}
