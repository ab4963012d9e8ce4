//go:build unix

package tools

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/agentruntime/agentruntime/driver"
)

func overStdio(server driver.MCPServer) mcp.Transport {
	return &mcp.CommandTransport{Command: bridgeCommand(server)}
}

func init() { ways["stdio"] = overStdio }

func TestManyBridgesShareOneGrant(t *testing.T) {
	server, _ := newHost(t).grant("a")
	require.NotContains(t, strings.Join(server.Command, " "), server.Env["AGENTRUNTIME_TOOLS_KEY"])
	var group errgroup.Group
	for range 16 {
		group.Go(func() error {
			client, err := dial(t, overStdio(server))
			if err == nil {
				_, err = try(t, client, skillsList, nil)
			}
			return err
		})
	}
	require.NoError(t, group.Wait())

	dir := server.Env["AGENTRUNTIME_TOOLS_DIR"]
	info, err := os.Stat(dir)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1, "only the door")
}

func TestOnlyAGrantThatIsApartHasAFolderOfItsOwn(t *testing.T) {
	h := newHost(t)
	first, revokeFirst := h.grant("a")
	second, _ := h.grant("b")
	apart, revokeApart, err := h.GrantApart("c")
	require.NoError(t, err)
	require.Equal(t, first.Env[FolderVariable], second.Env[FolderVariable])
	require.NotEqual(t, first.Env[FolderVariable], apart.Env[FolderVariable])
	revokeFirst()
	revokeApart()
	_, err = dial(t, overStdio(second))
	require.NoError(t, err)
}

func TestABridgeEndsWithEitherSideAndLeavesNoProcess(t *testing.T) {
	for _, side := range []string{"agent", "host"} {
		server, revoke := newHost(t).grant("a")
		command := bridgeCommand(server)
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdin, err := command.StdinPipe()
		require.NoError(t, err)
		stdout, err := command.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, command.Start())
		_, err = io.WriteString(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"old","version":"1"}}}`+"\n")
		require.NoError(t, err)
		line, err := bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, line, `"protocolVersion":"2024-11-05"`)

		if side == "agent" {
			require.NoError(t, stdin.Close())
		} else {
			revoke()
		}
		require.NoError(t, command.Wait())
		require.ErrorIs(t, syscall.Kill(-command.Process.Pid, 0), syscall.ESRCH)
	}
}

func TestOnlyAKilledHostsFolderIsSwept(t *testing.T) {
	h := newHost(t)
	live, _ := h.grant("a")
	dead := filepath.Join(h.temp, folderPrefix+"dead")
	require.NoError(t, os.Mkdir(dead, 0o700))
	require.NoError(t, unix.Mkfifo(filepath.Join(dead, doorName), 0o600))

	next := New(h, nil)
	_, _, err := next.Grant("b")
	require.NoError(t, err)
	require.NoError(t, next.Close())
	require.NoDirExists(t, dead)
	_, err = dial(t, overStdio(live))
	require.NoError(t, err)
}

func TestHTTPIsServedWithNoTemporaryFolder(t *testing.T) {
	h := newHost(t)
	t.Setenv("TMPDIR", filepath.Join(h.temp, "missing"))
	server, _ := h.grant("a")
	require.Empty(t, server.Command)
	_, err := dial(t, overHTTP(server))
	require.NoError(t, err)
}
