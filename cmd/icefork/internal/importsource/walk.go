package importsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/spec"
)

// maxDepth ends the walk of a catalog whose namespaces nest without end. Icefork takes fewer levels.
const maxDepth = 32

// Listing is what a catalog has, without the locations.
type Listing struct {
	Entries  []Entry
	Problems []Problem
	// Flat is the catalog's error, if it does not support listing nested namespaces.
	Flat error
}

type walk struct {
	*Catalog
	filter Filter

	mu      sync.Mutex
	listing Listing
	seen    map[string]bool
	// waiting holds the namespaces that have been found and not yet visited.
	waiting []Entry
}

// List finds all that passes the filter, and the enclosing namespaces. It fails only if the catalog cannot be listed at
// all. An error in one namespace goes in the listing's Problems.
func (c *Catalog) List(ctx context.Context, filter Filter) (Listing, error) {
	w := &walk{Catalog: c, filter: filter, seen: map[string]bool{}}
	var top []Entry
	for _, levels := range filter.Namespaces {
		top = append(top, namespaceEntry(levels))
	}
	if len(top) == 0 {
		var err error
		if top, err = c.children(ctx, nil); err != nil {
			return Listing{}, fmt.Errorf("cannot list the namespaces: %w", err)
		}
	}
	w.add(top)
	for len(w.waiting) > 0 {
		level := w.waiting
		w.waiting = nil
		if err := w.each(ctx, level, w.visit); err != nil {
			return Listing{}, err
		}
	}
	err := w.each(ctx, Enclosing(w.listing.Entries), w.visitEnclosing)
	return w.listing, err
}

func (w *walk) each(ctx context.Context, namespaces []Entry, visit func(context.Context, Entry) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(w.parallel)
	for _, namespace := range namespaces {
		group.Go(func() error {
			err := visit(inner, namespace)
			if err == nil || errors.Is(err, ErrUnreachable) {
				return err
			}
			w.update(func(l *Listing) { l.Problems = append(l.Problems, Problem{namespace.Identifier, err}) })
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (w *walk) update(change func(*Listing)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.listing)
}

// add skips a name that it has seen, since pages may overlap while the catalog changes.
func (w *walk) add(entries []Entry) {
	w.update(func(l *Listing) {
		for _, e := range entries {
			key := string(e.Kind) + " " + spec.JoinName(e.Path())
			if w.seen[key] || !w.filter.Passes(e) {
				continue
			}
			w.seen[key] = true
			if e.Kind == spec.KindNamespace {
				w.waiting = append(w.waiting, e)
			} else {
				l.Entries = append(l.Entries, e)
			}
		}
	})
}

func (w *walk) visit(ctx context.Context, namespace Entry) (err error) {
	if len(namespace.Namespace) > maxDepth {
		return fmt.Errorf("it is more than %d levels deep", maxDepth)
	}
	if namespace.Properties, err = w.properties(ctx, namespace.Namespace); err != nil {
		return err
	}
	w.update(func(l *Listing) { l.Entries = append(l.Entries, namespace) })
	tables, tablesErr := w.relations(ctx, spec.KindTable, namespace.Namespace)
	views, viewsErr := w.relations(ctx, spec.KindView, namespace.Namespace)
	children, err := w.children(ctx, namespace.Namespace)
	if isUnsupported(err) {
		w.update(func(l *Listing) { l.Flat = err })
		err = nil
	}
	w.add(slices.Concat(tables, views, children))
	if err = cmp.Or(tablesErr, viewsErr, err); err != nil {
		return fmt.Errorf("cannot list what it holds: %w", err)
	}
	return nil
}

// visitEnclosing adds a namespace that was not asked for. If the source hides the namespace, or only implies it, the
// namespace gets no properties.
func (w *walk) visitEnclosing(ctx context.Context, namespace Entry) (err error) {
	namespace.Properties, err = w.properties(ctx, namespace.Namespace)
	if status := statusOf(err); err != nil && status != http.StatusForbidden && status != http.StatusNotFound {
		return err
	}
	w.update(func(l *Listing) { l.Entries = append(l.Entries, namespace) })
	return nil
}
