package branching

import (
	"context"
	"iter"
	"strings"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/iceberg/entry"
)

// After all its entries, a tree holds an index from UUID to name, which finds a
// renamed table in O(log n). An index key is indexStart, the UUID, and the
// entry's key. With no entry's key, it records that a schema-only table was
// dropped, since that mark has no entry left to live in.
const (
	indexStart = "\xff"
	indexed    = "\x01"
)

func indexKey(uuid string, key entry.Key) string { return indexStart + uuid + "/" + string(key) }

// State is the lake at one commit.
type State struct {
	tree tree.Tree
	// reader, if set, has some of the entries hidden from it. To every method they are then missing.
	reader *access.Rights
}

func (l *Lake) stateOf(c *store.Commit) State {
	return State{tree: tree.Tree{Nodes: l.store, Root: c.Tree}}
}

// Get returns the entry at key, or nil.
func (s State) Get(ctx context.Context, key entry.Key) (*entry.Entry, error) {
	stored, err := s.tree.Get(ctx, string(key))
	if err != nil {
		return nil, err
	}
	e, err := entry.Decode(stored)
	return s.show(key, e), err
}

// Scan yields, in order, the entries whose keys begin with prefix and are greater than after.
func (s State) Scan(ctx context.Context, prefix string, after entry.Key) iter.Seq2[entry.Item, error] {
	return func(yield func(entry.Item, error) bool) {
		for pair, err := range s.tree.Scan(ctx, prefix, string(after)) {
			if strings.HasPrefix(pair.Key, indexStart) {
				return
			}
			item := entry.Item{Key: entry.Key(pair.Key)}
			if err == nil {
				item.Entry, err = entry.Decode(pair.Value)
			}
			if item.Entry = s.show(item.Key, item.Entry); item.Entry == nil && err == nil {
				continue
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

// FirstBeneath returns the first entry inside a namespace. Its key is "" if there is none.
func (s State) FirstBeneath(ctx context.Context, namespace entry.Key) (entry.Item, error) {
	for item, err := range s.Scan(ctx, entry.Beneath(namespace.Identifier().Namespace), "") {
		return item, err
	}
	return entry.Item{}, nil
}

// keysOf returns the names that a UUID has. Only registering a table twice gives it more than one.
func (s State) keysOf(ctx context.Context, uuid string) ([]entry.Key, error) {
	var keys []entry.Key
	prefix := indexKey(uuid, "")
	for pair, err := range s.tree.Scan(ctx, prefix, prefix) {
		if err != nil {
			return nil, err
		}
		if key := entry.Key(pair.Key[len(prefix):]); s.reader == nil || s.reader.Reads(namespaceOf(key)) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (s State) droppedSchemaOnly(ctx context.Context, uuid string) (bool, error) {
	mark, err := s.tree.Get(ctx, indexKey(uuid, ""))
	return mark != "", err
}

// transition is what becomes of one key. Nil means no entry.
type transition struct {
	key           entry.Key
	before, after *entry.Entry
}

// transitionsTo yields, in order, how the entries at keys greater than after differ in to.
func (s State) transitionsTo(ctx context.Context, to State, after entry.Key) iter.Seq2[transition, error] {
	return func(yield func(transition, error) bool) {
		for difference, err := range tree.Diff(ctx, s.tree, to.tree, string(after)) {
			if strings.HasPrefix(difference.Key, indexStart) {
				return
			}
			t := transition{key: entry.Key(difference.Key)}
			if err == nil {
				t.before, err = entry.Decode(difference.From)
			}
			if err == nil {
				t.after, err = entry.Decode(difference.To)
			}
			if t.before, t.after = s.show(t.key, t.before), to.show(t.key, t.after); t.before == nil && t.after == nil && err == nil {
				continue
			}
			if !yield(t, err) || err != nil {
				return
			}
		}
	}
}

// treeEdits turns transitions into edits of the entries and of the index.
func treeEdits(transitions []transition) map[string]string {
	edits := map[string]string{}
	for _, t := range transitions {
		edits[string(t.key)] = t.after.Encode()
		if left := uuidOf(t.before); left != "" && left != uuidOf(t.after) {
			edits[indexKey(left, t.key)] = ""
			if t.before.SchemaOnly {
				edits[indexKey(left, "")] = indexed
			}
		}
	}
	for _, t := range transitions {
		if arrived := uuidOf(t.after); arrived != "" && arrived != uuidOf(t.before) {
			edits[indexKey(arrived, t.key)] = indexed
			edits[indexKey(arrived, "")] = ""
		}
	}
	return edits
}

// with returns the state after the transitions, in memory only.
func (s State) with(ctx context.Context, scratch *tree.Overlay, transitions []transition) (State, error) {
	root, err := scratch.Apply(ctx, s.tree.Root, treeEdits(transitions))
	return State{tree: tree.Tree{Nodes: scratch, Root: root}}, err
}

func uuidOf(e *entry.Entry) string {
	if e == nil {
		return ""
	}
	return e.UUID
}

func bytesGained(transitions []transition) (gained int64) {
	for _, t := range transitions {
		if t.after != nil {
			gained += t.after.Bytes
		}
		if t.before != nil {
			gained -= t.before.Bytes
		}
	}
	return gained
}
