package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/shell"
)

// report is the answer of an import. If it has failures, nothing was committed, and Entries says what would have
// been.
type report struct {
	Target string `json:"target"`
	DryRun bool   `json:"dry-run,omitempty"`
	RunID  string `json:"run-id,omitempty"`
	// Hash is the import's commit, if it made one.
	Hash     string          `json:"hash,omitempty"`
	Entries  []spec.Imported `json:"entries"`
	Failures []note          `json:"failures"`
	Warnings []note          `json:"warnings"`

	mu sync.Mutex
}

type note struct {
	Identifier spec.Identifier `json:"identifier,omitzero"`
	Message    string          `json:"message"`
	// Conflict is set for a name that something else has, a write on both sides, and a broken rule.
	Conflict bool `json:"conflict,omitempty"`
	cause    error
}

func (r *report) add(result spec.Imported) {
	if result.Warning != "" {
		r.warn(result.Identifier, result.Warning)
		result.Warning = ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Entries = append(r.Entries, result)
}

func (r *report) fail(id spec.Identifier, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Failures = append(r.Failures, note{
		Identifier: id, Message: err.Error(), Conflict: errors.Is(err, fault.AlreadyExists), cause: err,
	})
}

// addConflicts adds the conflicts and violations of a rejected commit to the failures.
func (r *report) addConflicts(failure *spec.Failure) {
	for _, c := range failure.Conflicts {
		r.Failures = append(r.Failures, note{Identifier: c.Identifier, Message: c.Message, Conflict: true})
	}
	for _, v := range failure.Violations {
		r.Failures = append(r.Failures, note{Identifier: v.Identifier, Message: v.Message, Conflict: true})
	}
}

func (r *report) warn(id spec.Identifier, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The source is read twice, so a warning about the whole source comes twice.
	if len(id.Namespace) > 0 || !slices.ContainsFunc(r.Warnings, func(w note) bool { return w.Message == message }) {
		r.Warnings = append(r.Warnings, note{Identifier: id, Message: message})
	}
}

func (r *report) setCommit(run spec.Run) {
	r.Hash = run.Hash
	if run.Outcome == nil {
		return
	}
	for _, w := range run.Outcome.Warnings {
		// To a merge every update is a replacement, and the statuses tell the two apart.
		if w.Code != spec.WarningTableReplaced {
			r.warn(w.Identifier, w.Message)
		}
	}
}

func (r *report) sort() {
	slices.SortFunc(r.Entries, func(a, b spec.Imported) int { return compareNames(a.Identifier, b.Identifier) })
	for _, notes := range [][]note{r.Failures, r.Warnings} {
		slices.SortStableFunc(notes, func(a, b note) int { return compareNames(a.Identifier, b.Identifier) })
	}
}

// tally counts the entries, as in "2 namespaces, 40 tables added; 1 view unchanged".
func (r *report) tally() string {
	var parts []string
	statuses := []string{spec.ImportAdded, spec.ImportUpdated, spec.ImportReplaced, spec.ImportKept, spec.ImportUnchanged}
	for _, status := range statuses {
		kinds := map[spec.Kind]int{}
		for _, e := range r.Entries {
			if e.Status == status {
				kinds[e.Kind]++
			}
		}
		var counts []string
		for _, kind := range []spec.Kind{spec.KindNamespace, spec.KindTable, spec.KindView} {
			if kinds[kind] > 0 {
				counts = append(counts, term.Count(kinds[kind], string(kind)))
			}
		}
		if len(counts) > 0 {
			parts = append(parts, strings.Join(counts, ", ")+" "+status)
		}
	}
	return strings.Join(parts, "; ")
}

// summary lists the failures, for the run's record.
func (r *report) summary() string {
	lines := []string{fmt.Sprintf("the import had %s", term.Count(len(r.Failures), "failure"))}
	for _, row := range noteRows(r.Failures[:min(len(r.Failures), 100)]) {
		lines = append(lines, strings.Join(row, ": "))
	}
	return strings.Join(lines, "\n")
}

func noteRows(notes []note) (rows [][]string) {
	for _, n := range notes {
		rows = append(rows, []string{term.DottedName(n.Identifier), n.Message})
	}
	return rows
}

func (r *report) print(a *command.App) error {
	r.sort()
	// JSON would print nil as null.
	r.Entries = append([]spec.Imported{}, r.Entries...)
	r.Failures = append([]note{}, r.Failures...)
	r.Warnings = append([]note{}, r.Warnings...)
	err := a.AnswerOrFail(r, len(r.Failures) > 0, func() {
		for _, row := range noteRows(r.Warnings) {
			a.Notes.Line("warning: %s", strings.TrimPrefix(strings.Join(row, ": "), ": "))
		}
		if len(r.Failures) > 0 {
			r.printFailures(a.Notes)
		} else {
			r.printEntries(a.Out)
		}
	})
	onlyConflicts := !slices.ContainsFunc(r.Failures, func(f note) bool { return !f.Conflict })
	if errors.Is(err, term.ErrReported) && onlyConflicts {
		return term.WithStatus(term.ExitConflict, err)
	}
	return err
}

func (r *report) printEntries(p *term.Printer) {
	var rows [][]string
	changes := false
	for _, e := range r.Entries {
		if e.Status != spec.ImportUnchanged {
			rows = append(rows, []string{e.Status, string(e.Kind), term.DottedName(e.Identifier)})
			changes = changes || e.Status != spec.ImportKept
		}
	}
	if len(rows) > 0 {
		p.Table("  ", rows)
		p.Blank()
	}
	switch {
	case !changes:
		p.Line("Already up to date: %s.", r.tally())
	case r.DryRun:
		p.Line("Would import into %s: %s.", r.Target, r.tally())
	default:
		p.Line("Imported into %s as %s: %s.", r.Target, term.ShortHash(r.Hash), r.tally())
	}
}

func (r *report) printFailures(p *term.Printer) {
	p.Line("cannot import into %s: %s", r.Target, term.Count(len(r.Failures), "failure"))
	p.Blank()
	p.Table("  ", noteRows(r.Failures))
	p.Blank()
	p.Line("Nothing was changed on %s. Mend these, or leave them out with --exclude, and import again.", r.Target)
	causedBy := func(cause error) int {
		return slices.IndexFunc(r.Failures, func(f note) bool { return errors.Is(f.cause, cause) })
	}
	if i := causedBy(fault.AlreadyExists); i >= 0 {
		name := term.DottedName(r.Failures[i].Identifier)
		p.Line("To keep what is here, add --take %s. To discard it, add --take %s.",
			shell.Quote(name+"="+spec.TakeTarget), shell.Quote(name+"="+spec.TakeSource))
	}
	if causedBy(errSourceChanged) >= 0 {
		p.Line("Stop the source's writers first or, to catch up later, add --allow-changes.")
	}
	if r.RunID != "" {
		p.Line("The failed run is %s. Its branch, run/%[1]s, can be deleted.", r.RunID)
	}
}
