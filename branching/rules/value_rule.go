package rules

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
)

// ValueRule is something that must hold of each value of a column.
type ValueRule struct {
	ColumnID int
	// Clears reports whether a file's statistics prove the rule, so that the file need not be opened.
	Clears func(*manifest.Entry) bool
	Passes func(value.Value) bool
	// Describe says how so many rows break the rule, given the value of one.
	Describe func(count int64, example value.Value) string
}

// notNull trusts the schema only where a file has no null count, since a column that holds nulls can be made required.
func notNull(c iceberg.Column, required, repeated bool) ValueRule {
	return ValueRule{
		ColumnID: c.ID,
		Clears: func(file *manifest.Entry) bool {
			// Parquet counts an empty list as a null element.
			nulls := file.Column(c.ID).Nulls
			return nulls == 0 || required && (nulls < 0 || repeated)
		},
		Passes: func(v value.Value) bool { return v != nil },
		Describe: func(count int64, _ value.Value) string {
			return fmt.Sprintf("the column %s must not be null, and is null in %s", c.Name, countRows(count))
		},
	}
}

func withinLimits(c iceberg.Column, want spec.ColumnContract) (ValueRule, error) {
	low, err := limitOf(c.Type, want.Min)
	if err != nil {
		return ValueRule{}, err
	}
	high, err := limitOf(c.Type, want.Max)
	if err != nil {
		return ValueRule{}, err
	}
	isBelow := func(v value.Value) bool { return low != nil && (v == nil || value.Compare(v, low) < 0) }
	isAbove := func(v value.Value) bool { return high != nil && (v == nil || value.Compare(v, high) > 0) }
	return ValueRule{
		ColumnID: c.ID,
		Clears:   byBounds(c, func(lower, upper value.Value) bool { return !isBelow(lower) && !isAbove(upper) }),
		Passes:   func(v value.Value) bool { return v == nil || !value.IsNaN(v) && !isBelow(v) && !isAbove(v) },
		Describe: func(count int64, example value.Value) string {
			switch {
			case value.IsNaN(example):
				return holds(c, count, example, "within no limit")
			case isBelow(example):
				return holds(c, count, example, "below the min, "+string(want.Min))
			}
			return holds(c, count, example, "above the max, "+string(want.Max))
		},
	}, nil
}

func accepted(c iceberg.Column, literals []json.RawMessage) (ValueRule, error) {
	values, err := acceptedValues(c.Type, literals)
	slices.SortFunc(values, value.Compare)
	isAccepted := func(v value.Value) bool {
		_, found := slices.BinarySearchFunc(values, v, value.Compare)
		return found
	}
	return ValueRule{
		ColumnID: c.ID,
		Clears: byBounds(c, func(lower, upper value.Value) bool {
			return lower != nil && upper != nil && value.Compare(lower, upper) == 0 && isAccepted(lower)
		}),
		Passes: func(v value.Value) bool { return v == nil || isAccepted(v) },
		Describe: func(count int64, example value.Value) string {
			return holds(c, count, example, "not an accepted value")
		},
	}, err
}

// byBounds clears a file that has only nulls, or no NaN and bounds that pass. A bound that tells nothing is nil.
func byBounds(c iceberg.Column, pass func(lower, upper value.Value) bool) func(*manifest.Entry) bool {
	t := value.TypeNamed(c.Type)
	return func(file *manifest.Entry) bool {
		s := file.Column(c.ID)
		if s.Nulls == s.Values && s.Nulls >= max(1, file.Rows) {
			return true
		}
		lower, upper := t.FromBytes(s.Lower), t.FromBytes(s.Upper)
		// Bounds leave NaN out, and not every writer counts it. Java orders UUIDs as signed numbers.
		mayHideValues := t.IsFloating() && s.NaNs != 0 || t.Family == "uuid" && lower != upper
		return !mayHideValues && !value.IsNaN(lower) && !value.IsNaN(upper) && pass(lower, upper)
	}
}

func holds(c iceberg.Column, count int64, example value.Value, which string) string {
	return fmt.Sprintf("the column %s holds %s, which is %s%s", c.Name, spell(c, example), which, among(count))
}

func among(count int64) string {
	if count == 1 {
		return ""
	}
	return fmt.Sprintf(" (one of %s)", countRows(count))
}

func countRows(count int64) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), "row", "")
}

func spell(c iceberg.Column, v value.Value) string {
	if c.Type == "string" {
		return fmt.Sprintf("%.100q", v)
	}
	return fmt.Sprintf("%.100s", fmt.Sprint(value.TypeNamed(c.Type).ToJSON(v)))
}
