// Package proptest chooses the seeds of Icefork's own property tests. It is not part of the API.
//
// By default each test has fixed seeds, so that every run tries the same cases. Two variables change that:
//
//	ICEFORK_TEST_SEED=N  starts at the seed N, which a failed test prints
//	ICEFORK_TEST_LONG=1  tries 20 times as many cases, from a fresh seed unless ICEFORK_TEST_SEED is set
package proptest

import (
	"flag"
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const (
	seedVariable = "ICEFORK_TEST_SEED"
	longVariable = "ICEFORK_TEST_LONG"
	longFactor   = 20
	rapidChecks  = 100
)

var (
	freshSeed = 1 + uint64(rand.Uint32())
	// rapid takes its settings from flags, which parallel tests must not set twice.
	configureRapid sync.Once
)

func isLong() bool { return os.Getenv(longVariable) != "" }

func scaled(count int) int {
	if isLong() {
		return count * longFactor
	}
	return count
}

// Seed logs and returns the seed of a test that needs only one.
func Seed(t testing.TB, byDefault uint64) uint64 {
	t.Helper()
	seed := byDefault
	if text := os.Getenv(seedVariable); text != "" {
		var err error
		seed, err = strconv.ParseUint(text, 10, 64)
		require.NoError(t, err, "%s must be a whole number", seedVariable)
	} else if isLong() {
		seed = freshSeed
	}
	t.Logf("%s=%d", seedVariable, seed)
	return seed
}

// Seeds yields consecutive seeds, by default count of them from first. It stops at a seed that fails, and logs it.
// A parallel subtest fails after the loop has ended, so it must have the seed in its name.
func Seeds(t testing.TB, first uint64, count int) iter.Seq[uint64] {
	t.Helper()
	first = Seed(t, first)
	return func(yield func(uint64) bool) {
		seed := first
		defer func() {
			if t.Failed() {
				t.Logf("to start at the seed that failed, set %s=%d", seedVariable, seed)
			}
		}()
		for range scaled(count) {
			if !yield(seed) || t.Failed() {
				return
			}
			seed++
		}
	}
}

// Check is rapid.Check with the seed and the number of cases that the environment asks for.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	seed := Seed(t, 1)
	require.NotZero(t, seed, "rapid takes the seed 0 to mean a random seed")
	configureRapid.Do(func() {
		require.NoError(t, flag.Set("rapid.seed", strconv.FormatUint(seed, 10)))
		require.NoError(t, flag.Set("rapid.checks", strconv.Itoa(scaled(rapidChecks))))
	})
	rapid.Check(t, property)
}
