package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const maxProblems = 1000

// checkingGraph also looks for each data and delete file.
func (k *Keeper) checkingGraph() *graph {
	g := k.newGraph()
	g.onFile = func(ctx context.Context, file tableio.FileRef) error {
		size, err := k.lake.Files().Warehouse().Size(ctx, file.Location)
		if err == nil && file.IsData && size < file.Bytes {
			err = fault.BadRequest.Errorf("%s has %d bytes, and its manifest says %d", file.Location, size, file.Bytes)
		}
		return err
	}
	return g
}

// Verify checks, from what is stored and not from caches, every commit's hash and
// links, and the trees and files of all that has not been collected. A read that fails is an error, and no problem.
func (k *Keeper) Verify(ctx context.Context) (spec.Verification, error) {
	if err := access.Of(ctx).Administer("verify the lake"); err != nil {
		return spec.Verification{}, err
	}
	// A collection that sets its horizon meanwhile deletes what was being looked for.
	for {
		before, err := k.lake.Store().Horizon(ctx)
		if err != nil {
			return spec.Verification{}, err
		}
		result, err := k.verify(ctx)
		if err != nil || result.ProblemCount == 0 {
			return result, err
		}
		if after, err := k.lake.Store().Horizon(ctx); err != nil || after == before {
			return result, err
		}
	}
}

func (k *Keeper) verify(ctx context.Context) (result spec.Verification, err error) {
	result.Problems = []spec.Problem{}
	note := func(p spec.Problem) {
		if result.ProblemCount++; len(result.Problems) < maxProblems {
			result.Problems = append(result.Problems, p)
		}
	}
	s := k.lake.Store()
	refs, err := s.AllRefs(ctx)
	if err != nil {
		return result, err
	}
	g, heads := k.checkingGraph(), map[int64]vertex{}
	if _, err := g.addRoots(ctx, roots{}); err != nil {
		return result, err
	}
	var trees []vertex
	active := map[int64]bool{}
	for _, r := range refs {
		heads[r.HeadID], active[r.HeadID] = none, active[r.HeadID] || r.State == spec.StateActive
		if len(r.HeadHash) == 0 {
			note(spec.Problem{
				Message: fmt.Sprintf("the head of the %s %s is missing", r.Kind, r.Name), Refs: []string{string(r.Name)},
			})
		}
	}
	err = eachID(ctx, s.AllCommitIDs, func(id int64) error {
		result.Commits++
		var c *store.Commit
		damage := g.read(ctx, func() (err error) {
			c, err = checkCommit(ctx, s, id)
			return err
		})
		if err := g.err(ctx); err != nil {
			return err
		}
		if damage != nil {
			p := spec.Problem{Message: damage.Error()}
			for _, r := range refs {
				if r.HeadID == id {
					p.Refs = append(p.Refs, string(r.Name))
				}
			}
			note(p)
			return nil
		}
		if collected, err := s.Collected(ctx, c); collected && !active[id] || err != nil {
			return err
		}
		tree, err := g.addCommit(ctx, c)
		if _, isHead := heads[id]; isHead {
			heads[id] = tree
		}
		trees = append(trees, tree)
		return err
	})
	if err != nil {
		return result, err
	}
	result.TreeNodes, result.Files = int64(len(g.treeNodes)), g.countFiles()
	maps.Copy(g.damage, g.doubts)
	for _, p := range g.problems(refs, heads, trees) {
		note(p)
	}
	return result, nil
}

func checkCommit(ctx context.Context, s *store.Store, id int64) (*store.Commit, error) {
	c, err := s.CommitUncached(ctx, id)
	if err != nil {
		return nil, err
	}
	var linked []ref.Hash
	for _, parentID := range []int64{c.ParentID, c.MergedID} {
		if parentID == 0 {
			continue
		}
		parent, err := s.Commit(ctx, parentID)
		if errors.Is(err, store.ErrNoCommit) {
			return nil, fault.NotFound.Errorf("commit %s is damaged: a parent of it is missing", c.Hash)
		}
		if store.IsDamage(err) {
			// The parent's own turn reports that.
			return c, nil
		}
		if err != nil {
			return nil, err
		}
		linked = append(linked, parent.Hash)
	}
	if !slices.Equal(linked, c.Parents) {
		return nil, fault.BadRequest.Errorf("commit %s is damaged: it is linked to other parents than its body names", c.Hash)
	}
	return c, nil
}

// problems lists the damage, that which affects refs first.
func (g *graph) problems(refs []store.Ref, heads map[int64]vertex, trees []vertex) []spec.Problem {
	if len(g.damage) == 0 {
		return nil
	}
	affected, tables := map[vertex][]string{}, map[vertex]map[entry.Key]bool{}
	w := g.walker()
	walk := func(name string, roots ...vertex) {
		w.walk(func(v, through vertex) {
			if g.damage[v] == nil {
				return
			}
			if tables[v] == nil {
				tables[v] = map[entry.Key]bool{}
			}
			if through != none {
				tables[v][g.entries[through].Key] = true
			}
			if name != "" {
				affected[v] = append(affected[v], name)
			}
		}, roots...)
	}
	walk("", trees...)
	for _, r := range refs {
		walk(string(r.Name), heads[r.HeadID])
	}
	var problems []spec.Problem
	for _, v := range slices.Sorted(maps.Keys(g.damage)) {
		p := spec.Problem{Message: g.damage[v].Error(), Refs: affected[v]}
		for _, key := range slices.Sorted(maps.Keys(tables[v])) {
			p.Tables = append(p.Tables, key.Identifier())
		}
		problems = append(problems, p)
	}
	slices.SortStableFunc(problems, func(a, b spec.Problem) int { return cmp.Compare(len(b.Refs), len(a.Refs)) })
	return problems
}

// CheckIntact refuses a table's metadata file if a collection has deleted anything that it needs. None may be running.
func CheckIntact(ctx context.Context, lake *branching.Lake, location string) error {
	if horizon, err := lake.Store().Horizon(ctx); err != nil || horizon.SetAt == 0 {
		return err
	}
	keeper := New(lake)
	defer keeper.Close()
	g := keeper.checkingGraph()
	document := g.addDocument(ctx, location, true)
	if err := g.err(ctx); err != nil {
		return err
	}
	damage := cmp.Or(g.walker().damageBelow(document)...)
	if errors.Is(damage, fault.NotFound) {
		return fault.Gone.Errorf("that version of the table has been garbage-collected: %v", damage)
	}
	return damage
}
