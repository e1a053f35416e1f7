package warehouse

import (
	"flag"
	"testing"
)

// TestMain makes the properties repeatable. -rapid.seed=0 draws new cases.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
