//go:build conformance

package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/catalogtest"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

// errNoAnswer means that a commit may or may not have landed.
var errNoAnswer = errors.New("no answer")

// refusal is an answer other than 200.
type refusal struct {
	status int
	body   string
}

func (r refusal) Error() string { return fmt.Sprintf("status %d: %s", r.status, r.body) }

// writer commits snapshots to one table of main, and remembers which were acknowledged.
// It speaks HTTP itself because it must be able to repeat a request byte for byte.
type writer struct {
	table table.Identifier
	// folder takes the manifest lists.
	folder string
	// keyed says whether requests carry an Idempotency-Key.
	keyed bool
	http  *http.Client

	acknowledged []int64
	// pending is the commit that has not been acknowledged yet, if any.
	pending *commit
}

// commit is one request. Its message, by which the lake's log names it, is the snapshot's id.
type commit struct {
	snapshotID int64
	key        string
	body       []byte
}

// newWriters creates a table for each writer. Every other writer uses idempotency keys.
func newWriters(t *testing.T, s *server, count int) []*writer {
	t.Helper()
	catalog := s.catalog(t, "main")
	require.NoError(t, catalog.CreateNamespace(t.Context(), table.Identifier{"load"}, nil))
	writers := make([]*writer, count)
	for i := range writers {
		created, err := catalog.CreateTable(t.Context(), table.Identifier{"load", fmt.Sprint("t", i)}, catalogtest.Schema)
		require.NoError(t, err)
		transport := &http.Transport{ExpectContinueTimeout: patience}
		t.Cleanup(transport.CloseIdleConnections)
		writers[i] = &writer{
			table:  created.Identifier(),
			folder: created.Properties()[table.WriteMetadataPathKey],
			keyed:  i%2 == 0,
			http:   &http.Client{Transport: transport, Timeout: patience},
		}
	}
	return writers
}

// commit sends the pending commit again, or else a new one.
func (w *writer) commit(ctx context.Context, s *server) error {
	request, err := w.request(ctx, s)
	if err != nil {
		return err
	}
	return w.send(request)
}

func (w *writer) request(ctx context.Context, s *server) (*http.Request, error) {
	if w.pending == nil {
		next, err := w.next()
		if err != nil {
			return nil, err
		}
		w.pending = next
	}
	address := fmt.Sprintf("%s/v1/namespaces/%s/tables/%s", s.uri, w.table[0], w.table[1])
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(w.pending.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(spec.HeaderMessage, fmt.Sprint(w.pending.snapshotID))
	if w.keyed {
		request.Header.Set(spec.HeaderIdempotencyKey, w.pending.key)
	}
	return request, nil
}

func (w *writer) send(request *http.Request) error {
	answer, err := w.http.Do(request)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	defer answer.Body.Close()
	// The status line alone is the acknowledgement, even if the body is cut off.
	body, _ := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		return refusal{answer.StatusCode, string(body)}
	}
	w.acknowledged = append(w.acknowledged, w.pending.snapshotID)
	w.pending = nil
	return nil
}

// next prepares an append of no files on top of the last acknowledged snapshot.
func (w *writer) next() (*commit, error) {
	id, sequence := 1+rand.Int64N(1<<62), int64(len(w.acknowledged)+1)
	var parent *int64
	if sequence > 1 {
		parent = &w.acknowledged[sequence-2]
	}

	var list bytes.Buffer
	if err := iceberg.WriteManifestList(2, &list, id, parent, &sequence, 0, nil); err != nil {
		return nil, err
	}
	location := fmt.Sprintf("%s/snap-%d.avro", w.folder, id)
	if err := os.WriteFile(filepath.FromSlash(strings.TrimPrefix(location, "file://")), list.Bytes(), 0o600); err != nil {
		return nil, err
	}

	body, err := json.Marshal(map[string]any{
		"requirements": []table.Requirement{table.AssertRefSnapshotID(table.MainBranch, parent)},
		"updates": []table.Update{
			table.NewAddSnapshotUpdate(&table.Snapshot{
				SnapshotID: id, ParentSnapshotID: parent, SequenceNumber: sequence, ManifestList: location,
				TimestampMs: time.Now().UnixMilli(), Summary: &table.Summary{Operation: table.OpAppend},
			}),
			table.NewSetSnapshotRefUpdate(table.MainBranch, id, table.BranchRef, 0, 0, 0),
		},
	})
	return &commit{snapshotID: id, key: uuid.Must(uuid.NewV7()).String(), body: body}, err
}

// requireStored checks that the writer's table holds every acknowledged snapshot once, in order,
// and nothing else but perhaps the pending one. It reports whether the pending one is there.
func (w *writer) requireStored(t *testing.T, s *server) (pendingLanded bool) {
	t.Helper()
	loaded, err := s.catalog(t, "main").LoadTable(t.Context(), w.table)
	require.NoError(t, err)
	var stored []int64
	for snapshot := loaded.CurrentSnapshot(); snapshot != nil; {
		stored = append(stored, snapshot.SnapshotID)
		if snapshot.ParentSnapshotID == nil {
			break
		}
		snapshot = loaded.SnapshotByID(*snapshot.ParentSnapshotID)
	}
	slices.Reverse(stored)

	expected := w.acknowledged
	pendingLanded = w.pending != nil && slices.Contains(stored, w.pending.snapshotID)
	if pendingLanded {
		expected = append(slices.Clone(expected), w.pending.snapshotID)
	}
	require.Equal(t, expected, stored, "snapshots of %s", w.table)
	require.Len(t, loaded.Metadata().Snapshots(), len(stored), "%s has snapshots off its line", w.table)
	return pendingLanded
}

// requireEachCommitOnce checks the tables, and that main's log has exactly one commit for each
// acknowledged snapshot. No commit may be pending. It returns the number of those commits.
func requireEachCommitOnce(t *testing.T, s *server, writers []*writer) int {
	t.Helper()
	expected := map[string]int{}
	for _, w := range writers {
		require.Nil(t, w.pending)
		w.requireStored(t, s)
		for _, id := range w.acknowledged {
			expected[fmt.Sprint(id)] = 1
		}
	}

	logged := map[string]int{}
	var later time.Time
	for commit, err := range s.api.Log(t.Context(), spec.LogFilter{Ref: "main", FirstParent: true}) {
		require.NoError(t, err)
		require.True(t, later.IsZero() || commit.CommitDate.Before(later), "dates do not rise after %s", commit.Hash)
		later = commit.CommitDate
		if strings.Trim(commit.Message, "0123456789") == "" {
			logged[commit.Message]++
		}
	}
	require.Equal(t, expected, logged)
	return len(logged)
}

// fork returns another writer of the same table, which starts from the same snapshot.
func (w *writer) fork() *writer {
	other := *w
	other.acknowledged = slices.Clone(w.acknowledged)
	return &other
}
