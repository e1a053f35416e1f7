package tree

// Children returns the subtrees of a node, or nothing for a leaf.
func (n *Node) Children() (children []Pointer) {
	for _, it := range n.items {
		if n.level > 0 {
			children = append(children, it.child)
		}
	}
	return children
}

// Pairs returns the pairs of a leaf, or nothing for another node.
func (n *Node) Pairs() (pairs []Pair) {
	for _, it := range n.items {
		if n.level == 0 {
			pairs = append(pairs, Pair{it.key, it.value})
		}
	}
	return pairs
}
