// Package icebergtest is a simulated engine for tests. It writes real manifests
// and manifest lists as Java would, and reads tables by the format's own rules.
//
// It shares no manifest code with package iceberg, so that it can judge it. The
// contents of data and delete files stay in the Engine's memory, and the files hold
// zeros: code under test that opened one would fail.
//
//	engine := icebergtest.NewEngine()
//	commit, err := engine.Plan(table, icebergtest.Append(icebergtest.Row{ID: 1, Month: 3}))
//	// Post commit.JSON() over REST, or pass commit.Requirements and commit.Updates on.
//	rows, err := engine.Scan(tableAfterCommit)
package icebergtest
