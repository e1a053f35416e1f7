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
	// Flat is the catalog's refusal to list namespaces within namespaces, if it gave one.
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

// List finds all that passes the filter, with the namespaces around it. Its error is that of a
// catalog which cannot be listed at all; what concerns one namespace is among the problems.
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
	for w.found(top); len(w.waiting) > 0; {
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
			w.note(func(l *Listing) { l.Problems = append(l.Problems, Problem{namespace.Identifier, err}) })
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (w *walk) note(change func(*Listing)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.listing)
}

// found takes each name once, since pages may overlap while the catalog changes.
func (w *walk) found(entries []Entry) {
	w.note(func(l *Listing) {
		for _, e := range entries {
			key := string(e.Kind) + " " + spec.JoinName(e.Path())
			if w.seen[key] || !w.filter.Passes(e) {
				continue
			}
			if w.seen[key] = true; e.Kind == spec.KindNamespace {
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
	w.note(func(l *Listing) { l.Entries = append(l.Entries, namespace) })
	tables, tablesErr := w.relations(ctx, spec.KindTable, namespace.Namespace)
	views, viewsErr := w.relations(ctx, spec.KindView, namespace.Namespace)
	children, err := w.children(ctx, namespace.Namespace)
	if isUnsupported(err) {
		w.note(func(l *Listing) { l.Flat, err = err, nil })
	}
	w.found(slices.Concat(tables, views, children))
	if err = cmp.Or(tablesErr, viewsErr, err); err != nil {
		return fmt.Errorf("cannot list what it holds: %w", err)
	}
	return nil
}

// visitEnclosing does without the properties of a namespace that was not asked for, and that the source keeps to itself
// or only implies.
func (w *walk) visitEnclosing(ctx context.Context, namespace Entry) (err error) {
	namespace.Properties, err = w.properties(ctx, namespace.Namespace)
	if status := statusOf(err); err != nil && status != http.StatusForbidden && status != http.StatusNotFound {
		return err
	}
	w.note(func(l *Listing) { l.Entries = append(l.Entries, namespace) })
	return nil
}
