// Package parts starts the real servers that black-box suites and benchmarks run
// against, each on a free loopback port. .ci/install installs them.
package parts
