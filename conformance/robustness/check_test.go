//go:build conformance && unix

package robustness

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// story is a small, sound history, with a name for each operation that a test may doctor.
type story struct {
	history
	transaction, sideAppend, conflict, merge, idleMerge, unanswered, repeated *operation
	readAfterTransaction, readAfterMerge, lastRead                            *operation
}

// then adds an operation that begins after all others have ended, and takes an attempt for each status.
func (s *story) then(o operation, statuses ...int) *operation {
	o.ID = int64(len(s.Operations) + 1)
	for i, status := range statuses {
		call := time.Duration(o.ID)*time.Minute + time.Duration(i)*2*time.Second
		o.Attempts = append(o.Attempts, attempt{Call: call, Return: call + time.Second, Status: status})
	}
	s.Operations = append(s.Operations, &o)
	return &o
}

func (s *story) announce(eventType, branch, hash string) {
	s.Heads[branch] = hash
	s.Feed = append(s.Feed, spec.Event{ID: int64(len(s.Feed) + 1), Type: eventType, Branch: branch, Hash: hash})
}

func (s *story) commit(branch, hash, message string, merged ...string) {
	s.Commits[hash] = spec.Commit{Hash: hash, Message: message, Parents: append([]string{s.Heads[branch]}, merged...)}
	s.announce(spec.EventCommit, branch, hash)
}

func (s *story) end() {
	for _, branch := range []string{"trunk", "side"} {
		s.announce(spec.EventBranchDeleted, branch, s.Heads[branch])
	}
	s.Followed = slices.Clone(s.Feed[:4])
}

func newStory() *story {
	const ok = http.StatusOK
	s := &story{history: history{Heads: map[string]string{}, Commits: map[string]spec.Commit{}}}
	s.then(operation{Kind: opCreate, Branch: "trunk", Source: "main", Hash: "root"}, ok)
	s.announce(spec.EventBranchCreated, "trunk", "root")
	s.transaction = s.then(operation{
		Kind: opTransaction, Branch: "trunk", Saw: rows{"a": 0, "b": 0}, Adds: rows{"a": 1, "b": 2},
	}, ok)
	s.commit("trunk", "t1", s.transaction.label(0))
	s.readAfterTransaction = s.then(operation{Kind: opList, Branch: "trunk", Hash: "t1", Saw: rows{"a": 1, "b": 2}}, ok)

	s.then(operation{Kind: opCreate, Branch: "side", Source: "trunk", Hash: "t1"}, ok)
	s.announce(spec.EventBranchCreated, "side", "t1")
	s.sideAppend = s.then(operation{
		Kind: opTransaction, Branch: "side", Saw: rows{"a": 1, "b": 2}, Adds: rows{"a": 10, "b": 20},
	}, ok)
	s.commit("side", "s1", s.sideAppend.label(0))

	s.repeated = s.then(operation{Kind: opAppend, Branch: "trunk", Saw: rows{"a": 1}, Adds: rows{"a": 100}}, 0, ok)
	s.commit("trunk", "t2", s.repeated.label(0))
	s.conflict = s.then(operation{
		Kind: opAppend, Branch: "trunk", Saw: rows{"a": 1}, Adds: rows{"a": 5000},
	}, http.StatusConflict)
	s.conflict.Attempts[0].Type = fault.CommitFailed
	s.commit("trunk", "t3", "Expire 1 snapshot")

	s.merge = s.then(operation{Kind: opMerge, Branch: "trunk", Source: "side", ExpectedHash: "t3", Hash: "t4"}, ok)
	s.commit("trunk", "t4", s.merge.label(0), "s1")
	s.readAfterMerge = s.then(operation{Kind: opList, Branch: "trunk", Hash: "t4", Saw: rows{"a": 111, "b": 22}}, ok)
	s.idleMerge = s.then(operation{Kind: opMerge, Branch: "trunk", Source: "side", Hash: "t4"}, ok)

	// It lands long after its client gave up: the next read does not see it yet.
	s.unanswered = s.then(operation{Kind: opAppend, Branch: "trunk", Saw: rows{"b": 22}, Adds: rows{"b": 200}}, 0)
	s.then(operation{Kind: opLoad, Branch: "trunk", Saw: rows{"b": 22}}, ok)
	s.commit("trunk", "t5", s.unanswered.label(0))
	s.then(operation{Kind: opAppend, Branch: "trunk", Saw: rows{"a": 111}, Adds: rows{"a": 7000}}, 0)
	s.lastRead = s.then(operation{Kind: opList, Branch: "trunk", Hash: "t5", Saw: rows{"a": 111, "b": 222}}, ok)
	return s
}

func (s *story) problems(t *testing.T) string {
	return strings.Join(check(&s.history, patience, t.TempDir()), "\n")
}

func TestSoundHistoryPasses(t *testing.T) {
	s := newStory()
	s.end()
	require.Empty(t, s.problems(t))
}

func TestDoctoredOperationsFail(t *testing.T) {
	const trunkIllegal, sideIllegal = "trunk is not linearizable", "side is not linearizable"
	for _, c := range []struct {
		name, problem string
		doctor        func(*story)
	}{
		{"a lost commit", "is lost", func(s *story) {
			s.then(operation{Kind: opAppend, Branch: "trunk", Saw: rows{"a": 111}, Adds: rows{"a": 9}}, http.StatusOK)
		}},
		{"a lost merge", "is lost", func(s *story) { s.idleMerge.Hash = "gone" }},
		{"a lost branch", "is lost", func(s *story) {
			s.then(operation{Kind: opCreate, Branch: "other", Source: "trunk", Hash: "t5"}, http.StatusCreated)
		}},
		{"lost rows", trunkIllegal, func(s *story) { s.lastRead.Saw["a"] -= 100 }},
		{"a doubled commit", "applied twice", func(s *story) { s.commit("trunk", "t6", s.repeated.label(1)) }},
		{"rows doubled by a merge", trunkIllegal, func(s *story) { s.readAfterMerge.Saw["a"]++ }},
		{"a commit from nowhere", "nobody asked", func(s *story) { s.commit("trunk", "t6", "op-99.0") }},
		{"a stale read", trunkIllegal, func(s *story) {
			s.readAfterTransaction.Hash, s.readAfterTransaction.Saw = "root", rows{"a": 0, "b": 0}
		}},
		{"a read of the future", trunkIllegal, func(s *story) {
			s.readAfterTransaction.Hash, s.readAfterTransaction.Saw = "t2", rows{"a": 101, "b": 2}
		}},
		{"a read that goes back", trunkIllegal, func(s *story) {
			s.then(operation{Kind: opLoad, Branch: "trunk", Saw: rows{"b": 22}}, http.StatusOK)
		}},
		{"half a transaction", trunkIllegal, func(s *story) { s.readAfterTransaction.Saw["b"] = 0 }},
		{"half a merge", trunkIllegal, func(s *story) { s.readAfterMerge.Saw["b"] = 2 }},
		{"a merge of a stale source", sideIllegal, func(s *story) { s.Commits["t4"].Parents[1] = "t1" }},
		{"a merge that wrongly finds nothing to bring", sideIllegal, func(s *story) {
			s.commit("side", "s2", s.then(operation{Kind: opAppend, Branch: "side", Adds: rows{"a": 3}}, http.StatusOK).label(0))
			s.then(operation{Kind: opMerge, Branch: "trunk", Source: "side", Hash: "t5"}, http.StatusOK)
		}},
		{"a branch from a stale head", trunkIllegal, func(s *story) {
			s.then(operation{Kind: opCreate, Branch: "other", Source: "trunk", Hash: "t1"}, http.StatusCreated)
			s.announce(spec.EventBranchCreated, "other", "t1")
		}},
		{"an ignored expected-hash", trunkIllegal, func(s *story) { s.merge.ExpectedHash = "t2" }},
		{"an ignored requirement", trunkIllegal, func(s *story) { s.repeated.Saw["a"] = 0 }},
		{"a conflict without a cause", trunkIllegal, func(s *story) { s.conflict.Saw["a"] = 101 }},
		{"an answer with another hash", "but made t4", func(s *story) { s.merge.Hash = "t3" }},
		{"a 503 that landed", "was refused, and yet", func(s *story) {
			s.unanswered.Attempts[0].Status = http.StatusServiceUnavailable
		}},
		{"a 503 that landed before its repeat", "answered with 503, and yet", func(s *story) {
			s.repeated.Attempts[0].Status = http.StatusServiceUnavailable
		}},
		{"a 409 for the repeat of what landed", "was refused, and yet", func(s *story) {
			s.repeated.Attempts[1].Status, s.repeated.Attempts[1].Type = http.StatusConflict, fault.CommitFailed
		}},
		{"a 400 for a sound request", "was sound", func(s *story) { s.lastRead.Attempts[0].Status = http.StatusBadRequest }},
		{"an unsettled COMMIT", "did not settle", func(s *story) {
			s.unanswered.Attempts[0].Status, s.unanswered.Attempts[0].Type = http.StatusInternalServerError,
				fault.CommitStateUnknown
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStory()
			c.doctor(s)
			s.end()
			require.Contains(t, s.problems(t), c.problem)
		})
	}
}

func TestDoctoredFeedsFail(t *testing.T) {
	renumber := func(s *story) {
		for i := range s.Feed {
			s.Feed[i].ID = int64(i + 1)
		}
	}
	for _, c := range []struct {
		name, problem string
		doctor        func(*story)
	}{
		{"a gap in the ids", "goes from event", func(s *story) { s.Feed[len(s.Feed)-1].ID++ }},
		{"a missing event", "its log calls for", func(s *story) { s.Feed = slices.Delete(s.Feed, 5, 6); renumber(s) }},
		{"a doubled event", "its log calls for", func(s *story) {
			s.Feed = slices.Insert(s.Feed, 5, s.Feed[5])
			renumber(s)
		}},
		{"an event that a follower missed", "a follower", func(s *story) { s.Followed = slices.Delete(s.Followed, 1, 2) }},
		{"a run that fails twice", "tells twice", func(s *story) {
			failure := spec.Event{Type: spec.EventRunFailed, RunID: "r"}
			s.Feed = append(s.Feed, failure, failure)
			renumber(s)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStory()
			s.end()
			c.doctor(s)
			require.Contains(t, s.problems(t), c.problem)
		})
	}
}

func TestOnlyALongStallExcusesAnUnsettledCommit(t *testing.T) {
	s := newStory()
	s.end()
	a := &s.unanswered.Attempts[0]
	a.Status, a.Type = http.StatusInternalServerError, fault.CommitStateUnknown
	end := a.Call + settlingPatience
	s.Faults = []injection{{Start: a.Call, End: end, Stall: settlingPatience}}
	require.Contains(t, s.problems(t), "did not settle", "the replica gave up early")

	a.Return = end
	require.Empty(t, s.problems(t))

	s.Faults[0].Stall = time.Second
	require.Contains(t, s.problems(t), "did not settle", "the database was there")
}

func TestSearchThatDoesNotEndFails(t *testing.T) {
	// Before it can give up on the wrong read, the search must try every subset of the others.
	s := newStory()
	for range 64 {
		s.then(operation{Kind: opLoad, Branch: "side", Saw: rows{"a": 11}}, http.StatusOK).Attempts[0].Return = 24 * time.Hour
	}
	s.then(operation{Kind: opLoad, Branch: "side", Saw: rows{"a": 12}}, http.StatusOK)
	s.end()
	require.Contains(t, fmt.Sprint(check(&s.history, 50*time.Millisecond, t.TempDir())), "on side did not end")
}
