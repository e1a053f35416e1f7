package conflict

import (
	"bytes"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

// Load is the data files that one side added to its version of a table.
type Load struct {
	Table *iceberg.Table
	Files []*manifest.Entry
	// OnlyAdds is false if the side also rewrote files, which may mix the rows of several loads.
	OnlyAdds bool
}

// LoadStamps names the columns in which a rerun may differ from its first run, such as loaded_at = now(). Those are
// the timestamps that are no partition source, and have one value in each new file, where files have several rows.
func LoadStamps(source, target Load) []string {
	switch {
	case source.OnlyAdds && !target.OnlyAdds:
		return source.stamps()
	case target.OnlyAdds && !source.OnlyAdds:
		return target.stamps()
	}
	others := target.stamps()
	return slices.DeleteFunc(source.stamps(), func(name string) bool { return !slices.Contains(others, name) })
}

func (l Load) stamps() (names []string) {
	if !slices.ContainsFunc(l.Files, func(f *manifest.Entry) bool { return f.Rows > 1 }) {
		return nil
	}
	for _, column := range l.Table.Schema().Fields() {
		varies := func(f *manifest.Entry) bool { return !canBeStamp(column.ID, f) }
		if value.TypeNamed(column.Type).IsTimestamp() && !slices.ContainsFunc(l.Files, varies) {
			names = append(names, column.Name)
		}
	}
	return names
}

func canBeStamp(id int, file *manifest.Entry) bool {
	isSource := func(f manifest.PartitionField) bool { return f.SourceID == id && f.Transform.Name != "void" }
	column := file.Column(id)
	return column.Lower != nil && bytes.Equal(column.Lower, column.Upper) && column.Nulls <= 0 &&
		!slices.ContainsFunc(file.Partition.Spec.Fields, isSource)
}

// IsRerun reports whether so many rows that are equal but for their load stamps are most of the smaller load.
func IsRerun(equalRows int64, source, target Load) bool {
	return 2*equalRows > min(source.Rows(), target.Rows())
}

// Rows counts the rows in the load's files.
func (l Load) Rows() (rows int64) {
	for _, file := range l.Files {
		rows += file.Rows
	}
	return rows
}
