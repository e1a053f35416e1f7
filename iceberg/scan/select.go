package scan

import (
	"context"
	"slices"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/memory"
	"github.com/icefork/icefork/iceberg/tableio"
)

// TasksWhere returns the tasks of the data files that are wanted. Call it within a Scope.
func (p *Plan) TasksWhere(
	ctx context.Context, files *tableio.Files, wanted func(*manifest.Entry) bool,
) ([]*Task, error) {
	ctx, account, done := files.Account(ctx)
	defer done()
	return p.tasksIn(ctx, files, account, func(*manifest.Manifest, *partitioning) bool { return true }, wanted)
}

// WithoutFiles returns those of some partitions in which the plan has no data file.
func (p *Plan) WithoutFiles(
	ctx context.Context, files *tableio.Files, partitions []*manifest.Partition,
) ([]*manifest.Partition, error) {
	manifests, err := files.LiveManifests(ctx, p.table, p.table.Current())
	if err != nil {
		return nil, err
	}
	empty := map[string]*manifest.Partition{}
	for _, partition := range partitions {
		empty[partition.Key] = partition
	}
	manifests = slices.DeleteFunc(manifests, func(m *manifest.Manifest) bool {
		return m.ListsDeletes() || !mayListAny(m, p.specs[m.SpecID], empty)
	})
	for e, err := range files.Entries(ctx, p.table, manifests, manifest.Partitions) {
		if err != nil {
			return nil, err
		}
		if e.IsLive() {
			delete(empty, e.Partition.Key)
		}
		if len(empty) == 0 {
			break
		}
	}
	hasFiles := func(p *manifest.Partition) bool { return empty[p.Key] == nil }
	return slices.DeleteFunc(slices.Clone(partitions), hasFiles), nil
}

// tasksIn returns the tasks of the wanted files in the wanted manifests. The plan may be nil.
func (p *Plan) tasksIn(
	ctx context.Context, files *tableio.Files, account *memory.Account,
	mayBeIn func(*manifest.Manifest, *partitioning) bool, wanted func(*manifest.Entry) bool,
) ([]*Task, error) {
	const bytesPerTask, bytesPerColumn = 600, 200
	if p == nil || len(p.snapshots) == 0 {
		return nil, nil
	}
	snapshot := p.snapshots[0]
	manifests, err := files.LiveManifests(ctx, p.table, snapshot)
	if err != nil {
		return nil, err
	}
	manifests = slices.DeleteFunc(manifests, func(m *manifest.Manifest) bool {
		return !p.wantsManifest(snapshot, m) || !mayBeIn(m, p.specs[m.SpecID])
	})
	var tasks []*Task
	for e, err := range files.Entries(ctx, p.table, manifests, manifest.Everything) {
		if err != nil {
			return nil, err
		}
		if !e.IsLive() || !p.wantsFile(snapshot, e) || !wanted(e) {
			continue
		}
		if err := account.Take(ctx, int64(bytesPerTask+len(e.Path)+bytesPerColumn*len(e.ValueCounts))); err != nil {
			return nil, err
		}
		tasks = append(tasks, &Task{File: e})
	}
	if len(tasks) == 0 {
		return nil, nil
	}
	return tasks, p.attachDeletes(ctx, files, tasks)
}
