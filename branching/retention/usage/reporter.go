package usage

import (
	"sync"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/retention/reach"
	"github.com/icefork/icefork/branching/store"
)

// Reporter makes the reports of one lake. It is safe for concurrent use.
type Reporter struct {
	lake *branching.Lake

	// mu serializes storage reports, and guards the cache.
	mu sync.Mutex
	// cached is the graph of the last storage report. Files never change, so the next report reads only new files.
	// GC erases versions and deletes tree nodes, so the graph is valid only while the horizon is cachedAt.
	cached   *reach.Graph
	cachedAt store.Horizon
}

// New returns the reporter of a lake.
func New(lake *branching.Lake) *Reporter { return &Reporter{lake: lake} }
