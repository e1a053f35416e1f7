//go:build conformance && unix

package robustness

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

var labelPattern = regexp.MustCompile(`op-\d+\.\d+`)

// commitTraps hand a COMMIT to whichever fault is waiting for one. Most want one that carries a client's commit.
type commitTraps struct{ ofClient, ofAnything chan *heldCommit }

// databaseProxy stands between one replica and PostgreSQL.
type databaseProxy struct {
	net.Listener
	database string
	replica  *replica
	traps    commitTraps
}

func (p *databaseProxy) serve() {
	for {
		conn, err := p.Accept()
		if err != nil {
			return
		}
		go p.relay(conn)
	}
}

// session is a connection's two halves, which a fault can end one at a time.
type session struct {
	toReplica, toDatabase net.Conn
	// muted keeps the database's answers from the replica, and its hanging up too.
	muted atomic.Bool
	// committed is closed when a muted answer confirms a COMMIT, and ended when the database hangs up.
	committed, ended chan struct{}
	// refused holds a token if the database has reported an error since the last COMMIT was held. That frees the lock.
	refused chan struct{}
}

func (s *session) cut() {
	_ = s.toReplica.Close()
	_ = s.toDatabase.Close()
}

func (p *databaseProxy) relay(conn net.Conn) {
	upstream, err := net.Dial("tcp", p.database)
	if err != nil {
		_ = conn.Close()
		return
	}
	s := &session{
		toReplica: conn, toDatabase: upstream,
		committed: make(chan struct{}), ended: make(chan struct{}), refused: make(chan struct{}, 1),
	}
	defer s.cut()
	go s.relayAnswers()

	requests := pgproto3.NewBackend(conn, io.Discard)
	// A flight is the messages up to one that asks for an answer. COMMIT may be any of them.
	var flight []byte
	var labels []string
	commitAt, prepared := -1, map[string]string{}
	for message, err := requests.ReceiveStartupMessage(); err == nil; message, err = requests.Receive() {
		statement, more := "", true
		switch m := message.(type) {
		case *pgproto3.Parse:
			prepared[m.Name] = m.Query
		case *pgproto3.Bind:
			statement = prepared[m.PreparedStatement]
		case *pgproto3.Query:
			statement, more = m.String, false
		case *pgproto3.Describe, *pgproto3.Execute, *pgproto3.Close:
		default:
			more = false
		}
		switch strings.ToUpper(statement) {
		case "COMMIT":
			commitAt = len(flight)
		case "ROLLBACK":
			labels = nil
		}
		if flight, err = message.Encode(flight); err != nil {
			return
		}
		if more {
			continue
		}
		for _, label := range labelPattern.FindAll(flight, -1) {
			labels = append(labels, string(label))
		}
		held := &heldCommit{session: s, replica: p.replica, labels: labels, rest: flight}
		if commitAt >= 0 {
			held.before, held.rest = flight[:commitAt], flight[commitAt:]
			p.offer(held)
			labels = nil
		}
		held.sendAll()
		flight, commitAt = flight[:0], -1
	}
}

// offer returns once a fault has done with the COMMIT, or at once if none is waiting.
func (p *databaseProxy) offer(held *heldCommit) {
	ofClient := p.traps.ofClient
	if len(held.labels) == 0 {
		ofClient = nil
	}
	held.released = make(chan struct{})
	if len(held.refused) > 0 {
		<-held.refused
	}
	select {
	case ofClient <- held:
	case p.traps.ofAnything <- held:
	default:
		return
	}
	<-held.released
}

func (s *session) relayAnswers() {
	const commitComplete, errorSeverity = "C\x00\x00\x00\x0bCOMMIT\x00", "SERROR\x00"
	defer close(s.ended)
	var withheld []byte
	confirmed := false
	for buffer := make([]byte, 32<<10); ; {
		n, err := s.toDatabase.Read(buffer)
		if bytes.Contains(buffer[:n], []byte(errorSeverity)) && len(s.refused) == 0 {
			s.refused <- struct{}{}
		}
		if !s.muted.Load() {
			_, _ = s.toReplica.Write(buffer[:n])
			if err != nil {
				_ = s.toReplica.Close()
			}
		} else {
			withheld = append(withheld, buffer[:n]...)
			if !confirmed && bytes.Contains(withheld, []byte(commitComplete)) {
				confirmed = true
				close(s.committed)
			}
		}
		if err != nil {
			return
		}
	}
}

// heldCommit is a flight that ends a transaction. What a fault leaves unsent goes out on its release, if it still can.
type heldCommit struct {
	*session
	replica *replica
	labels  []string
	// rest starts with the COMMIT.
	before, rest []byte
	released     chan struct{}
}

// sendAllButCommit reports whether the database got the transaction's other statements.
func (h *heldCommit) sendAllButCommit() bool {
	_, err := h.toDatabase.Write(h.before)
	h.before = nil
	return err == nil
}

func (h *heldCommit) sendAll() {
	if unsent := slices.Concat(h.before, h.rest); len(unsent) > 0 {
		_, _ = h.toDatabase.Write(unsent)
	}
	h.before, h.rest = nil, nil
}

// commitUnheard reports whether the database committed. The replica hears nothing of it.
func (h *heldCommit) commitUnheard() bool {
	h.muted.Store(true)
	h.sendAll()
	select {
	case <-h.committed:
		return true
	case <-h.refused:
	case <-h.ended:
	case <-time.After(patience):
	}
	return false
}

// awaitHangUp reports whether the replica gave the connection up within the time. It says so, or just closes it.
func (h *heldCommit) awaitHangUp(within time.Duration) bool {
	_ = h.toReplica.SetReadDeadline(time.Now().Add(within))
	_, err := h.toReplica.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}
