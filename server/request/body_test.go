package request

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestABodyIsReadWholeWhateverItsContentLength(t *testing.T) {
	for _, size := range []int{0, 1, 511, 512, 513, 514, smallBodyBytes, smallBodyBytes + 1, smallBodyBytes + 2, 300_000} {
		// A gzipped body is longer than its Content-Length, and a chunked body has no Content-Length.
		for _, promised := range []int{-1, size / 3, size - 1, size} {
			text, scope := strings.Repeat("x", size), &Scope{Memory: &Memory{Limit: 1 << 20}}
			body, err := readAll(iotest.HalfReader(strings.NewReader(text)), int64(promised), scope)
			require.NoError(t, err)
			require.True(t, text == string(body), "%d bytes, of %d promised", size, promised)
			scope.Release()
			require.Zero(t, scope.Memory.Reserved())
		}
	}
}

func TestOnlyLargeBodiesWaitForMemory(t *testing.T) {
	memory := &Memory{Limit: 1 << 20}
	read := func(size int64) (*Scope, error) {
		scope := &Scope{Memory: memory}
		_, err := readAll(bytes.NewReader(make([]byte, size)), size, scope)
		return scope, err
	}
	first, err := read(700_000)
	require.NoError(t, err)
	_, err = read(700_000)
	require.ErrorIs(t, err, ErrNoMemory)
	require.EqualValues(t, 700_000, memory.Reserved())
	_, err = read(memory.Limit - 700_000)
	require.NoError(t, err)
	_, err = read(smallBodyBytes)
	require.NoError(t, err)

	first.Release()
	_, err = read(700_000)
	require.NoError(t, err)
}

func FuzzNesting(f *testing.F) {
	for _, seed := range []string{`{}`, `[[[]]]`, `[[[[1]]]]`, `[[],[],[],{}]`, `["[[[[\"[[[["]`, `["\\",[[[{}]]]]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		const limit = 3
		tooDeep := isTooDeep(text, limit)
		if !json.Valid(text) || !utf8.Valid(text) {
			return
		}
		tokens, depth, deepest := json.NewDecoder(bytes.NewReader(text)), 0, 0
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		require.Equal(t, deepest > limit, tooDeep)
	})
}
