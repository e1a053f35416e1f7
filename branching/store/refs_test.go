package store

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASharedReadSeesEveryWriteBeforeIt(t *testing.T) {
	const readers, rounds = 16, 500
	var (
		reads        sharedReads[int64]
		row, queries atomic.Int64
		group        sync.WaitGroup
	)
	for range readers {
		group.Go(func() {
			for range rounds {
				written := row.Add(1)
				seen, err := reads.read("row", func() (int64, error) {
					queries.Add(1)
					defer runtime.Gosched()
					return row.Load(), nil
				})
				assert.NoError(t, err)
				assert.GreaterOrEqual(t, seen, written)
			}
		})
	}
	group.Wait()
	assert.Less(t, queries.Load(), int64(readers*rounds))
	assert.Empty(t, reads.byKey)
}
