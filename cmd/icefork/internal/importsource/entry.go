package importsource

import (
	"slices"

	"github.com/icefork/icefork/spec"
)

// Entry is a namespace, table or view of a source. A list of files does not tell tables from views, and leaves Kind
// empty.
type Entry struct {
	Kind spec.Kind
	spec.Identifier
	// Location is that of the metadata file.
	Location   string
	Properties map[string]string
}

// Path returns the levels of the entry's namespace, and then its name if it has one.
func (e Entry) Path() []string {
	if e.Name == "" {
		return e.Namespace
	}
	return slices.Concat(e.Namespace, []string{e.Name})
}

// Under reports whether the entry has that path, or lies beneath it.
func (e Entry) Under(path []string) bool {
	own := e.Path()
	return len(path) <= len(own) && slices.Equal(own[:len(path)], path)
}

func namespaceEntry(levels []string) Entry {
	return Entry{Kind: spec.KindNamespace, Identifier: spec.Identifier{Namespace: levels}}
}

// Problem is what went wrong with one name.
type Problem struct {
	spec.Identifier
	Err error
}

// Filter narrows an import to Namespaces, if there are any, and leaves out Excluded. Each name includes all that is
// beneath it.
type Filter struct {
	Namespaces, Excluded [][]string
}

// Passes reports whether an entry is to be imported.
func (f Filter) Passes(e Entry) bool {
	return (len(f.Namespaces) == 0 || slices.ContainsFunc(f.Namespaces, e.Under)) &&
		!slices.ContainsFunc(f.Excluded, e.Under)
}

// Enclosing returns the namespaces that the entries lie in, at any depth, and that are not among them.
func Enclosing(entries []Entry) (missing []Entry) {
	known := map[string]bool{}
	for _, e := range entries {
		if e.Name == "" {
			known[spec.JoinName(e.Namespace)] = true
		}
	}
	for _, e := range entries {
		for depth := range e.Namespace {
			if levels := e.Namespace[:depth+1]; !known[spec.JoinName(levels)] {
				known[spec.JoinName(levels)] = true
				missing = append(missing, namespaceEntry(levels))
			}
		}
	}
	return missing
}
