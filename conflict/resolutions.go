package conflict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Resolutions are the choices made by hand. The zero value has none.
type Resolutions struct {
	// whole gives the side for a table, view or function, or for the conflicts in a namespace.
	whole       map[entry.Key]string
	byPartition map[entry.Key]map[string]string
	// byRow gives the side for the rows of a table that conflict.
	byRow map[entry.Key]string
}

// NewResolutions checks the choices, and refuses two that contradict each other.
func NewResolutions(list []spec.Resolution) (Resolutions, error) {
	r := Resolutions{
		whole: map[entry.Key]string{}, byPartition: map[entry.Key]map[string]string{}, byRow: map[entry.Key]string{},
	}
	for _, choice := range list {
		keys, err := entry.KeysOf(choice.Identifier)
		switch {
		case err != nil:
			return r, fault.BadRequest.Errorf("resolutions: %w", err)
		case choice.Take != spec.TakeSource && choice.Take != spec.TakeTarget:
			return r, fault.BadRequest.Errorf("the resolution of %s takes source or target, not %.40q",
				choice.Identifier, choice.Take)
		case choice.Partitions != nil && (len(choice.Partitions) == 0 || choice.Identifier.Name == ""):
			return r, fault.BadRequest.Errorf("the resolution of %s: partitions takes at least one partition of one table",
				choice.Identifier)
		case choice.Rows && (choice.Partitions != nil || choice.Identifier.Name == ""):
			return r, fault.BadRequest.Errorf("the resolution of %s: rows takes one table, and no partitions",
				choice.Identifier)
		case !r.add(keys, choice):
			return r, fault.BadRequest.Errorf("the resolutions of %s contradict each other", choice.Identifier)
		}
	}
	return r, nil
}

func (r Resolutions) add(keys []entry.Key, choice spec.Resolution) (consistent bool) {
	table := keys[0]
	if earlier := r.byRow[table]; choice.Rows || earlier != "" {
		r.byRow[table] = choice.Take
		return choice.Rows && cmp.Or(earlier, choice.Take) == choice.Take && r.whole[table] == "" &&
			r.byPartition[table] == nil
	}
	if choice.Partitions == nil {
		consistent = r.byPartition[table] == nil && (r.whole[table] == "" || r.whole[table] == choice.Take)
		for _, key := range keys {
			r.whole[key] = choice.Take
		}
		return consistent
	}
	if r.byPartition[table] == nil {
		r.byPartition[table] = map[string]string{}
	}
	for _, partition := range choice.Partitions {
		if earlier := r.byPartition[table][partition]; earlier != "" && earlier != choice.Take {
			return false
		}
		r.byPartition[table][partition] = choice.Take
	}
	return r.whole[table] == ""
}

// Keys lists what the choices name. A merge needs their entries.
func (r Resolutions) Keys() []entry.Key {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(r.whole)), maps.Keys(r.byPartition))
	return slices.AppendSeq(keys, maps.Keys(r.byRow))
}

// named returns the side chosen for one of the keys itself. That holds whether or not there is a conflict.
func (r Resolutions) named(keys []entry.Key) string {
	for _, key := range keys {
		if side := r.whole[key]; side != "" && key.Class() != entry.Namespaces {
			return side
		}
	}
	return ""
}

// enclosing returns the side chosen for the closest namespace that is, or holds, one of the keys.
func (r Resolutions) enclosing(keys []entry.Key) string {
	for _, key := range keys {
		for ; key != ""; key = key.Parent() {
			if side := r.whole[key]; side != "" {
				return side
			}
		}
	}
	return ""
}

// choiceFor returns the choice that names an object by any of its names.
func choiceFor[T any](o *Object, choices map[entry.Key]T) (none T) {
	for _, item := range o.all() {
		if choice, found := choices[item.Key]; found {
			return choice
		}
	}
	return none
}
