//go:build conformance && unix

package robustness

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/icefork/icefork/spec"
)

// state is a branch as the model has it: a head, and the appends that its tables hold. The zero value is no branch.
//
// Each branch is one object. A merge reads its source at one moment of the call and writes
// its target at another, and so does the creation of a branch. A write can only follow its
// parent in the log, which both holds the log to real time and keeps the search short.
type state struct {
	head    string
	appends appendSet
	rows    rows
}

type appendSet map[*operation]bool

// after returns the state at a commit that brings some appends. Those that are here already count once.
func (s state) after(hash string, brought appendSet) state {
	next := state{head: hash, appends: appendSet{}, rows: rows{}}
	maps.Copy(next.appends, s.appends)
	maps.Copy(next.appends, brought)
	for o := range next.appends {
		for table, count := range o.Adds {
			next.rows[table] += count
		}
	}
	return next
}

func (s state) shows(seen rows) bool {
	for table, count := range seen {
		if s.rows[table] != count {
			return false
		}
	}
	return true
}

func (s state) within(others appendSet) bool {
	for o := range s.appends {
		if !others[o] {
			return false
		}
	}
	return true
}

// meets reports whether the requirements of a write hold.
func (s state) meets(o *operation) bool {
	return s.shows(o.Saw) && (o.ExpectedHash == "" || o.ExpectedHash == s.head)
}

// step is what an operation does to one branch. Unless it creates the branch, that must exist.
type step struct {
	name    string
	creates bool
	allowed func(state) bool
	// head is empty in a step that only looks.
	head   string
	brings appendSet
}

func branchModel() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return state{} },
		Step: func(current, input, _ any) (bool, any) {
			s, next := current.(state), input.(step)
			switch {
			case next.creates != (s.head == ""), !next.creates && !next.allowed(s):
				return false, s
			case next.head == "":
				return true, s
			}
			return true, s.after(next.head, next.brings)
		},
		Equal: func(a, b any) bool {
			return a.(state).head == b.(state).head && maps.Equal(a.(state).rows, b.(state).rows)
		},
		DescribeOperation: func(input, _ any) string { return input.(step).name },
		DescribeState:     func(s any) string { return fmt.Sprintf("%.8s %v", s.(state).head, s.(state).rows) },
	}
}

func (c *checker) checkLinearizable(searchTime time.Duration, folder string) {
	steps := c.steps()
	for _, branch := range c.branches() {
		switch porcupine.CheckOperationsTimeout(branchModel(), steps[branch], searchTime) {
		case porcupine.Ok:
		case porcupine.Unknown:
			c.failf("the search for an order of the %d steps on %s did not end in %s", len(steps[branch]), branch, searchTime)
		case porcupine.Illegal:
			_, info := porcupine.CheckOperationsVerbose(branchModel(), steps[branch], searchTime)
			picture := filepath.Join(folder, branch+".html")
			if err := porcupine.VisualizePath(branchModel(), info, picture); err != nil {
				picture = err.Error()
			}
			c.failf("the history of %s is not linearizable: %s", branch, picture)
		}
	}
}

// steps turns the history into each branch's steps. What failed and left no commit has none.
func (c *checker) steps() map[string][]porcupine.Operation {
	const never = math.MaxInt64
	steps := map[string][]porcupine.Operation{}
	for _, o := range c.Operations {
		call, end := o.Attempts[0].Call, o.last().Return
		if l, landed := c.landings[o]; landed {
			call = l.attempt.Call
		}
		if o.outcome() == unknown {
			end = never
		}
		for branch, s := range c.stepsOf(o) {
			s.name = fmt.Sprintf("%s %.8s %v", o, o.Hash, o.Saw)
			steps[branch] = append(steps[branch], porcupine.Operation{
				ClientId: o.Client, Input: s, Call: int64(call), Return: int64(end),
			})
		}
	}
	for branch, line := range c.lines {
		for _, commit := range line {
			if isExpiry(commit) {
				s := step{name: commit.Message, head: commit.Hash, allowed: isAt(commit.Parents[0])}
				steps[branch] = append(steps[branch], porcupine.Operation{ClientId: clientCount, Input: s, Return: never})
			}
		}
	}
	return steps
}

func isAt(hash string) func(state) bool { return func(s state) bool { return s.head == hash } }

func (c *checker) stepsOf(o *operation) map[string]step {
	if l, landed := c.landings[o]; landed {
		return c.stepsOfCommit(o, l.commit)
	}
	if start, created := c.starts[o.Branch]; created && o.Kind == opCreate {
		return map[string]step{
			o.Source: {allowed: isAt(start)}, o.Branch: {creates: true, head: start, brings: c.appendsIn(start)},
		}
	}
	switch outcome := o.outcome(); {
	case outcome == conflicted:
		return map[string]step{o.Branch: {allowed: func(s state) bool { return !s.meets(o) }}}
	case outcome == acknowledged && o.isRead():
		return map[string]step{o.Branch: {allowed: func(s state) bool {
			return s.shows(o.Saw) && (o.Hash == "" || o.Hash == s.head)
		}}}
	case outcome == acknowledged && o.Kind == opMerge:
		merged := c.appendsIn(o.Hash)
		return map[string]step{
			o.Source: {allowed: func(s state) bool { return s.within(merged) }},
			o.Branch: {allowed: func(s state) bool { return s.head == o.Hash && s.meets(o) }},
		}
	}
	return nil
}

func (c *checker) stepsOfCommit(o *operation, commit spec.Commit) map[string]step {
	write := step{head: commit.Hash, allowed: func(s state) bool { return s.head == commit.Parents[0] && s.meets(o) }}
	if o.Kind != opMerge {
		write.brings = appendSet{o: true}
		return map[string]step{o.Branch: write}
	}
	write.brings = c.appendsIn(commit.Parents[1])
	return map[string]step{o.Source: {allowed: isAt(commit.Parents[1])}, o.Branch: write}
}

// appendsIn returns the appends among a commit and its ancestors.
func (c *checker) appendsIn(hash string) appendSet {
	found, visited := appendSet{}, map[string]bool{}
	for pending := []string{hash}; len(pending) > 0; pending = pending[1:] {
		if visited[pending[0]] {
			continue
		}
		visited[pending[0]] = true
		commit := c.Commits[pending[0]]
		if author, known := c.authors[commit.Message]; known && author.Adds != nil {
			found[author.operation] = true
		}
		pending = append(pending, commit.Parents...)
	}
	return found
}
