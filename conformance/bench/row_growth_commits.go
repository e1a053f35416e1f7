//go:build conformance

package main

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"time"

	"github.com/icefork/icefork/spec"
)

// history is a main of many commits. The one at depth n has the message n, and was made n milliseconds after Start.
type history struct {
	Start time.Time

	server *server
	length int
	// forks are branches that left main at a random commit, and have one of their own. Each is used once.
	forks []fork
}

type fork struct{ branch, base string }

func growCommits(r *rig) error {
	p, err := newPair(r, r.size.commits, "commits", 2, r.seededHistory)
	if err != nil {
		return err
	}
	return p.compare(
		operation[*history]{"Merge base", r.size.writes, (*history).mergeBaseStep},
		operation[*history]{"`^N`", r.size.reads, (*history).ancestorStep},
		operation[*history]{"`*time`", r.size.reads, (*history).timeStep},
		operation[*history]{"First page of the log", r.size.reads, func(h *history, s *sample) error {
			return h.logStep(s, min(pageSize, r.size.commits[0]))
		}},
	)
}

func (r *rig) seededHistory(length int, flags []string) (_ *history, err error) {
	h := &history{length: length}
	if h.server, err = r.seed("commits", length, h, flags); err != nil {
		return nil, err
	}
	for range (r.rounds + 1) * r.size.writes {
		base, err := decode[spec.Commit](h.server.control().get(h.ancestorPath(h.randomDepth())))
		if err != nil {
			return nil, err
		}
		side, err := h.server.fork("@" + base.Hash)
		if err != nil {
			return nil, err
		}
		if err := side.createNamespace(side.name); err != nil {
			return nil, err
		}
		h.forks = append(h.forks, fork{side.name, base.Hash})
	}
	// Making the forks has cached the very commits that lead to them.
	_, err = h.server.restart()
	return h, err
}

func (h *history) randomDepth() int { return 1 + rand.IntN(h.length) }

func commitPath(ref string) string { return "/v1/commits/" + url.PathEscape(ref) }

func (h *history) ancestorPath(depth int) string {
	return commitPath(fmt.Sprintf("main^%d", h.length-depth))
}

func (h *history) find(s *sample, path string, depth int) error {
	timeGet(s, h.server.control(), path, func(found spec.Commit) error {
		return check("the commit", found.Message, strconv.Itoa(depth))
	})
	return nil
}

func (h *history) ancestorStep(s *sample) error {
	depth := h.randomDepth()
	return h.find(s, h.ancestorPath(depth), depth)
}

func (h *history) timeStep(s *sample) error {
	depth := h.randomDepth()
	at := h.Start.Add(time.Duration(depth) * time.Millisecond)
	return h.find(s, commitPath("main*"+at.Format(time.RFC3339Nano)), depth)
}

func (h *history) mergeBaseStep(s *sample) error {
	next := h.forks[0]
	h.forks = h.forks[1:]
	timeGet(s, h.server.control(), "/v1/diff?merge-base=true&from=main&to="+next.branch, func(diff spec.Diff) error {
		if err := check("the merge base", diff.From, next.base); err != nil {
			return err
		}
		return check("the count of changes", len(diff.Changes), 1)
	})
	return nil
}

func (h *history) logStep(s *sample, size int) error {
	timeGet(s, h.server.control(), fmt.Sprintf("/v1/commits?ref=main&pageSize=%d", size),
		func(page spec.CommitList) error {
			if err := check("the length of the page", len(page.Commits), size); err != nil {
				return err
			}
			return check("the page's last commit", page.Commits[size-1].Message, strconv.Itoa(h.length-size+1))
		})
	return nil
}
