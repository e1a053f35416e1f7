package retention

import "fmt"

// walker visits each vertex below some roots once in each pass.
type walker struct {
	*graph
	visited []uint32
	pass    uint32
}

func (g *graph) walker() *walker { return &walker{graph: g, visited: make([]uint32, len(g.kinds))} }

// walk makes a pass, and tells visit through which entry it came to each vertex.
func (w *walker) walk(visit func(v, through vertex), roots ...vertex) {
	w.pass++
	for _, root := range roots {
		w.descend(root, none, visit)
	}
}

func (w *walker) descend(v, through vertex, visit func(v, through vertex)) {
	if w.visited[v] == w.pass {
		return
	}
	if w.visited[v] = w.pass; w.kinds[v] == treeEntry {
		through = v
	}
	visit(v, through)
	for _, child := range w.children[v] {
		w.descend(child, through, visit)
	}
}

// reached reports whether the last pass came to v.
func (w *walker) reached(v vertex) bool { return w.visited[v] == w.pass }

// damageBelow describes what is missing or malformed beneath the roots.
func (w *walker) damageBelow(roots ...vertex) (found []error) {
	w.walk(func(v, through vertex) {
		switch err := w.damage[v]; {
		case err != nil && through != none:
			found = append(found, fmt.Errorf("%s: %w", w.entries[through].Key, err))
		case err != nil:
			found = append(found, err)
		}
	}, roots...)
	return found
}
