package runs

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/spec"
)

// A run is recorded whole, whoever ends it, and is cut to its reader's rights as it is shown.

// seenBy reports whether the rights may know of the run. Its command and error are free text, which may name anything.
func (r *run) seenBy(rights *access.Rights) bool { return rights.ReadsAll() || rights.Is(r.User) }

func (r *run) mayChange(ctx context.Context) error {
	if rights := access.Of(ctx); !rights.IsAdmin() && !rights.Is(r.User) {
		return rights.Refuse("change the run "+r.ID, "having opened it, or the admin privilege")
	}
	return nil
}

// show leaves out what an administrator's work in the run, a check, or rights that have since shrunk may have put
// there.
func show(ctx context.Context, r spec.Run) spec.Run {
	rights := access.Of(ctx)
	if rights.ReadsAll() {
		return r
	}
	if r.Outcome = branching.RedactOutcome(rights, r.Outcome); r.Outcome != nil {
		for i, w := range r.Outcome.Warnings {
			if w.Code == spec.WarningCheckFailed {
				r.Outcome.Warnings[i].Message = withoutDetails(w.Message)
			}
		}
	}
	if len(r.Conflicts)+len(r.Violations) == 0 {
		return r
	}
	r.Conflicts = slices.DeleteFunc(slices.Clone(r.Conflicts), func(c spec.Conflict) bool {
		return branching.Hides(rights, c.Identifier)
	})
	for i, c := range r.Conflicts {
		// What each side did may tell of a rename to a hidden name.
		if strings.Contains(c.Message, "renamed") {
			r.Conflicts[i].Message, r.Conflicts[i].Source, r.Conflicts[i].Target = branching.Redacted, "", ""
		}
	}
	if len(r.Violations) > 0 {
		r.Violations = showViolations(rights, r.Violations)
		r.Error = refusalMessage(r.ID, r.Violations)
	}
	return r
}

func showViolations(rights *access.Rights, violations []spec.Violation) []spec.Violation {
	shown := slices.Clone(violations)
	for i, v := range shown {
		if branching.Hides(rights, v.Identifier) {
			shown[i] = spec.Violation{Rule: v.Rule, Message: branching.Redacted}
		} else if v.Rule == spec.RuleStrictRun {
			shown[i].Message = withoutDetails(v.Message)
		}
	}
	return shown
}

func refusalMessage(id string, violations []spec.Violation) string {
	return branching.AsFailure(brokenRules(id, violations)).Detail.Message
}

// showRefusal is show for the refusal of a commit, in which the lake has already let nothing hidden stand but the
// details of checks.
func showRefusal(ctx context.Context, id string, refusal error) error {
	rights := access.Of(ctx)
	if violations := branching.AsFailure(refusal).Violations; !rights.ReadsAll() && len(violations) > 0 {
		return brokenRules(id, showViolations(rights, violations))
	}
	return refusal
}

const checkStart, checkEnd = "the check ", " failed"

// withoutDetails cuts a message of failedChecks down to the check's name.
func withoutDetails(message string) string {
	name, _ := strconv.QuotedPrefix(strings.TrimPrefix(message, checkStart))
	return checkStart + name + checkEnd
}
