package merge

import (
	"cmp"
	"context"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
)

// equateViewCopies edits the base's and the source's entries, so that a merge does not take retargeting for a change.
func equateViewCopies(ctx context.Context, files *tableio.Files, entries map[entry.Key]conflict.Sides) error {
	// A rename puts the versions of a view under several keys.
	views := map[string]*conflict.Sides{}
	of := func(e *entry.Entry) *conflict.Sides {
		if !isView(e) {
			return &conflict.Sides{}
		}
		if views[e.UUID] == nil {
			views[e.UUID] = &conflict.Sides{}
		}
		return views[e.UUID]
	}
	for _, s := range entries {
		of(s.Base).Base, of(s.Source).Source, of(s.Target).Target = s.Base, s.Source, s.Target
	}
	standIns := map[*entry.Entry]*entry.Entry{}
	for _, s := range views {
		if err := findStandIns(ctx, files, *s, standIns); err != nil {
			return err
		}
	}
	for key, s := range entries {
		s.Base, s.Source = cmp.Or(standIns[s.Base], s.Base), cmp.Or(standIns[s.Source], s.Source)
		entries[key] = s
	}
	return nil
}

func findStandIns(
	ctx context.Context, files *tableio.Files, s conflict.Sides, standIns map[*entry.Entry]*entry.Entry,
) error {
	var originals [3]string
	for i, e := range [...]*entry.Entry{s.Base, s.Source, s.Target} {
		view, err := readView(ctx, files, e)
		if err != nil {
			return err
		}
		if view != nil {
			originals[i] = view.Original(e.MetadataLocation)
		}
	}
	base, source, target := originals[0], originals[1], originals[2]
	switch {
	case source != "" && source == target:
		// A branch that still has the original takes the copy, and then no longer differs from its upstream.
		if target == s.Target.MetadataLocation && entry.SameContent(s.Base, s.Target) {
			return nil
		}
		standIns[s.Source] = s.Target
		if base == target {
			standIns[s.Base] = s.Target
		}
	case base != "" && base == target:
		standIns[s.Base] = s.Target
	case base != "" && base == source:
		standIns[s.Base] = s.Source
	}
	return nil
}

// readView returns nil for no entry, and for a damaged file, which must not keep a view from being replaced or dropped.
func readView(ctx context.Context, files *tableio.Files, e *entry.Entry) (*iceberg.View, error) {
	if e == nil {
		return nil, nil
	}
	view, err := files.View(ctx, e.MetadataLocation)
	if tableio.IsBadFile(err) {
		return nil, nil
	}
	return view, err
}
