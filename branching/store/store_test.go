package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store/storetest"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

type testStore struct {
	*Store
	t    *testing.T
	path string
}

func newStore(t *testing.T) testStore { return openStore(t, storetest.Address(t, t.TempDir())) }

// newSQLiteStore ignores ICEFORK_TEST_POSTGRES. Tests in a synctest bubble need it, since they cannot use sockets.
func newSQLiteStore(t *testing.T) testStore {
	return openStore(t, filepath.Join(t.TempDir(), "lake.db"))
}

func openStore(t *testing.T, path string) testStore {
	t.Helper()
	s, err := Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return testStore{s, t, path}
}

func (s testStore) reopen() testStore {
	require.NoError(s.t, s.Close())
	return openStore(s.t, s.path)
}

func (s testStore) sql(script string) {
	s.t.Helper()
	storetest.Exec(s.t, s.path, script)
}

func (s testStore) count(table string) (rows int) {
	require.NoError(s.t, s.db.GetContext(s.t.Context(), &rows, "SELECT count(*) FROM "+table))
	return rows
}

func (s testStore) write(write func(*Tx) error) {
	s.t.Helper()
	require.NoError(s.t, s.Write(s.t.Context(), write))
}

// put is a write that commits a key to a branch, which it creates if need be.
func put(branch ref.Name, key string) func(*Tx) error {
	return func(tx *Tx) error {
		ctx, moved, parent := context.Background(), Ref{Name: branch, Kind: Branch}, &Commit{}
		r, err := tx.Ref(ctx, branch)
		if r != nil {
			moved = *r
			parent, err = tx.Commit(ctx, r.HeadID)
		}
		if err != nil {
			return err
		}
		c := &Commit{Message: string(branch), Parents: []ref.Hash{parent.Hash}, Links: Links{ParentID: parent.ID}}
		if c.Tree, err = tx.Nodes().Apply(ctx, parent.Tree, map[string]string{key: "value"}); err != nil {
			return err
		}
		if err := tx.AddCommit(c); err != nil {
			return err
		}
		moved.HeadID, moved.HeadHash = c.ID, c.Hash[:]
		_, err = tx.PutRef(moved)
		return err
	}
}

// read returns the keys of a branch, or nil if there is no such branch.
func (s testStore) read(branch ref.Name) (keys []string, err error) {
	r, err := s.Ref(s.t.Context(), branch)
	if r == nil {
		return nil, err
	}
	c, err := s.Commit(s.t.Context(), r.HeadID)
	if err != nil {
		return nil, err
	}
	for pair, err := range (tree.Tree{Nodes: s, Root: c.Tree}).Scan(s.t.Context(), "", "") {
		if err != nil {
			return nil, err
		}
		keys = append(keys, pair.Key)
	}
	return keys, nil
}

func (s testStore) requireKeys(branch ref.Name, want ...string) {
	s.t.Helper()
	keys, err := s.read(branch)
	require.NoError(s.t, err)
	require.ElementsMatch(s.t, want, keys, branch)
}

// If this fails, the stored format changed: raise commitFormat, and go on reading the old one.
func TestTheStoredFormOfACommit(t *testing.T) {
	at := time.Date(2025, 5, 19, 6, 11, 33, 123456000, time.UTC)
	c := &Commit{
		Parents: []ref.Hash{{1}, {2}}, Tree: tree.Pointer{ID: 7, Hash: [32]byte{3}},
		Author: spec.Person{Name: "Zoë", Email: "zoe@example.com"}, Committer: spec.Person{Name: "svc"},
		AuthorDate: at, CommitDate: at.Add(time.Microsecond), Message: "Merge <dev>\n\ninto main",
		Properties: map[string]string{"b": "2", "a": "1"},
		Links: Links{
			ParentID: 1, MergedID: 2, Generation: 3, Depth: 4, StepFloor: 5, SkipID: 6, SkipDepth: 7, SkipFloor: 8,
		},
		DataBytes: 9,
	}
	s := newStore(t)
	s.write(func(tx *Tx) error { return tx.AddCommit(c) })

	const zeros = "00000000000000000000000000000000000000000000000000000000000000"
	var body string
	require.NoError(t, s.db.Get(&body, "SELECT body FROM commits"))
	require.Equal(t, `{"format":1,"parents":["01`+zeros+`","02`+zeros+`"],"tree":"03`+zeros+`",`+
		`"author":{"name":"Zoë","email":"zoe@example.com","at":1747635093123456},`+
		`"committer":{"name":"svc","at":1747635093123457},`+
		`"message":"Merge \u003cdev\u003e\n\ninto main","properties":{"a":"1","b":"2"}}`, body)
	require.Equal(t, "bec803fb9391f4656cdb41f9ca2c088842198582bb30485fc18c183432301a2b", c.Hash.String())

	stored, err := s.reopen().Commit(t.Context(), c.ID)
	require.NoError(t, err)
	require.Equal(t, c, stored)
	require.ErrorContains(t, new(Commit).decode([]byte(`{"format":2}`)), "from a newer Icefork")
}

func TestADatabaseFromANewerVersionIsRefused(t *testing.T) {
	s := newStore(t)
	s.sql("INSERT INTO schema_versions (version_id, is_applied) VALUES (999, true)")
	_, err := Open(t.Context(), s.path)
	require.ErrorContains(t, err, "a newer Icefork wrote it (schema 999")

	// A server that was already running stops writing, and is no longer ready.
	require.ErrorIs(t, s.Write(t.Context(), put("main", "a")), fault.Unavailable)
	require.ErrorContains(t, s.Ping(t.Context()), "a newer Icefork")
	require.Zero(t, s.count("commits"))
}

func TestAFileThatIsNoDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "notes.txt"), []byte("These are somebody's notes, and no database at all.")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	_, err := Open(t.Context(), path)
	require.ErrorContains(t, err, path)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, text, after)
}

func TestTheDatabaseIsWhereItsPathSaysAndSyncsEveryCommit(t *testing.T) {
	s := openStore(t, filepath.Join(t.TempDir(), "new folder", "a?b#c%20.db"))
	require.FileExists(t, s.path)
	var synchronous int
	require.NoError(t, s.db.Get(&synchronous, "PRAGMA synchronous"))
	require.Equal(t, 2, synchronous, "FULL")
}

func TestDamageIsNoticed(t *testing.T) {
	for damage, want := range map[string]string{
		`UPDATE commits SET body = substr(body, 2)`:                "is damaged",
		`UPDATE commits SET tree_id = (SELECT min(id) FROM nodes)`: "is damaged",
		`UPDATE commits SET tree_id = 0`:                           "is damaged",
		`UPDATE nodes SET data = substr(data, 1, 5)`:               "malformed",
		`DELETE FROM nodes`:                                        "read tree node",
		`DELETE FROM commits`:                                      "is damaged",
	} {
		s := newStore(t)
		s.write(put("dev", "a"))
		s.write(put("dev", "b"))
		s.sql(damage)
		s = s.reopen()
		_, err := s.read("dev")
		require.ErrorContains(t, err, want, damage)
		require.ErrorContains(t, s.Write(t.Context(), put("dev", "c")), want, damage)
	}
}

// A short list would hide some of the refs that hold a file.
func TestABranchThatLostItsHeadDoesNotVanishFromTheList(t *testing.T) {
	s := newStore(t)
	s.write(put("dev", "a"))
	s.sql("DELETE FROM commits")
	_, err := s.Refs(t.Context(), Branch, "", 10)
	require.ErrorContains(t, err, `"dev" is damaged`)
}

func TestTwoStoresOnOneDatabaseLoseNoWrite(t *testing.T) {
	first := newStore(t)
	stores := [...]testStore{first, openStore(t, first.path)}
	keys, errs := make([]string, 200), make([]error, 200)
	var group sync.WaitGroup
	for i := range keys {
		keys[i] = fmt.Sprint("k", i)
		group.Go(func() { errs[i] = stores[i%2].Write(t.Context(), put("main", keys[i])) })
	}
	group.Wait()
	require.NoError(t, errors.Join(errs...))
	for _, s := range stores {
		s.requireKeys("main", keys...)
	}
}

func TestAnIdempotencyRecordIsKeptForItsLifetime(t *testing.T) {
	s := newStore(t)
	keep := func(key string, after time.Duration) {
		s.write(func(tx *Tx) error {
			tx.AddIdempotencyRecord(IdempotencyRecord{
				Key: key, RequestHash: []byte{1}, Answer: []byte(key), CreatedAt: after.Microseconds(),
			})
			return nil
		})
	}
	keep("old", 0)
	keep("a day on", IdempotencyLifetime)
	old, err := s.IdempotencyRecord(t.Context(), "old")
	require.NoError(t, err)
	require.Equal(t, &IdempotencyRecord{Key: "old", RequestHash: []byte{1}, Answer: []byte("old")}, old)

	keep("later still", IdempotencyLifetime+time.Hour)
	old, err = s.IdempotencyRecord(t.Context(), "old")
	require.NoError(t, err)
	require.Nil(t, old)
	require.Equal(t, 2, s.count("receipts"))
}

func TestWhatIsNotTextIsNeitherStoredNorFound(t *testing.T) {
	s := newStore(t)
	for _, id := range []string{"a\x00b", "\xff"} {
		errs := s.inOneBatch(putCheck(id), putRecord(id), put("main", "a"))
		require.ErrorIs(t, errs[0], fault.BadRequest)
		require.ErrorIs(t, errs[1], fault.BadRequest)
		require.NoError(t, errs[2])
		run, err := s.Run(t.Context(), id)
		require.NoError(t, err)
		require.Nil(t, run)
	}
}

func TestAnAddressThatIsRefusedIsNotRepeated(t *testing.T) {
	for _, address := range []string{
		"mysql://u:hunter2@localhost/db", "postgres://u:hunter2@local host:x/db", "host=db password=hunter2",
	} {
		_, err := Open(t.Context(), address)
		require.ErrorContains(t, err, "postgres://")
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestADatabaseThatWentBackInTimeIsNotServedFromTheCache(t *testing.T) {
	first := newStore(t)
	first.write(put("main", "lost"))
	first.requireKeys("main", "lost")
	first.sql("DELETE FROM refs; DELETE FROM commits; DELETE FROM nodes; UPDATE id_counter SET next_id = 1")

	openStore(t, first.path).write(put("main", "new"))
	first.requireKeys("main", "new")
	first.write(put("main", "next"))
	first.reopen().requireKeys("main", "new", "next")
}

func TestABatchOfAnySizeIsStoredWhole(t *testing.T) {
	s, total := newStore(t), 0
	for _, size := range []int{1, 3, 64, 127} {
		writes := make([]func(*Tx) error, size)
		for i := range writes {
			name := fmt.Sprint("b", total+i)
			writes[i] = then(then(put(ref.Name(name), "a"), putRecord(name)), func(tx *Tx) error {
				tx.AddEvent(Event{Type: name, Record: []byte("{}")})
				return nil
			})
		}
		require.NoError(t, errors.Join(s.inOneBatch(writes...)...))
		total += size
	}
	require.Equal(t, []int{total, total, total, total}, []int{
		s.count("nodes"), s.count("commits"), s.count("refs"), s.count("receipts"),
	})
	events, err := s.Events(t.Context(), 0, 2*total)
	require.NoError(t, err)
	require.Len(t, events, total)
	for i, e := range events {
		require.Equal(t, []any{int64(i + 1), fmt.Sprint("b", i)}, []any{e.ID, e.Type})
	}
}
