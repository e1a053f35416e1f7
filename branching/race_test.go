package branching_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const raceRounds = 20

// inOneServerAndInTwo runs a race with the turns of one process, and without them, when only the commit's checks
// protect it.
func inOneServerAndInTwo(t *testing.T, test func(t *testing.T, l, other *lake)) {
	t.Parallel()
	t.Run("one server", func(t *testing.T) {
		l := salesLake(t)
		test(t, l, l)
	})
	t.Run("two servers", func(t *testing.T) {
		l := salesLake(t)
		test(t, l, (&lake{l.Replica()}))
	})
}

func race(calls ...func() error) []error {
	return laketest.Together(len(calls), func(i int) error { return calls[i]() })
}

func TestACreateRacesWithTheDropOfItsNamespace(t *testing.T) {
	inOneServerAndInTwo(t, func(t *testing.T, l, other *lake) {
		for round := range raceRounds {
			namespace := fmt.Sprint("n", round)
			l.NewCommit("main", namespace)
			errs := race(
				func() error { return l.TryCreateTable("main", namespace+".t") },
				func() error {
					return other.Catalog.Drop(l.Ctx, spec.KindNamespace, l.Name("main", laketest.NamespaceID(namespace)))
				})
			created, names := errs[0] == nil, l.names("main")
			if created {
				require.ErrorIs(t, errs[1], fault.NamespaceNotEmpty)
			} else {
				require.ErrorIs(t, errs[0], fault.NoSuchNamespace)
				l.OK(errs[1])
			}
			require.Equal(t, created, slices.Contains(names, namespace))
			require.Equal(t, created, slices.Contains(names, namespace+".t"))
		}
	})
}

func TestOneOfManyCreatorsOfANameWins(t *testing.T) {
	inOneServerAndInTwo(t, func(t *testing.T, l, other *lake) {
		for _, create := range []func(*lake) error{
			func(l *lake) error { return l.TryCreateTable("main", "sales.new") },
			func(l *lake) error { return l.TryCreateNamespace("main", "a.b") },
			func(l *lake) error {
				return laketest.ErrorOf(l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "new"}))
			},
		} {
			errs := laketest.Together(8, func(i int) error { return create([]*lake{l, other}[i%2]) })
			require.Equal(t, []error{nil}, slices.DeleteFunc(errs, func(err error) bool {
				return errors.Is(err, fault.AlreadyExists)
			}))
		}
		require.Equal(t, l.HeadCommit("dev"), l.HeadCommit("main^2"))
	})
}

func TestEveryWriterOfOneTableLands(t *testing.T) {
	inOneServerAndInTwo(t, func(t *testing.T, l, other *lake) {
		const writers = 40
		before := len(l.properties("main", "sales.orders"))
		l.OK(errors.Join(laketest.Together(writers, func(i int) error {
			return []*lake{l, other}[i%2].TrySetProperty("main", "sales.orders", fmt.Sprint("k", i), "v")
		})...))
		require.Len(t, l.properties("main", "sales.orders"), before+writers)
		require.Equal(t, l.HeadCommit("dev"), l.HeadCommit(fmt.Sprint("main^", writers)))
	})
}

func TestARenameOfABranchKeepsEveryWriteThatSucceeded(t *testing.T) {
	inOneServerAndInTwo(t, func(t *testing.T, l, other *lake) {
		want := l.names("dev")
		for round := range raceRounds {
			from, to := []string{"dev", "next"}[round%2], []string{"next", "dev"}[round%2]
			namespace := func(i int) string { return fmt.Sprint("n", round, "_", i) }
			const renamer = 2
			for i, err := range laketest.Together(5, func(i int) error {
				if i == renamer {
					return other.TryRenameBranch(from, to)
				}
				return l.TryCreateNamespace(from, namespace(i))
			}) {
				switch {
				case i == renamer:
					l.OK(err)
				case err == nil:
					want = append(want, namespace(i))
				default:
					require.ErrorIs(t, err, fault.NoSuchRef)
				}
			}
			require.ElementsMatch(t, want, l.names(to))
		}
	})
}

func TestDeleteSourceLosesNoWriteToTheSource(t *testing.T) {
	inOneServerAndInTwo(t, func(t *testing.T, l, other *lake) {
		for round := range raceRounds {
			job, late := fmt.Sprint("job", round), fmt.Sprint("late", round)
			l.NewBranch(job, "main")
			// In the other rounds the merge has nothing to do but delete.
			if round%2 == 0 {
				l.NewCommit(job, job)
			}
			before := l.HeadCommit("main")
			errs := race(
				func() error {
					return laketest.ErrorOf(l.Merge(l.Ctx, "main", spec.MergeRequest{Source: job, DeleteSource: true}))
				},
				func() error { return other.TryCreateNamespace(job, late) })
			if errs[0] != nil {
				require.ErrorIs(t, errs[0], fault.HeadMoved)
				require.Equal(t, before, l.HeadCommit("main"))
				require.Contains(t, l.names(job), late)
				continue
			}
			require.ErrorIs(t, laketest.ErrorOf(l.Branch(l.Ctx, job)), fault.NoSuchRef)
			require.Equal(t, errs[1] == nil, slices.Contains(l.names("main"), late))
		}
	})
}

func TestAResetUnderWritersHoldsExactlyTheStateItNames(t *testing.T) {
	inOneServerAndInTwo(t, func(t *testing.T, l, other *lake) {
		const writers, writes = 4, 15
		l.NewCommit("main", "first")
		l.OK(errors.Join(laketest.Together(writers+1, func(i int) (err error) {
			for n := 0; n < writes && err == nil; n++ {
				if i == writers {
					err = laketest.ErrorOf(l.Reset(l.Ctx, "main", spec.ResetRequest{To: "dev"}))
				} else {
					err = other.TryCreateNamespace("main", fmt.Sprint("n", i, "_", n))
				}
			}
			return err
		})...))

		created := 0
		for _, c := range l.WholeLog(spec.LogFilter{}, 100) {
			if name, ok := strings.CutPrefix(c.Message, "Create namespace n"); ok {
				created++
				require.ElementsMatch(t, append(l.names("@"+c.Parents[0]), "n"+name), l.names("@"+c.Hash))
			} else if strings.HasPrefix(c.Message, "Reset") {
				require.Equal(t, l.names("dev"), l.names("@"+c.Hash))
			}
		}
		require.Equal(t, writers*writes, created)
	})
}
