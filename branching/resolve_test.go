package branching_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/proptest"
)

var noon = time.Date(2025, 5, 19, 12, 0, 0, 0, time.UTC)

// history is every commit of a lake, for a model that knows only parents and dates.
type history map[string]spec.Commit

func (h history) ancestors(hash string, firstParent bool) map[string]bool {
	found := map[string]bool{}
	for pending := []string{hash}; len(pending) > 0; pending = pending[1:] {
		if parents := h[pending[0]].Parents; !found[pending[0]] {
			found[pending[0]] = true
			if firstParent {
				parents = parents[:min(len(parents), 1)]
			}
			pending = append(pending, parents...)
		}
	}
	return found
}

func (h history) newestFirst(set map[string]bool) (commits []spec.Commit) {
	for hash := range set {
		commits = append(commits, h[hash])
	}
	slices.SortFunc(commits, func(a, b spec.Commit) int { return b.CommitDate.Compare(a.CommitDate) })
	return commits
}

// randomLake writes and merges on three branches, under a clock that runs, stands still and steps back.
func randomLake(t *testing.T, random *rand.Rand) (l *lake, h history, branches []string) {
	now := noon
	l, branches = openLake(t, t.TempDir(), func() time.Time { return now }), []string{"main", "etl/a", "b"}
	l.NewBranch(branches[1], "main")
	l.NewBranch(branches[2], "main")
	h = history{}
	for {
		for _, branch := range branches {
			c := l.HeadCommit(branch)
			h[c.Hash] = c
		}
		if len(h) >= 150 {
			return l, h, branches
		}
		now = now.Add(time.Duration(random.IntN(5)-1) * time.Minute)
		a, b := branches[random.IntN(3)], branches[random.IntN(3)]
		switch before := "@" + l.HeadCommit(b).Hash; random.IntN(12) {
		case 0:
			l.MustMerge(a, b)
		case 1:
			l.MustMerge(a, b)
			l.MustMerge(before, a)
		default:
			l.NewCommit(a, fmt.Sprint("n", len(h)))
		}
	}
}

func TestRefsAndTheLogAgreeWithAModel(t *testing.T) {
	for seed := range proptest.Seeds(t, 0, 3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			built, h, branches := randomLake(t, random)
			// Another server has none of it in its caches.
			l := &lake{built.Replica()}
			for _, c := range h {
				for _, parent := range c.Parents {
					require.True(t, c.CommitDate.After(h[parent].CommitDate))
				}
			}
			for _, branch := range branches {
				checkSteps(l, h, branch)
				checkHashes(l, h, branch)
				checkLog(l, h, branch, random)
			}
		})
	}
}

func checkSteps(l *lake, h history, branch string) {
	chain := h.newestFirst(h.ancestors(l.HeadCommit(branch).Hash, true))
	for back, want := range chain {
		require.Equal(l.T, want, l.HeadCommit(fmt.Sprint(branch, "^", back)))
		require.Equal(l.T, want, l.HeadCommit(branch+"*"+stamp(want.CommitDate)))
		if back > 0 {
			require.Equal(l.T, want, l.HeadCommit(branch+"*"+stamp(chain[back-1].CommitDate.Add(-1))))
		}
	}
	for _, past := range []string{fmt.Sprint("^", len(chain)), "*" + stamp(chain[len(chain)-1].CommitDate.Add(-1))} {
		l.Refused(laketest.ErrorOf(l.Commit(l.Ctx, branch+past)), fault.NoSuchRef, "before the first commit")
	}
}

func checkHashes(l *lake, h history, branch string) {
	reached := h.ancestors(l.HeadCommit(branch).Hash, false)
	for hash, want := range h {
		if reached[hash] {
			require.Equal(l.T, want, l.HeadCommit(branch+"@"+hash[:12]))
		} else {
			l.Refused(laketest.ErrorOf(l.Commit(l.Ctx, branch+"@"+hash[:12])), fault.NoSuchRef, "is not in the history of")
		}
	}
}

func checkLog(l *lake, h history, branch string, random *rand.Rand) {
	for _, firstParent := range []bool{false, true} {
		all := h.newestFirst(h.ancestors(l.HeadCommit(branch).Hash, firstParent))
		for _, size := range []int{1, 7, len(all)} {
			require.Equal(l.T, laketest.Hashes(all...),
				laketest.Hashes(l.WholeLog(spec.LogFilter{Ref: branch, FirstParent: firstParent}, size)...))
		}
		for range 20 {
			newest := random.IntN(len(all))
			oldest := newest + random.IntN(len(all)-newest)
			filter := spec.LogFilter{
				Ref: branch, FirstParent: firstParent, Since: stamp(all[oldest].CommitDate), Until: stamp(all[newest].CommitDate),
			}
			require.Equal(l.T, laketest.Hashes(all[newest:oldest+1]...),
				laketest.Hashes(l.WholeLog(filter, 1+random.IntN(9))...))
		}
	}
}

func TestEveryFormOfRef(t *testing.T) {
	now := noon.AddDate(0, 0, -1)
	l := openLake(t, t.TempDir(), func() time.Time { return now })
	root := l.HeadCommit("main")
	now = noon
	first := l.NewCommit("main", "a")
	now = noon.Add(time.Hour)
	second := l.NewCommit("main", "b")
	l.NewTag("v1.0", "main")
	l.NewBranch("Etl/Log", "main")
	aside := l.NewCommit("etl/log", "c")

	for text, want := range map[string]spec.Commit{
		"main": second, "MAIN": second, "v1.0": second, "etl/LOG": aside,
		"main@" + first.Hash[:7]: first, "v1.0@" + strings.ToUpper(first.Hash): first, "@" + aside.Hash[:8]: aside,
		"main^0": second, "v1.0^1": first, "main^1^1": root, "@" + aside.Hash + "^2": first,
		"etl/log@" + second.Hash + "^1": first,
		"main*2025-05-19T12:00:00Z":     first, "main*2025-05-19t12:59:59.999999z": first, "main*2025-05-19 13:00:00": second,
		"main*2025-05-19T14:00:00+02:00": first, "main*2025-05-19T15:00:00 02:00": second, "main*2025-05-19": root,
		"main*2999-01-01": second, "main*2025-05-19T12:30:00Z^1": root, "main^1*2999-01-01": first,
	} {
		require.Equal(t, want, l.HeadCommit(text), text)
	}
	for text, want := range map[string]string{
		"nowhere": `no branch or tag is named "nowhere"`, "abcdef12": "a commit is written @abcdef12",
		"main@" + aside.Hash[:8]: "write @" + aside.Hash[:8], "@" + strings.Repeat("0", 64): "no commit begins with",
		"main^9223372036854775807": "before the first commit", "main^3*2999-01-01": "before the first commit",
	} {
		l.Refused(laketest.ErrorOf(l.Commit(l.Ctx, text)), fault.NoSuchRef, want)
	}
	for _, text := range []string{"main@abc", "main^", "main^-1", "main*soon", "a..b", "@"} {
		l.Refused(laketest.ErrorOf(l.Commit(l.Ctx, text)), fault.BadRequest, text)
	}
}

func TestDatesRiseThoughTheNextServersClockIsBehind(t *testing.T) {
	ahead := openLake(t, t.TempDir(), func() time.Time { return noon })
	behind := openLake(t, ahead.Folder, func() time.Time { return noon.Add(-time.Hour) })
	behind.NewBranch("dev", "main")
	behind.NewCommit("dev", "early")
	late := ahead.NewCommit("main", "late")

	later := behind.NewCommit("main", "later")
	require.Equal(t, late.CommitDate.Add(time.Microsecond), later.CommitDate)
	require.WithinDuration(t, noon.Add(-time.Hour), later.AuthorDate, time.Second)
	behind.MustMerge("main", "dev")
	require.Equal(t, later.CommitDate.Add(time.Microsecond), behind.HeadCommit("dev").CommitDate)
}

func TestTheSameChangeOnTwoBranchesIsTwoCommitsThoughTheClockStandsStill(t *testing.T) {
	l := openLake(t, t.TempDir(), func() time.Time { return noon })
	l.NewBranch("dev", "main")
	require.NotEqual(t, l.NewCommit("main", "sales").Hash, l.NewCommit("dev", "sales").Hash)
}
