// Package mergetest holds only tests. They drive merges and undos through the
// lake and its catalog, on a real store and real manifests, and judge the
// results with the simulated engine.
package mergetest
