//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// pipe is the limit for any host: the agent's bytes, read and thrown away.
type pipe struct {
	t      *testing.T
	stdin  io.Writer
	stdout io.Reader
	bytes  int64
}

func openPipe(t *testing.T) *pipe {
	agent := exec.Command(os.Getenv(agentVariable))
	stdin, err := agent.StdinPipe()
	require.NoError(t, err)
	stdout, err := agent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, agent.Start())
	t.Cleanup(func() {
		require.NoError(t, stdin.Close())
		require.NoError(t, agent.Wait())
	})
	return &pipe{t: t, stdin: stdin, stdout: stdout}
}

func (p *pipe) prompt(kind string, count int) {
	// The agent takes any id. This one is as long as its own.
	_, err := io.WriteString(p.stdin, promptRequest(1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ", kind, count)+"\n")
	require.NoError(p.t, err)
	// The response is one short write, which a pipe does not split.
	buffer := make([]byte, 1<<20)
	for n := 0; !bytes.HasSuffix(buffer[:n], []byte(`"end_turn"}}`+"\n")); p.bytes += int64(n) {
		n, err = p.stdout.Read(buffer)
		require.NoError(p.t, err)
	}
}

func request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

func promptRequest(id int, session, kind string, count int) string {
	return request(id, "session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":"%s %d"}]}`, session, kind, count))
}
