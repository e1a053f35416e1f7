// Package icebergtest is a simulated engine for tests. It writes real data files, delete files, manifests and
// manifest lists as Java would, and reads tables by the format's own rules.
//
// It shares no code for manifests or rows with the rest of Icefork, so that it can judge it.
//
//	engine := icebergtest.NewEngine()
//	commit, err := engine.Plan(table, icebergtest.Append(icebergtest.Row{ID: 1, Month: 3}))
//	// Post commit.JSON() over REST, or pass commit.Requirements and commit.Updates on.
//	rows, err := engine.Scan(tableAfterCommit)
package icebergtest
