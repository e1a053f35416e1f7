package iceberg

import (
	"context"
	"slices"

	icebergo "github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"
)

// FileDiff is how the live files of two snapshots differ.
type FileDiff struct {
	Added, Removed []*File
	// Kept pairs the two listings of each file that is live in both, but through different manifests.
	Kept [][2]*File
	// SharedSequence is the highest sequence number of a manifest that both have.
	SharedSequence int64
	// HadDeletes is set if the first snapshot has delete files, so that a compaction may drop rows that they hid.
	HadDeletes bool
}

// Diff compares the current snapshots of two versions of a table, either of
// which may be nil. It reads only the manifests that they do not share.
func (f *Files) Diff(ctx context.Context, from, to *Table) (FileDiff, error) {
	current := func(t *Table) *Snapshot {
		if t == nil {
			return nil
		}
		return t.Current()
	}
	return f.diff(ctx, from, current(from), to, current(to))
}

func (f *Files) diff(ctx context.Context, from *Table, fromSnapshot *Snapshot, to *Table, toSnapshot *Snapshot) (d FileDiff, err error) {
	if fromSnapshot != nil && toSnapshot != nil && fromSnapshot.ID == toSnapshot.ID && fromSnapshot.ManifestList == toSnapshot.ManifestList {
		return FileDiff{SharedSequence: toSnapshot.SequenceNumber}, nil
	}
	before, err := f.manifestsOf(ctx, from, fromSnapshot)
	if err != nil {
		return d, err
	}
	after, err := f.manifestsOf(ctx, to, toSnapshot)
	if err != nil {
		return d, err
	}
	shared := make(map[string]bool, len(before))
	for _, m := range before {
		shared[m.FilePath()] = false
		d.HadDeletes = d.HadDeletes || listsDeletes(m)
	}
	for _, m := range after {
		if _, both := shared[m.FilePath()]; both {
			shared[m.FilePath()] = true
			d.SharedSequence = max(d.SharedSequence, m.SequenceNum())
		}
	}
	unshared := func(m icebergo.ManifestFile) bool { return !shared[m.FilePath()] && mayHoldLiveFiles(m) }
	oldFiles, err := f.filesOf(ctx, from, before, unshared, (*File).live)
	if err != nil {
		return d, err
	}
	newFiles, err := f.filesOf(ctx, to, after, unshared, (*File).live)
	if err != nil {
		return d, err
	}
	d.pair(oldFiles, newFiles)
	return d, nil
}

// pair matches listings one to one, so a file that is listed twice counts twice.
func (d *FileDiff) pair(oldFiles, newFiles []*File) {
	unmatched := make(map[FileID][]*File, len(oldFiles))
	for _, file := range oldFiles {
		unmatched[file.ID()] = append(unmatched[file.ID()], file)
	}
	for _, file := range newFiles {
		if old := unmatched[file.ID()]; len(old) > 0 {
			d.Kept, unmatched[file.ID()] = append(d.Kept, [2]*File{old[0], file}), old[1:]
		} else {
			d.Added = append(d.Added, file)
		}
	}
	for _, file := range oldFiles {
		if slices.Contains(unmatched[file.ID()], file) {
			d.Removed = append(d.Removed, file)
		}
	}
}

// filesOf returns, in order, the wanted entries of the wanted manifests.
func (f *Files) filesOf(ctx context.Context, t *Table, manifests []icebergo.ManifestFile,
	wantManifest func(icebergo.ManifestFile) bool, wantFile func(*File) bool,
) ([]*File, error) {
	perManifest := make([][]*File, len(manifests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for i, m := range manifests {
		if !wantManifest(m) {
			continue
		}
		group.Go(func() error {
			entries, err := f.entries(ctx, t, m)
			for _, file := range entries {
				if wantFile(file) {
					perManifest[i] = append(perManifest[i], file)
				}
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(perManifest...), err
}
