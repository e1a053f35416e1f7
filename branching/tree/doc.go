// Package tree is an immutable, ordered, hashed map from strings to strings: a
// prolly tree. A change writes O(log n) nodes, a diff skips equal subtrees, and
// a listing is a range scan.
//
// Its invariant is that the keys alone decide the shape, so equal contents have
// equal hashes whatever edits led to them. The package does not know what keys
// and values mean, or where nodes are stored.
package tree
