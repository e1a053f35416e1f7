//go:build conformance

package main

import (
	"fmt"
	"slices"
)

// A round sets up what it needs, and measures. Its error is one of set-up: wrong answers are counted in the sample.
type round func() (sample, error)

// contender is one of the things that a row compares.
type contender struct {
	name   string
	figure statistic
	round  round
}

// race warms the contenders up, and then has them take turns, each round starting with another.
func (r *rig) race(contenders ...contender) ([]series, error) {
	contenders = slices.DeleteFunc(contenders, func(c contender) bool { return c.name == floor && !r.withFloor })
	warmUps, rounds := make([][]sample, len(contenders)), make([][]sample, len(contenders))
	run := func(into [][]sample, i int) error {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		s, err := contenders[i].round()
		into[i] = append(into[i], s)
		if err != nil {
			return fmt.Errorf("%s: %w", contenders[i].name, err)
		}
		return nil
	}
	for i := range contenders {
		if err := run(warmUps, i); err != nil {
			return nil, err
		}
	}
	for turn := range r.rounds * len(contenders) {
		if err := run(rounds, (turn+turn/len(contenders))%len(contenders)); err != nil {
			return nil, err
		}
	}
	all := make([]series, len(contenders))
	for i, c := range contenders {
		all[i] = summarize(c, warmUps[i], rounds[i])
	}
	return all, nil
}
