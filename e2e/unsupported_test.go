//go:build e2e && !linux

package e2e

import "testing"

func TestAgentsCanBeCutOffFromTheNetwork(t *testing.T) {
	t.Fatal("real agents run only in a Linux network namespace; run make e2e on Linux, or in a Linux virtual machine")
}
