// Package state is the lake at one commit: its entries by name and by UUID, what a caller may see of them, and the
// changes between two states. It knows the layout of the tree, and nothing of refs or files.
package state
