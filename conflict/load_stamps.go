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
	// Rows is how many rows the side brought, at most.
	Rows int64
	// OnlyAdds is false if the side also rewrote files, which may mix the rows of several loads.
	OnlyAdds bool
}

// NewLoad counts all the rows of the files as brought.
func NewLoad(table *iceberg.Table, files []*manifest.Entry, onlyAdds bool) Load {
	load := Load{Table: table, Files: files, OnlyAdds: onlyAdds}
	for _, file := range files {
		load.Rows += file.Rows
	}
	return load
}

// IsRerun reports whether so many rows that are equal but for their load stamps are most of the smaller load.
func IsRerun(equalRows int64, source, target Load) bool {
	return 2*equalRows > min(source.Rows, target.Rows)
}

// LoadStamps names the columns in which a rerun may differ from its first run, such as loaded_at = now(). Those are
// the timestamps that are no partition source, and have one value in each file of a load. Where the bounds cannot
// tell, a column is only suspected, and IsStamp decides.
func LoadStamps(merged *iceberg.Table, source, target Load) (stamps, suspects []string) {
	isEnough := func(rows int64) bool { return IsRerun(rows, source, target) }
	for _, column := range merged.Schema().Fields() {
		if !value.TypeNamed(column.Type).IsTimestamp() {
			continue
		}
		inSource, mayBeInSource := source.hasStamp(merged.RenumberingIn(source.Table).Of(column.ID), isEnough)
		inTarget, mayBeInTarget := target.hasStamp(merged.RenumberingIn(target.Table).Of(column.ID), isEnough)
		switch {
		case !mayBeInSource || !mayBeInTarget:
		case inSource && (inTarget || !target.OnlyAdds) || inTarget && !source.OnlyAdds:
			stamps = append(stamps, column.Name)
		default:
			suspects = append(suspects, column.Name)
		}
	}
	return stamps, suspects
}

// hasStamp judges a column by its bounds. A side's other files, such as a stream's, do not hide a load.
func (l Load) hasStamp(id int, isEnough func(rows int64) bool) (has, mayHave bool) {
	isSource := func(f manifest.PartitionField) bool { return f.SourceID == id && f.Transform.Name != "void" }
	var stamped, unbounded int64
	values := map[string]bool{}
	for _, file := range l.Files {
		switch column := file.Column(id); {
		case slices.ContainsFunc(file.Partition.Spec.Fields, isSource):
			return false, false
		case column.Nulls > 0:
		case column.Lower == nil:
			unbounded += file.Rows
		case bytes.Equal(column.Lower, column.Upper):
			stamped += file.Rows
			values[string(column.Lower)] = true
		}
	}
	// If no two rows share a value, it is the time of an event.
	has = isEnough(stamped) && stamped > int64(len(values))
	return has, has || !l.OnlyAdds || unbounded > 0 && isEnough(stamped+unbounded)
}

// IsStamp takes the values of a suspected column in rows that are otherwise equal. It reports whether each side gave
// most of them one value of its own.
func IsStamp[Hash comparable](source, target []Hash) bool {
	ofSource, inSource := commonValue(source)
	ofTarget, inTarget := commonValue(target)
	return inSource && inTarget && ofSource != ofTarget
}

func commonValue[Hash comparable](values []Hash) (common Hash, found bool) {
	counts := map[Hash]int{}
	for _, v := range values {
		counts[v]++
		if counts[v] > max(1, len(values)/2) {
			return v, true
		}
	}
	return common, false
}
