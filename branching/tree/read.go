package tree

import (
	"context"
	"iter"
	"strings"
)

// Pair is one key with its value.
type Pair struct {
	Key, Value string
}

// Tree is one version of the map, and the Reader of its nodes.
type Tree struct {
	Nodes Reader
	Root  Pointer
}

// Get returns the value of key, or "" if the tree does not hold it.
func (t Tree) Get(ctx context.Context, key string) (string, error) {
	for p := t.Root; p.ID != 0; {
		n, err := t.Nodes.Node(ctx, p)
		if err != nil {
			return "", err
		}
		i, found := n.search(key)
		if i == len(n.items) || n.level == 0 && !found {
			break
		}
		if n.level == 0 {
			return n.items[i].value, nil
		}
		p = n.items[i].child
	}
	return "", nil
}

// Scan yields, in order, the pairs whose keys begin with prefix and are greater than after.
func (t Tree) Scan(ctx context.Context, prefix, after string) iter.Seq2[Pair, error] {
	return func(yield func(Pair, error) bool) {
		if t.Root.ID == 0 {
			return
		}
		_, err := t.scan(ctx, t.Root, max(prefix, after+"\x00"), func(it *item) bool {
			return strings.HasPrefix(it.key, prefix) && yield(Pair{it.key, it.value}, nil)
		})
		if err != nil {
			yield(Pair{}, err)
		}
	}
}

func (t Tree) scan(ctx context.Context, p Pointer, from string, visit func(*item) bool) (more bool, err error) {
	n, err := t.Nodes.Node(ctx, p)
	if err != nil {
		return false, err
	}
	more = true
	for i, _ := n.search(from); more && i < len(n.items); i++ {
		if n.level > 0 {
			more, err = t.scan(ctx, n.items[i].child, from, visit)
		} else {
			more = visit(&n.items[i])
		}
	}
	return more, err
}
