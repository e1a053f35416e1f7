package runner

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/icefork/icefork/branching/secrets"
	"github.com/icefork/icefork/spec"
)

func knownSecrets() secrets.Known { return secrets.InEnvironment(os.Environ()) }

// tail keeps the end of a child's standard error. The zero value is empty.
type tail struct {
	mutex sync.Mutex
	kept  []byte
}

// tailBytes is more than a run keeps, so that a secret is masked before the cut can split it.
const tailBytes = 8 * spec.MaxStderrBytes

func (t *tail) add(chunk []byte) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.kept = append(t.kept, chunk...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
}

// redrawing matches colours, and a line that a progress bar has drawn over.
var redrawing = regexp.MustCompile(`\x1b\[[0-9;]*[mK]|(?m:^.*\r)`)

// text returns the end without secrets. While the child runs, its last line may hold half of one, and is left out.
func (t *tail) text(isRunning bool) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	kept := t.kept
	if isRunning {
		kept = kept[:bytes.LastIndexByte(kept, '\n')+1]
	}
	if len(t.kept) == tailBytes {
		kept = kept[min(len(kept), spec.MaxStderrBytes):] // it may start with the rest of a secret
	}
	kept = redrawing.ReplaceAll(bytes.ReplaceAll(kept, []byte("\r\n"), []byte("\n")), nil)
	return spec.EndOfStderr(knownSecrets().Hide(string(kept)))
}

// relay copies a pipe to out and to t. It returns once the pipe has ended, or soon after exited is closed: the child
// may have left a process in the background that holds the pipe. Unlike exec.Cmd.WaitDelay, it loses nothing if out is
// slow.
func (t *tail) relay(out io.Writer, pipe io.Reader, exited <-chan struct{}) {
	chunks, returned := make(chan []byte), make(chan struct{})
	defer close(returned)
	go readChunks(pipe, chunks, returned)

	patience, room := time.Second, 2<<20 // more than a pipe holds
	var timeout <-chan time.Time
	for room > 0 {
		waitingSince := time.Now()
		select {
		case <-exited:
			exited = nil
		case <-timeout:
			return
		case chunk, more := <-chunks:
			if !more {
				return
			}
			if exited == nil {
				patience, room = patience-time.Since(waitingSince), room-len(chunk)
			}
			t.add(chunk)
			_, _ = out.Write(chunk) // the child must not block on an output that fails
		}
		if exited == nil {
			timeout = time.After(patience)
		}
	}
}

func readChunks(from io.Reader, chunks chan<- []byte, stop <-chan struct{}) {
	defer close(chunks)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		select {
		case chunks <- bytes.Clone(buffer[:n]):
		case <-stop:
			return
		}
	}
}
