// Package server holds the router and what all routes share: limits, errors, logs, metrics and probes. The Iceberg REST
// protocol is in rest, and the branch API in branchapi. A handler decodes, makes one call and encodes. No handler knows
// SQL or the merge rules.
package server
