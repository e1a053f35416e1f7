package shell

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAShellReadsBackEveryWord(t *testing.T) {
	words := []string{
		"plain", "", "t[1]", "(unpartitioned)", "two  words", `it's "so"`, "$HOME `id` $(id)", "*", "~", "#", "=ls", "a;b",
		"données", "line\none", "-n\t100%s \\n ! 'x'", "\x1b[2J1", "\u202eabc", "\xff",
	}
	line := Join(words...)
	require.False(t, strings.ContainsFunc(line, isUnprintable), line)

	printed, err := exec.Command("sh", "-c", `printf '%s\0' `+line).Output()

	require.NoError(t, err)
	require.Equal(t, append(words, ""), strings.Split(string(printed), "\x00"))
}

func TestArguments(t *testing.T) {
	require.Equal(t, "etl/march", Arguments("etl/march"))
	require.Equal(t, "-- -etl", Arguments("-etl"))
}
