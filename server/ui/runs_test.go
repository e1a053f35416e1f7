package ui_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
)

func TestWhatARunWroteDoesNotChangeAfterItsEnd(t *testing.T) {
	for name, end := range map[string]func(*laketest.Lake, spec.Run){
		"failed": func(l *laketest.Lake, run spec.Run) {
			l.OK(laketest.ErrorOf(runs.New(l.Lake).Fail(l.Ctx, run.ID, spec.FailRunRequest{})))
		},
		"lease ran out": func(l *laketest.Lake, _ spec.Run) { l.Clock.Advance(2 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(newLake(t), nil)
			rs := runs.New(s.Lake.Lake)
			opened, err := rs.Open(s.Ctx, spec.OpenRunRequest{})
			s.OK(err)
			run := opened.Ref
			requireSame := func() {
				t.Helper()
				p := s.visitor().get("/ui/run?id="+run.ID).says(200, "What it wrote", "+2 rows")
				require.Len(t, elements(p.root, "article"), 1)
			}
			s.Write(run.Branch, laketest.Add(3, 4))
			end(s.Lake, run)
			requireSame()

			s.Write(run.Branch, laketest.Add(5), laketest.Add(6))
			s.CreateTable(run.Branch, "sales.later", 2)
			requireSame()
			s.OK(rs.Sweep(s.Ctx))
			s.MustMerge(run.Branch, "main")
			requireSame()
		})
	}
}

func TestARunThatAnEarlierReleaseStoredShowsWhatItWrote(t *testing.T) {
	s := serve(newLake(t), nil)
	s.Clock.Advance(time.Minute)
	opened, err := runs.New(s.Lake.Lake).Open(s.Ctx, spec.OpenRunRequest{})
	s.OK(err)
	s.Clock.Advance(time.Minute)
	s.Write(opened.Ref.Branch, laketest.Add(3, 4))
	row, err := s.Store().Run(s.Ctx, opened.Ref.ID)
	s.OK(err)
	row.Record = bytes.Replace(row.Record, []byte("fork-hash"), []byte("unknown"), 1)
	_, err = branching.Transact(s.Ctx, s.Lake.Lake, func(tx *store.Tx) (bool, error) { return true, tx.PutRun(*row) })
	s.OK(err)

	s.visitor().get("/ui/run?id="+row.ID).says(200, "+2 rows")
}
