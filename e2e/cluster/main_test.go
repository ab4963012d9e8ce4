//go:build e2e && linux

package cluster

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	completed   = messages.RunStatus_RUN_STATUS_COMPLETED
	interrupted = messages.RunStatus_RUN_STATUS_INTERRUPTED

	// longLease is for the tests in which no lease is to run out.
	longLease = 10 * time.Minute
)

var shortLease = 3 * time.Second

func TestMain(m *testing.M) {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == agentArgument:
		exit(serveAgent(args[1]))
	case len(args) == 4 && args[0] == hostArgument:
		exit(host(args[1], args[2], args[3]))
	}
	if lease, err := time.ParseDuration(os.Getenv("E2E_LEASE")); err == nil {
		shortLease = lease
	}
	// Most of the time goes in waiting for leases. The command line may still say otherwise.
	_ = flag.Set("test.parallel", "4")
	rig.Main(m)
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
