package merge_test

import (
	"slices"

	"github.com/icefork/icefork/spec"
)

// writeIfThereStep writes to the table, or on a branch that lacks it, merges.
func (h *history) writeIfThereStep() {
	if h.heads[h.on].metadata == nil {
		h.mergeStep()
		return
	}
	pick(h, []func(){h.appendStep, h.appendStep, h.draftStep, h.draftStep, h.updateStep, h.equalityStep, h.compactStep})()
}

// forgetStep starts a branch again from before the table, so that it can get the table once more.
func (h *history) forgetStep() {
	if h.on != "main" && h.on != "a" {
		h.startAgain(h.versions[0], "#0")
	}
}

func newTableProfile() profile {
	return profile{
		name: "a table created on a branch", strategies: []spec.MergeOptions{byDefault, partitionOrUnion},
		startsOnBranch: true, mayConflict: true, neverCalm: true,
		steps: slices.Concat(slices.Repeat(steps{(*history).writeIfThereStep}, 6), merges[1:4],
			steps{(*history).forgetStep, (*history).forgetStep, (*history).restoreStep}),
		mustSee: []string{"new table", "draft", spec.ResolvedByUnion},
	}
}
