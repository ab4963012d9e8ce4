// Package e2e tests the runtime binary on eight real agents, against a fake model server.
// The tests have the build tag e2e, and "make e2e" installs the agents and runs them.
package e2e
