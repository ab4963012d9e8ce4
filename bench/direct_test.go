//go:build linux && e2e

package bench

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// direct is the least that a client can do to prompt a real agent. It stores nothing, sets nothing and offers no tools.
type direct struct {
	t       *testing.T
	rig     *rig.Rig
	program string
	session string
	calls   int

	process *exec.Cmd
	stdin   io.WriteCloser
	stdout  *bufio.Reader
}

// prompt starts the agent if it is not live, and returns its reply.
func (d *direct) prompt(text string) string {
	if d.process == nil {
		d.start()
	}
	_, reply := d.call("session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, d.session, text))
	return reply
}

func (d *direct) start() {
	process := exec.CommandContext(rig.Deadline(d.t), d.program)
	process.Dir, process.Env, process.SysProcAttr = d.rig.Work, d.rig.Env, &syscall.SysProcAttr{Setpgid: true}
	stdin, err := process.StdinPipe()
	require.NoError(d.t, err)
	stdout, err := process.StdoutPipe()
	require.NoError(d.t, err)
	require.NoError(d.t, process.Start())
	d.process, d.stdin, d.stdout = process, stdin, bufio.NewReader(stdout)

	d.call("initialize", `{"protocolVersion":1,"clientCapabilities":{}}`)
	if d.session != "" {
		d.call("session/load", fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, d.session, d.rig.Work))
		return
	}
	result, _ := d.call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, d.rig.Work))
	d.session = result.Get("sessionId").Str
}

// call returns a request's result, and what the agent said until then.
func (d *direct) call(method, params string) (gjson.Result, string) {
	d.calls++
	_, err := io.WriteString(d.stdin, request(d.calls, method, params)+"\n")
	require.NoError(d.t, err)
	var said strings.Builder
	for {
		line, err := d.stdout.ReadString('\n')
		require.NoError(d.t, err, "the agent did not answer %s", method)
		switch frame := gjson.Parse(line); {
		case frame.Get("params.update.sessionUpdate").Str == "agent_message_chunk":
			said.WriteString(frame.Get("params.update.content.text").Str)
		case !frame.Get("method").Exists() && frame.Get("id").Int() == int64(d.calls):
			require.False(d.t, frame.Get("error").Exists(), line)
			return frame.Get("result"), said.String()
		}
	}
}

// end lets the agent save its session, and then ends whatever it has left in its group.
func (d *direct) end() {
	if d.process == nil {
		return
	}
	require.NoError(d.t, d.stdin.Close())
	_ = d.process.Wait()
	_ = syscall.Kill(-d.process.Process.Pid, syscall.SIGKILL)
	d.process = nil
}
