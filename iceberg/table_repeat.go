package iceberg

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Repeats reports whether a commit has already been applied to t. A commit that adds snapshots is
// known by their ids. Any other is known if applying it to the previous version gives t.
// Amend is what the catalog does to every commit, and read reads the previous version.
func (t *Table) Repeats(
	requirements []TableRequirement, updates []TableUpdate,
	amend func(*TableEdit) error, read func(location string) (*Table, error),
) bool {
	if t.alreadyHas(updates) {
		return true
	}
	if len(updates) == 0 || slices.ContainsFunc(updates, func(u TableUpdate) bool { return u.snapshot != nil }) {
		return false
	}
	var before *Table
	edit := NewTableEdit()
	if len(t.metadataLog) > 0 {
		var logged struct {
			File string `json:"metadata-file"`
		}
		err := json.Unmarshal(t.metadataLog[len(t.metadataLog)-1].raw, &logged)
		if err != nil {
			return false
		}
		if before, err = read(logged.File); err != nil || before.UUID != t.UUID {
			return false
		}
		edit = before.Edit()
	}
	if slices.ContainsFunc(requirements, func(r TableRequirement) bool {
		return r.Check(before) != nil
	}) || edit.Apply(updates) != nil {
		return false
	}
	if before == nil {
		edit.Location = cmp.Or(edit.Location, t.Location)
		edit.fillInNewTable()
	}
	return amend(edit) == nil && edit.UUID == t.UUID && edit.FormatVersion == t.FormatVersion &&
		edit.Location == t.Location && edit.sameLayout(t) &&
		len(edit.Snapshots) == len(t.Snapshots) && maps.Equal(edit.Refs, t.Refs) &&
		maps.Equal(edit.Properties, t.Properties) &&
		slices.EqualFunc(edit.Statistics, t.Statistics, (*StatisticsFile).equal) &&
		slices.EqualFunc(edit.PartitionStatistics, t.PartitionStatistics, (*StatisticsFile).equal) &&
		slices.EqualFunc(edit.EncryptionKeys, t.EncryptionKeys, (*EncryptionKey).equal)
}
