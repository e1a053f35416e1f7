//go:build conformance && unix

package robustness

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// settlingPatience is how long a replica waits for the database, to learn what became of a COMMIT.
const settlingPatience = 30 * time.Second

// checker holds a history against the branches' final logs, which settle what the clients never learned.
type checker struct {
	*history
	// starts has the commit at which each branch was created, and lines the commits since, oldest first.
	starts map[string]string
	lines  map[string][]spec.Commit
	// authors has the attempt behind each label, and landings the commit of each operation that made one.
	authors  map[string]landing
	landings map[*operation]landing

	problems []string
}

type landing struct {
	*operation
	attempt attempt
	commit  spec.Commit
}

// check returns all that is wrong with a history. It draws each branch that is not linearizable into folder.
func check(h *history, searchTime time.Duration, folder string) []string {
	c := newChecker(h)
	for _, o := range h.Operations {
		c.checkAnswers(o)
		c.checkOutcome(o)
	}
	c.checkFeed()
	c.checkLinearizable(searchTime, folder)
	return c.problems
}

func newChecker(h *history) *checker {
	c := &checker{
		history: h, starts: map[string]string{}, lines: map[string][]spec.Commit{},
		authors: map[string]landing{}, landings: map[*operation]landing{},
	}
	for _, o := range h.Operations {
		for i, a := range o.Attempts {
			c.authors[o.label(i)] = landing{operation: o, attempt: a}
		}
	}
	for _, e := range h.Feed {
		if e.Type == spec.EventBranchCreated {
			c.starts[e.Branch] = e.Hash
		}
	}
	for _, branch := range c.branches() {
		c.readLine(branch)
	}
	return c
}

func (c *checker) branches() []string { return slices.Sorted(maps.Keys(c.Heads)) }

func (c *checker) failf(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

func isExpiry(commit spec.Commit) bool { return strings.HasPrefix(commit.Message, "Expire ") }

func (c *checker) readLine(branch string) {
	for hash := c.Heads[branch]; hash != c.starts[branch]; {
		commit := c.Commits[hash]
		if len(commit.Parents) == 0 {
			c.failf("the log of %s does not lead back to where the feed says it began", branch)
			break
		}
		c.lines[branch], hash = append(c.lines[branch], commit), commit.Parents[0]
	}
	slices.Reverse(c.lines[branch])

	for _, commit := range c.lines[branch] {
		author, known := c.authors[commit.Message]
		first, twice := c.landings[author.operation]
		switch {
		case isExpiry(commit):
		case !known || author.Branch != branch || (author.Kind == opMerge) != (len(commit.Parents) == 2):
			c.failf("nobody asked for the commit %s on %s: %q", commit.Hash, branch, commit.Message)
		case twice:
			c.failf("%s was applied twice: as %s and as %s", author.operation, first.commit.Hash, commit.Hash)
		default:
			author.commit = commit
			c.landings[author.operation] = author
		}
	}
}

// checkAnswers looks for answers that these requests never deserve.
func (c *checker) checkAnswers(o *operation) {
	for i, a := range o.Attempts {
		switch {
		case a.Type == fault.CommitStateUnknown:
			if !c.couldNotSettle(a) {
				c.failf("replica %d did not settle %s, though the database was back in time: %s", a.Replica, o.label(i), a.Error)
			}
		case a.Type == fault.CommitFailed && o.Adds != nil, a.Type == fault.HeadMoved && o.ExpectedHash != "":
			// The model judges these.
		case a.Status == http.StatusGone, a.Status == http.StatusTooManyRequests:
			// A request that stood still can outlive GC's retention, and those that pile up can meet a limit.
		case a.Status/100 == 4:
			c.failf("%s was sound, and got %d %s: %s", o, a.Status, a.Type, a.Error)
		}
	}
}

// couldNotSettle reports whether a replica waited as long as it should, and faults kept it from the database for most
// of that.
func (c *checker) couldNotSettle(a attempt) bool {
	var stalled time.Duration
	for _, f := range c.Faults {
		stalled += max(0, min(f.End, a.Return)-max(f.End-f.Stall, a.Call))
	}
	return a.Return-a.Call >= settlingPatience && stalled > settlingPatience/2
}

// checkOutcome compares what a client was told with what the logs hold.
func (c *checker) checkOutcome(o *operation) {
	l, landed := c.landings[o]
	hash := l.commit.Hash
	if o.Kind == opCreate {
		_, landed = c.Heads[o.Branch]
		hash = c.starts[o.Branch]
	}
	switch outcome := o.outcome(); {
	case o.isRead():
	case !landed:
		// A merge that had nothing to bring names a commit of somebody else, which the model looks at.
		if outcome == acknowledged && (o.Kind != opMerge || !c.wasHead(o.Branch, o.Hash)) {
			c.failf("%s was acknowledged, and is lost", o)
		}
	case outcome == refused || outcome == conflicted:
		c.failf("%s was refused, and yet made %s: %s", o, hash, o.last().Error)
	case l.attempt.Status >= http.StatusBadRequest && l.attempt.Type != fault.CommitStateUnknown:
		c.failf("%s was answered with %d, and yet made %s: %s", l.commit.Message, l.attempt.Status, hash, l.attempt.Error)
	case o.Hash != "" && o.Hash != hash:
		c.failf("%s was answered with the commit %s, but made %s", o, o.Hash, hash)
	}
}

func (c *checker) wasHead(branch, hash string) bool {
	return hash == c.starts[branch] || slices.ContainsFunc(c.lines[branch], func(commit spec.Commit) bool {
		return commit.Hash == hash
	})
}
