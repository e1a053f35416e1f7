//go:build conformance && unix

package robustness

import (
	"reflect"
	"slices"

	"github.com/icefork/icefork/spec"
)

// checkFeed requires one event for each change, in order, and that a follower saw just those.
func (c *checker) checkFeed() {
	for i := 1; i < len(c.Feed); i++ {
		if before, after := c.Feed[i-1].ID, c.Feed[i].ID; after != before+1 {
			c.failf("the feed goes from event %d to %d", before, after)
		}
	}
	for i, seen := range c.Followed {
		if i >= len(c.Feed) || !reflect.DeepEqual(seen, c.Feed[i]) {
			c.failf("a follower of the feed got %+v in place %d, where the feed does not have it", seen, i)
			break
		}
	}

	told, failedRuns := map[string][]string{}, map[string]bool{}
	for _, e := range c.Feed {
		told[e.Branch] = append(told[e.Branch], e.Type+" "+e.Hash)
		if e.Type == spec.EventRunFailed {
			if failedRuns[e.RunID] {
				c.failf("the feed tells twice that the run %s failed", e.RunID)
			}
			failedRuns[e.RunID] = true
		}
	}
	for _, branch := range c.branches() {
		expected := []string{spec.EventBranchCreated + " " + c.starts[branch]}
		for _, commit := range c.lines[branch] {
			expected = append(expected, spec.EventCommit+" "+commit.Hash)
		}
		expected = append(expected, spec.EventBranchDeleted+" "+c.Heads[branch])
		if !slices.Equal(told[branch], expected) {
			c.failf("the feed's %d events of %s are not the %d that its log calls for", len(told[branch]), branch, len(expected))
		}
	}
	for _, o := range c.Operations {
		if _, exists := c.Heads[o.Branch]; o.Kind == opCreate && !exists && told[o.Branch] != nil {
			c.failf("the feed tells of %s, which never existed", o.Branch)
		}
	}
}
