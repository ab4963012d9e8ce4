//go:build linux && e2e

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// sandboxPort is free, as the network namespace is ours, and lies below the ports that the system hands out.
const sandboxPort = "2468"

// sandboxAgent is the peer, with one session and one subscriber. It is timed to the prompt's
// response. It stores nothing, and what it drops is not held against it.
type sandboxAgent struct {
	t       *testing.T
	client  *http.Client
	session string
	lastID  int
}

func startSandboxAgent(t *testing.T, r *rig.Rig) *sandboxAgent {
	program := peer(t, "@sandbox-agent/cli-linux-x64/bin/sandbox-agent")
	require.NoError(t, os.Chmod(program, 0o755))
	launcher := filepath.Join(r.Root, "sandbox-agent/bin/agent_processes/mock-acp")
	rig.WriteFile(t, launcher, "#!/bin/sh\nexec \"$"+agentVariable+"\"\n")
	require.NoError(t, os.Chmod(launcher, 0o755))
	server := exec.Command(program, "server", "--no-token", "--no-telemetry", "--host", "127.0.0.1", "--port", sandboxPort)
	server.Dir, server.SysProcAttr = r.Root, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	server.Env = append([]string{
		"XDG_DATA_HOME=" + r.Root, "SANDBOX_AGENT_REQUIRE_PREINSTALL=1", "RUST_LOG=error", agentVariable + "=" + os.Getenv(agentVariable),
	}, r.Env...)
	require.NoError(t, server.Start())
	a := &sandboxAgent{t: t, client: &http.Client{Transport: &http.Transport{}}}
	var subscriber sync.WaitGroup
	t.Cleanup(func() {
		require.NoError(t, server.Process.Kill())
		require.Error(t, server.Wait())
		subscriber.Wait()
		a.client.CloseIdleConnections()
	})
	// It says nothing when it listens.
	require.Eventually(t, func() bool {
		response, err := a.client.Get("http://127.0.0.1:" + sandboxPort + "/v1/health")
		return err == nil && response.Body.Close() == nil
	}, rig.Patience, 20*time.Millisecond)

	a.call("?agent=mock", request(a.nextID(), "initialize", `{"protocolVersion":1}`))
	a.session = a.call("", request(a.nextID(), "session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, r.Work))).Get("sessionId").Str
	events := a.send(http.MethodGet, "", "", "Accept", "text/event-stream")
	subscriber.Go(func() {
		_, _ = io.Copy(io.Discard, events) // It ends with the server.
		_ = events.Close()
	})
	return a
}

func (a *sandboxAgent) prompt(kind string, count int) {
	require.Equal(a.t, "end_turn", a.call("", promptRequest(a.nextID(), a.session, kind, count)).Get("stopReason").Str)
}

func (a *sandboxAgent) nextID() int {
	a.lastID++
	return a.lastID
}

func (a *sandboxAgent) call(query, message string) gjson.Result {
	body := a.send(http.MethodPost, query, message, "Content-Type", "application/json")
	response, err := io.ReadAll(body)
	require.NoError(a.t, err)
	require.NoError(a.t, body.Close())
	result := gjson.GetBytes(response, "result")
	require.True(a.t, result.Exists(), "%s", response)
	return result
}

func (a *sandboxAgent) send(method, query, body, header, value string) io.ReadCloser {
	request, err := http.NewRequestWithContext(a.t.Context(), method, "http://127.0.0.1:"+sandboxPort+"/v1/acp/s"+query, strings.NewReader(body))
	require.NoError(a.t, err)
	request.Header.Set(header, value)
	response, err := a.client.Do(request)
	require.NoError(a.t, err)
	require.Equal(a.t, http.StatusOK, response.StatusCode)
	return response.Body
}
