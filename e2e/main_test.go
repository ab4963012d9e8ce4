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

func onEachAgent(t *testing.T, test func(*testing.T, rig.Agent)) {
	t.Parallel()
	for _, a := range rig.Agents {
		t.Run(a.Name, func(t *testing.T) {
			t.Parallel()
			a.Path(t)
			test(t, a)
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
