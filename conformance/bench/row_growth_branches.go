//go:build conformance

package main

import (
	"fmt"
	"net/http"
)

func growBranches(r *rig) error {
	p, err := newPair(r, r.size.branches, "branches", 1.5, r.branchedLake)
	if err != nil {
		return err
	}
	return p.compare(
		operation[*lake]{"Commit", r.size.writes, (*lake).commitStep},
		operation[*lake]{"Create a branch", r.size.writes, (*lake).passingBranchStep},
	)
}

func (r *rig) branchedLake(count int, flags []string) (*lake, error) {
	s, err := r.embeddedIcefork(r.freshPath(), flags)
	if err != nil {
		return nil, err
	}
	l, err := s.freshLake((r.rounds + 1) * r.size.writes)
	if err != nil {
		return nil, err
	}
	// Main and the lake's own branch are there already. The names lie among those that are timed.
	return l, s.each(count-2, func(i int, c *conn) error {
		_, err := c.expect(http.StatusCreated, http.MethodPost, "/v1/branches",
			fmt.Appendf(nil, `{"name":"job%06d-old","from":%q}`, i, l.name))
		return err
	})
}
