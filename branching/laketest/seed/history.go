//go:build conformance

package main

import (
	"context"
	"strconv"
	"time"

	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
)

// seedHistory adds commits that change nothing to main, a millisecond apart, each with its depth as
// its message. It is for benchmarks, which cannot wait for a million writes.
func seedHistory(ctx context.Context, s *store.Store, count int) error {
	const perTransaction = 50_000
	for ; count > 0; count -= perTransaction {
		if err := s.Write(ctx, func(tx *store.Tx) error {
			return seedCommits(ctx, tx, min(count, perTransaction))
		}); err != nil {
			return err
		}
	}
	return nil
}

func seedCommits(ctx context.Context, tx *store.Tx, count int) error {
	main, err := tx.Ref(ctx, ref.Main)
	if err != nil {
		return err
	}
	head, err := tx.Commit(ctx, main.HeadID)
	if err != nil {
		return err
	}
	seeded := seededCommits{tx, map[int64]*store.Commit{}}
	for range count {
		at := head.CommitDate.Add(time.Millisecond)
		c := &store.Commit{
			Parents: []ref.Hash{head.Hash}, Tree: head.Tree, DataBytes: head.DataBytes,
			Message: strconv.FormatInt(head.Depth+1, 10),
			Author:  head.Author, Committer: head.Committer, AuthorDate: at, CommitDate: at,
		}
		if c.Links, err = history.LinksAfter(ctx, seeded, head, nil); err != nil {
			return err
		}
		if err := tx.AddCommit(c); err != nil {
			return err
		}
		seeded.byID[c.ID], head = c, c
	}
	moved := *main
	moved.HeadID, moved.HeadHash = head.ID, head.Hash[:]
	_, err = tx.PutRef(moved)
	return err
}

// seededCommits spares the transaction a search through its own commits, which are usually few.
type seededCommits struct {
	tx   *store.Tx
	byID map[int64]*store.Commit
}

func (s seededCommits) Commit(ctx context.Context, id int64) (*store.Commit, error) {
	if c, ok := s.byID[id]; ok {
		return c, nil
	}
	return s.tx.Commit(ctx, id)
}
