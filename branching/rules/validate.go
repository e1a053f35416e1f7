package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const maxCheckNameBytes = 255

// CheckName validates the name of a check.
func CheckName(name string) error {
	if strings.TrimSpace(name) == "" || len(name) > maxCheckNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.BadRequest.Errorf("a check's name is 1 to %d bytes, without control characters", maxCheckNameBytes)
	}
	return nil
}

// Validate returns the first mistake in a set of rules. Its message begins with the path of the field.
func Validate(r spec.Rules) error {
	for i, id := range r.MergeOnlyExcept {
		if _, err := entry.KeysOf(id); err != nil {
			return fault.BadRequest.Errorf("merge-only-except[%d]: %w", i, err)
		}
	}
	for i, name := range r.RequiredChecks {
		if err := CheckName(name); err != nil {
			return fault.BadRequest.Errorf("required-checks[%d]: %w", i, err)
		}
	}
	for i, item := range r.MergeDefaults {
		if field, err := validateMergeDefault(item); err != nil {
			return fault.BadRequest.Errorf("merge-defaults[%d].%s: %w", i, field, err)
		}
	}
	tables := map[entry.Key]bool{}
	for i, c := range r.Contracts {
		if field, err := validateContract(c, tables); err != nil {
			return fault.BadRequest.Errorf("contracts[%d].%s: %w", i, field, err)
		}
	}
	return nil
}

func validateContract(c spec.Contract, tables map[entry.Key]bool) (field string, err error) {
	key, err := entry.Relations.Key(c.Table)
	switch {
	case err != nil:
		return "table", err
	case tables[key]:
		return "table", fmt.Errorf("%s has a contract already", c.Table)
	case c.MinRows < 0:
		return "min-rows", errors.New("it cannot be negative")
	case c.ExactColumns && len(c.Columns) == 0:
		return "exact-columns", errors.New("it needs the list of columns")
	}
	tables[key] = true
	names := map[string]bool{}
	for i, column := range c.Columns {
		if field, err := validateColumn(column, names); err != nil {
			return fmt.Sprintf("columns[%d].%s", i, field), err
		}
	}
	return "", nil
}

func validateColumn(c spec.ColumnContract, names map[string]bool) (field string, err error) {
	if c.Name == "" || names[c.Name] {
		return "name", errors.New("each column needs a name of its own")
	}
	names[c.Name] = true
	if c.Type == "" {
		// Without a type, the limits can be fully parsed only against the table's schema.
		return validateUntypedLimits(c)
	}
	typeName, err := iceberg.NormalType(c.Type)
	if err != nil {
		return "type", fmt.Errorf("%w; give an Iceberg type, such as long, double, string, date or decimal(10, 2)", err)
	}
	low, err := limitOf(typeName, c.Min)
	if err != nil {
		return "min", err
	}
	high, err := limitOf(typeName, c.Max)
	if err != nil {
		return "max", err
	}
	if low != nil && high != nil && low.Above(*high) {
		return "max", errMaxBelowMin(c)
	}
	return "", nil
}

func validateUntypedLimits(c spec.ColumnContract) (field string, err error) {
	errNested := errors.New("it takes a number or a string")
	if isNested(c.Min) {
		return "min", errNested
	}
	if isNested(c.Max) {
		return "max", errNested
	}
	var low, high *float64
	numbers := json.Unmarshal(c.Min, &low) == nil && json.Unmarshal(c.Max, &high) == nil
	if numbers && low != nil && high != nil && *low > *high {
		return "max", errMaxBelowMin(c)
	}
	return "", nil
}

func errMaxBelowMin(c spec.ColumnContract) error {
	return fmt.Errorf("%s is below the min, %s", c.Max, c.Min)
}

func isNested(literal json.RawMessage) bool {
	return len(literal) > 0 && (literal[0] == '{' || literal[0] == '[')
}

func isSet(literal json.RawMessage) bool { return len(literal) > 0 && string(literal) != "null" }

// limitOf returns nil for a limit that is not set.
func limitOf(typeName string, literal json.RawMessage) (*value.Limit, error) {
	if !isSet(literal) {
		return nil, nil
	}
	limit, err := value.ParseLimit(typeName, literal)
	return &limit, err
}

// Exempts reports whether the merge-only rule allows a direct write to key.
func Exempts(r spec.Rules, key entry.Key) bool {
	return slices.ContainsFunc(r.MergeOnlyExcept, func(id spec.Identifier) bool {
		keys, _ := entry.KeysOf(id)
		return slices.Contains(keys, key) || id.Name == "" && strings.HasPrefix(string(key), entry.Beneath(id.Namespace))
	})
}
