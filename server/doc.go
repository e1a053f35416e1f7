// Package server is Icefork's HTTP side: what all routes share, with the Iceberg
// REST protocol in rest and the branch API in branchapi. A handler decodes, makes
// one call and encodes. None knows SQL or the rules of merging.
package server
