package iceberg

import (
	"context"
	"slices"

	icebergo "github.com/apache/iceberg-go"
)

// LiveManifests returns, in order, those of a snapshot's manifests that may list a live file.
func (f *Files) LiveManifests(ctx context.Context, t *Table, s *Snapshot) ([]icebergo.ManifestFile, error) {
	manifests, err := f.manifestsOf(ctx, t, s)
	return slices.DeleteFunc(slices.Clone(manifests), func(m icebergo.ManifestFile) bool { return !mayHoldLiveFiles(m) }), err
}

// LiveFiles returns, in order, the live files of one of t's manifests.
func (f *Files) LiveFiles(ctx context.Context, t *Table, m icebergo.ManifestFile) ([]*File, error) {
	files, err := f.entries(ctx, t, m)
	return slices.DeleteFunc(slices.Clone(files), func(file *File) bool { return !file.live() }), err
}

// ListedAsAdded reports whether the file's manifest added it, rather than carrying it over.
func (f *File) ListedAsAdded() bool { return f.entry.Status() == icebergo.EntryStatusADDED }

// Value returns the value of the spec's field at this position, as iceberg-go read it.
func (p *Partition) Value(position int) any { return p.values[position] }
