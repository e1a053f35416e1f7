//go:build conformance && unix

package robustness

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// history is all that the checks look at. Its times count from the start of the run.
type history struct {
	Operations []*operation
	Faults     []injection
	// Heads has each branch's last commit, and Commits all that their logs held.
	Heads   map[string]string
	Commits map[string]spec.Commit
	// Feed is the event feed as it was read at the end, and Followed as it was read meanwhile.
	Feed, Followed []spec.Event
}

// The kinds of operation.
const (
	opAppend      = "append"
	opTransaction = "transaction"
	opMerge       = "merge"
	opCreate      = "create branch"
	opLoad        = "load table"
	opList        = "list tables"
)

// rows holds a count for each of some tables. Every append adds a large random
// number of rows, so a count tells which appends a table holds, and how often.
type rows map[string]int64

// operation is one wish of a client, with every request that it took.
type operation struct {
	ID     int64
	Client int
	Kind   string
	Branch string
	// Source is the branch that is merged, or that a new one starts from.
	Source       string `json:",omitempty"`
	ExpectedHash string `json:",omitempty"`
	Adds         rows   `json:",omitempty"`
	// Saw is what a read returned, or what an append requires its tables to hold still.
	Saw rows `json:",omitempty"`
	// Hash is the head that the answer named.
	Hash     string `json:",omitempty"`
	Keyed    bool   `json:",omitempty"`
	Attempts []attempt
}

// attempt is one request. Status is 0 if no whole answer came.
type attempt struct {
	Replica      int
	Call, Return time.Duration
	Status       int
	Type         fault.Kind `json:",omitempty"`
	Error        string     `json:",omitempty"`
}

func (a attempt) succeeded() bool { return a.Status/100 == 2 }

func (a attempt) refused() bool {
	return a.Status/100 == 4 || a.Status == http.StatusServiceUnavailable
}

// final reports whether the answer speaks for the earlier attempts too.
func (a attempt) final() bool { return a.succeeded() || a.Status == http.StatusConflict }

// label is the message of the commit that an attempt makes.
func (o *operation) label(attempt int) string { return fmt.Sprintf("op-%d.%d", o.ID, attempt) }

func (o *operation) last() attempt { return o.Attempts[len(o.Attempts)-1] }

func (o *operation) isRead() bool { return o.Kind == opLoad || o.Kind == opList }

func (o *operation) String() string { return fmt.Sprintf("op-%d (%s on %s)", o.ID, o.Kind, o.Branch) }

// The outcomes of an operation, as its client knows them.
const (
	acknowledged = "acknowledged"
	conflicted   = "conflict"
	refused      = "refused"
	unknown      = "unknown"
)

func (o *operation) outcome() string {
	switch {
	case o.last().succeeded():
		return acknowledged
	case o.last().final():
		return conflicted
	}
	for _, a := range o.Attempts {
		if !a.refused() {
			return unknown
		}
	}
	return refused
}

// injection is a fault that hit.
type injection struct {
	Kind       string
	Start, End time.Duration
	// Labels name the attempts whose COMMIT it met.
	Labels []string `json:",omitempty"`
	// Stall is how long it had hold of that COMMIT, which is about how long nobody could write.
	Stall time.Duration `json:",omitempty"`
}

// recorder builds a history from many goroutines.
type recorder struct {
	began  time.Time
	lastID atomic.Int64

	mu sync.Mutex
	history
}

func newRecorder() *recorder {
	return &recorder{began: time.Now(), history: history{Heads: map[string]string{}, Commits: map[string]spec.Commit{}}}
}

func (r *recorder) now() time.Duration { return time.Since(r.began) }

func (r *recorder) update(change func(*history)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.history)
}
