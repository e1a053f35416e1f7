package tree

import (
	"context"
	"iter"
)

// Difference is a key whose value differs between two trees. "" means that a tree lacks the key.
type Difference struct {
	Key, From, To string
}

// Diff yields, in order, the differences at keys greater than after. It never
// opens a subtree that both trees share.
func Diff(ctx context.Context, from, to Tree, after string) iter.Seq2[Difference, error] {
	return func(yield func(Difference, error) bool) {
		left, right := newCursor(from, after), newCursor(to, after)
		for {
			difference, found, err := nextDifference(ctx, left, right)
			if err != nil {
				yield(Difference{}, err)
				return
			}
			if !found || !yield(difference, nil) {
				return
			}
		}
	}
}

func nextDifference(ctx context.Context, left, right *cursor) (d Difference, found bool, err error) {
	for err == nil {
		l, leftHeight := left.peek()
		r, rightHeight := right.peek()
		switch {
		case l == nil && r == nil:
			return d, false, nil
		case leftHeight > 0 && rightHeight > 0 && l.child.Hash == r.child.Hash:
			left.skip()
			right.skip()
		case leftHeight > 0 && leftHeight >= rightHeight:
			err = left.open(ctx)
		case rightHeight > 0:
			err = right.open(ctx)
		case r == nil || l != nil && l.key < r.key:
			left.skip()
			return Difference{Key: l.key, From: l.value}, true, nil
		case l == nil || r.key < l.key:
			right.skip()
			return Difference{Key: r.key, To: r.value}, true, nil
		default:
			left.skip()
			right.skip()
			if l.value != r.value {
				return Difference{Key: l.key, From: l.value, To: r.value}, true, nil
			}
		}
	}
	return d, false, err
}

// cursor walks a tree in order, and can step over a whole subtree.
type cursor struct {
	nodes Reader
	from  string
	// path holds what is left of each node between the root and the position.
	path []Node
}

func newCursor(t Tree, after string) *cursor {
	c := &cursor{nodes: t.Nodes, from: after + "\x00"}
	if t.Root.ID != 0 {
		c.path = []Node{{level: maxLevel + 1, items: []item{{child: t.Root}}}}
	}
	return c
}

// peek returns the next item, or nil at the end. Its height is 0 for a pair, and more for a subtree.
func (c *cursor) peek() (next *item, height int) {
	for len(c.path) > 0 {
		if top := &c.path[len(c.path)-1]; len(top.items) > 0 {
			return &top.items[0], top.level
		}
		c.path = c.path[:len(c.path)-1]
	}
	return nil, 0
}

func (c *cursor) skip() {
	top := &c.path[len(c.path)-1]
	top.items = top.items[1:]
}

// open replaces the next item, a subtree, with its contents.
func (c *cursor) open(ctx context.Context) error {
	next, _ := c.peek()
	n, err := c.nodes.Node(ctx, next.child)
	if err != nil {
		return err
	}
	c.skip()
	first, _ := n.search(c.from)
	c.path = append(c.path, Node{level: n.level, items: n.items[first:]})
	return nil
}
