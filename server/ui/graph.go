package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching/ref"
)

const (
	// lanesParameter carries the open lanes of the graph to the next page.
	lanesParameter = "lanes"
	// Lanes beyond the last that fits are drawn on top of it.
	maxDrawnLanes = 8
	maxOpenLanes  = 100
	laneWidth     = 16
	laneColours   = 5
)

// graph lays commits out in lanes, newest first. Each lane holds the short hash of its next commit, or "" if it is
// free. A first parent stays in its child's lane, so the first lane shows the states that the ref's readers saw.
type graph struct {
	lanes  []string
	widest int
}

// stroke is a path in a row whose height is 100.
type stroke struct {
	Path   string
	Colour int
}

// graphRow is the slice of the drawing beside one commit, whose dot is at X and half the height.
type graphRow struct {
	Strokes   []stroke
	X, Colour int
}

func resumeGraph(lanes string) *graph {
	if lanes == "" || strings.Count(lanes, ".") >= maxOpenLanes {
		return &graph{}
	}
	return &graph{lanes: strings.Split(lanes, ".")}
}

func (g *graph) String() string {
	if len(g.lanes) > maxOpenLanes {
		return ""
	}
	return strings.Join(g.lanes, ".")
}

// Width is the width of the widest row so far.
func (g *graph) Width() int { return laneWidth * min(max(g.widest, 1), maxDrawnLanes) }

func laneX(lane int) int { return laneWidth*min(lane, maxDrawnLanes-1) + laneWidth/2 }

// laneOf returns the lane whose next commit is hash, and opens a lane if there is none.
func (g *graph) laneOf(hash string) int {
	lane := slices.Index(g.lanes, hash)
	if lane < 0 {
		lane = slices.Index(g.lanes, "")
	}
	if lane < 0 {
		lane = len(g.lanes)
		g.lanes = append(g.lanes, "")
	}
	g.lanes[lane] = hash
	return lane
}

func (g *graph) add(hash string, parents []string) graphRow {
	hash = ref.ShortHash(hash)
	above := slices.Clone(g.lanes)
	own := g.laneOf(hash)
	row := graphRow{X: laneX(own), Colour: own % laneColours}
	draw := func(from, top, to, bottom, lane int) {
		middle := (top + bottom) / 2
		path := fmt.Sprintf("M%d %dC%[1]d %[3]d %[4]d %[3]d %[4]d %[5]d", laneX(from), top, middle, laneX(to), bottom)
		row.Strokes = append(row.Strokes, stroke{path, lane % laneColours})
	}
	for lane, next := range above {
		if next == hash {
			draw(lane, 0, own, 50, lane)
			g.lanes[lane] = ""
		} else if next != "" && lane < maxDrawnLanes {
			draw(lane, 0, lane, 100, lane)
		}
	}
	g.lanes[own] = ""
	for i, parent := range parents {
		lane := own
		if i == 0 {
			g.lanes[own] = ref.ShortHash(parent)
		} else {
			lane = g.laneOf(ref.ShortHash(parent))
		}
		draw(own, 50, lane, 100, lane)
	}
	g.widest = max(g.widest, len(g.lanes))
	return row
}
