package conflict

// RowAction is what becomes of a key, or a row, that the source changed.
type RowAction int

const (
	// TakeRow gives the target the source's change, which is the only one.
	TakeRow RowAction = iota
	// KeepRow leaves the target alone, as both sides did the same.
	KeepRow
	// MergeRow leaves the decision to MergeCells.
	MergeRow
	// RowsDiffer and Duplicated are conflicts.
	RowsDiffer
	Duplicated
)

// KeyedRow is what one version of a table has under a key.
type KeyedRow[Hash comparable] struct {
	Count int
	// Hash stands for the row's values, if Count is 1.
	Hash Hash
}

// ChooseRow decides on a key whose rows the source changed.
func ChooseRow[Hash comparable](base, source, target KeyedRow[Hash]) RowAction {
	switch {
	case max(base.Count, source.Count, target.Count) > 1:
		return Duplicated
	case target == base:
		return TakeRow
	case target == source:
		return KeepRow
	case min(base.Count, source.Count, target.Count) == 1:
		return MergeRow
	}
	return RowsDiffer
}

// MergeCells merges a row that both sides changed. It returns the columns that only the target changed, and false if
// both changed one column two ways.
func MergeCells[Hash comparable](base, source, target []Hash) (fromTarget []int, merges bool) {
	for column := range base {
		cell, ok := threeWay(base[column], source[column], target[column], same)
		if !ok {
			return nil, false
		}
		if cell != source[column] {
			fromTarget = append(fromTarget, column)
		}
	}
	return fromTarget, true
}

// Deltas says how the two sides' deltas compare as a whole, in a table without a key.
type Deltas struct{ Equal, OnlyRemove bool }

// MergeCounts decides on a row of a table without a key. Source and target are the copies of it that each side
// gained, or lost if negative. It returns the copies that the target is to gain.
//
// An update looks like a delete and an insert there. So two sides that removed a row may each have updated it.
func MergeCounts(source, target int, deltas Deltas) (gain int, action RowAction) {
	switch {
	case target == 0:
		return source, TakeRow
	case deltas.Equal:
		return 0, KeepRow
	case source > 0 && target > 0:
		return 0, Duplicated
	case source < 0 && target < 0 && !deltas.OnlyRemove:
		return 0, RowsDiffer
	case source < 0 && target < 0:
		return min(0, source-target), MergeRow
	}
	return source, MergeRow
}
