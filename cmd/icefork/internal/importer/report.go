package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// importReport is the answer of an import. With failures nothing has landed, and the entries say what would have.
type importReport struct {
	Target string `json:"target"`
	DryRun bool   `json:"dry-run,omitempty"`
	RunID  string `json:"run-id,omitempty"`
	// Hash is the commit that landed, if one did.
	Hash     string          `json:"hash,omitempty"`
	Entries  []spec.Imported `json:"entries"`
	Failures []importNote    `json:"failures"`
	Warnings []importNote    `json:"warnings"`

	mu sync.Mutex
}

type importNote struct {
	Identifier spec.Identifier `json:"identifier,omitzero"`
	Message    string          `json:"message"`
	// Conflict is set for a name that something else has, a write on both sides, and a broken rule.
	Conflict bool `json:"conflict,omitempty"`
	cause    error
}

func (r *importReport) add(result spec.Imported) {
	if result.Warning != "" {
		r.warn(result.Identifier, result.Warning)
		result.Warning = ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Entries = append(r.Entries, result)
}

func (r *importReport) fail(id spec.Identifier, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Failures = append(r.Failures, importNote{
		Identifier: id, Message: err.Error(), Conflict: errors.Is(err, fault.AlreadyExists), cause: err,
	})
}

// failAll takes the conflicts and violations of a refused commit, and returns any other error.
func (r *importReport) failAll(err error) error {
	refusal := term.AsFailure(err)
	for _, c := range refusal.Conflicts {
		r.Failures = append(r.Failures, importNote{Identifier: c.Identifier, Message: c.Message, Conflict: true})
	}
	for _, v := range refusal.Violations {
		r.Failures = append(r.Failures, importNote{Identifier: v.Identifier, Message: v.Message, Conflict: true})
	}
	if len(r.Failures) > 0 {
		return nil
	}
	return err
}

func (r *importReport) warn(id spec.Identifier, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The source is read twice.
	if len(id.Namespace) > 0 || !slices.ContainsFunc(r.Warnings, func(w importNote) bool { return w.Message == message }) {
		r.Warnings = append(r.Warnings, importNote{Identifier: id, Message: message})
	}
}

func (r *importReport) landed(run spec.Run) {
	if r.Hash = run.Hash; run.Outcome == nil {
		return
	}
	for _, w := range run.Outcome.Warnings {
		// To a merge every update is a replacement, and the statuses tell the two apart.
		if w.Code != spec.WarningTableReplaced {
			r.warn(w.Identifier, w.Message)
		}
	}
}

func (r *importReport) sort() {
	slices.SortFunc(r.Entries, func(a, b spec.Imported) int { return compareNames(a.Identifier, b.Identifier) })
	for _, notes := range [][]importNote{r.Failures, r.Warnings} {
		slices.SortStableFunc(notes, func(a, b importNote) int { return compareNames(a.Identifier, b.Identifier) })
	}
}

// tally is as in "2 namespaces, 40 tables added; 1 view unchanged".
func (r *importReport) tally() string {
	var parts []string
	for _, status := range []string{
		spec.ImportAdded, spec.ImportUpdated, spec.ImportReplaced, spec.ImportKept, spec.ImportUnchanged,
	} {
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

// summary words the failures for the run's record.
func (r *importReport) summary() string {
	lines := []string{fmt.Sprintf("the import had %s", term.Count(len(r.Failures), "failure"))}
	for _, row := range noteRows(r.Failures[:min(len(r.Failures), 100)]) {
		lines = append(lines, strings.Join(row, ": "))
	}
	return strings.Join(lines, "\n")
}

func noteRows(notes []importNote) (rows [][]string) {
	for _, note := range notes {
		rows = append(rows, []string{term.DottedName(note.Identifier), note.Message})
	}
	return rows
}

func (r *importReport) print(a *command.App) error {
	r.sort()
	// JSON would print nil as null.
	r.Entries, r.Failures, r.Warnings = append([]spec.Imported{}, r.Entries...), append([]importNote{}, r.Failures...),
		append([]importNote{}, r.Warnings...)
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
	if errors.Is(err, term.ErrReported) && !slices.ContainsFunc(r.Failures, func(f importNote) bool {
		return !f.Conflict
	}) {
		return term.WithStatus(term.ExitConflict, err)
	}
	return err
}

func (r *importReport) printEntries(p *term.Printer) {
	var rows [][]string
	changes := false
	for _, e := range r.Entries {
		if e.Status != spec.ImportUnchanged {
			rows, changes = append(rows, []string{e.Status, string(e.Kind), term.DottedName(e.Identifier)}), changes ||
				e.Status != spec.ImportKept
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

func (r *importReport) printFailures(p *term.Printer) {
	p.Line("cannot import into %s: %s", r.Target, term.Count(len(r.Failures), "failure"))
	p.Blank()
	p.Table("  ", noteRows(r.Failures))
	p.Blank()
	p.Line("Nothing was changed on %s. Mend these, or leave them out with --exclude, and import again.", r.Target)
	causedBy := func(cause error) int {
		return slices.IndexFunc(r.Failures, func(f importNote) bool { return errors.Is(f.cause, cause) })
	}
	if i := causedBy(fault.AlreadyExists); i >= 0 {
		name := term.DottedName(r.Failures[i].Identifier)
		p.Line("To keep what is here, add --take %s. To discard it, add --take %s.",
			engines.ShellQuote(name+"="+spec.TakeTarget), engines.ShellQuote(name+"="+spec.TakeSource))
	}
	if causedBy(errSourceChanged) >= 0 {
		p.Line("Stop the source's writers first or, to catch up later, add --allow-changes.")
	}
	if r.RunID != "" {
		p.Line("The failed run is %s. Its branch, run/%[1]s, can be deleted.", r.RunID)
	}
}
