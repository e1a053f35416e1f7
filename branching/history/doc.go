// Package history is the commit graph: the links of a new commit, merge bases, and the commits that only one side
// has. It reads commits, and knows nothing of refs or of what a commit holds.
package history
