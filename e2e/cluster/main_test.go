//go:build e2e && linux

package cluster

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/agentruntime/agentruntime/internal/rig"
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
	if len(os.Args) == 3 && os.Args[1] == agentArgument {
		if err := serveAgent(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	if lease, err := time.ParseDuration(os.Getenv("E2E_LEASE")); err == nil {
		shortLease = lease
	}
	// Most of the time goes in waiting for leases. The command line may still say otherwise.
	_ = flag.Set("test.parallel", "4")
	rig.Main(m)
}
