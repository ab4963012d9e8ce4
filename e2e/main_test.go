//go:build e2e && linux

package e2e

import (
	"log"
	"os"
	"testing"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// With this variable set, the test binary is a user's MCP server.
const shelfVariable = "MCP_SERVER_SHELF"

func TestMain(m *testing.M) {
	if shelf := os.Getenv(shelfVariable); shelf == "" {
		rig.Main(m)
	} else if err := serveStdioMCP(shelf); err != nil {
		log.Fatal(err)
	}
}

// onEach gives the test a rig in which the agent's name stands for that version of it.
func onEach(t *testing.T, agents []rig.Agent, test func(*testing.T, *rig.Rig, rig.Agent)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.String(), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Use(t, a)
			test(t, r, a)
		})
	}
}

// step is a subtest that the later ones build on.
func step(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	if !t.Run(name, test) {
		t.FailNow()
	}
}
