// Package cluster tests and measures clusters of the built binary on a real PostgreSQL server.
// It needs Linux and the build tag e2e. E2E_LEASE, such as 15s, replaces the tests' short lease.
package cluster
