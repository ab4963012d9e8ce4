//go:build unix

package agentruntime_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// lineAgent answers its first prompt with the file $0. Two named pipes in its folder say when to begin, and that it has.
const lineAgent = `read -r _; echo '{"id":1,"result":{"protocolVersion":1}}'
read -r _; echo '{"id":2,"result":{"sessionId":"s","configOptions":[]}}'
read -r _; cat begin "$0"; : >sent; echo '{"id":3,"result":{}}'
read -r _`

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestLongLinesOfManyAgentsShareOneBudget(t *testing.T) {
	const agents, size = 8, 2 << 20
	line := filepath.Join(t.TempDir(), "line")
	require.NoError(t, os.WriteFile(line, []byte(`{"method":"session/update","params":{"sessionId":"s","update":`+
		`{"sessionUpdate":"tool_call","toolCallId":"1","status":"completed","rawOutput":"`+strings.Repeat("x", size)+"\"}}}\n"), 0o600))
	k := testkit.New(t, withLimits(agentruntime.Limits{OutputBytes: 4 * size}), func(c *agentruntime.Config) {
		c.Agents["lines"] = agentruntime.Agent{Command: []string{"sh", "-c", lineAgent, line}}
	})
	var (
		runs   []*testkit.Run
		begins []*os.File
	)
	for range agents {
		cwd := t.TempDir()
		require.NoError(t, syscall.Mkfifo(filepath.Join(cwd, "begin"), 0o600))
		require.NoError(t, syscall.Mkfifo(filepath.Join(cwd, "sent"), 0o600))
		runs = append(runs, k.NewSession(agentruntime.SessionOptions{Agent: "lines", Cwd: cwd}).Prompt("go"))
		begin, err := os.OpenFile(filepath.Join(cwd, "begin"), os.O_WRONLY, 0)
		require.NoError(t, err)
		begins = append(begins, begin)
	}
	commit, before := k.Store.Hold(&messages.ToolCall{}), heapInUse()

	for _, begin := range begins {
		require.NoError(t, begin.Close())
		_, err := os.ReadFile(filepath.Join(filepath.Dir(begin.Name()), "sent"))
		require.NoError(t, err)
	}
	commit.Reached()

	require.Less(t, heapInUse()-before, 4*size)
	commit.Release()
	for _, run := range runs {
		run.RequireCompleted()
	}
}
