//go:build e2e && linux

package typescript

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The port is free, as the tests have a network of their own.
const address, origin = "127.0.0.1:7000", "http://localhost:5173"

// build follows the manual's recipe in a new project, and compiles it with strict types.
func build(t *testing.T, r *rig.Rig) (project string) {
	root, project := rig.Checkout(t), filepath.Join(r.Root, "client")
	manual, err := os.ReadFile(filepath.Join(root, "docs", "api.md"))
	require.NoError(t, err)
	for language, name := range map[string]string{"yaml": "buf.gen.yaml", "ts": "feed.ts"} {
		block := regexp.MustCompile("(?s)\n```" + language + "\n(.*?)```").FindSubmatch(manual)
		require.NotNil(t, block, "the manual has no %s", name)
		rig.WriteFile(t, filepath.Join(project, name), string(block[1]))
	}
	rig.WriteFile(t, filepath.Join(project, "package.json"), `{"type": "module"}`)
	require.NoError(t, os.CopyFS(project, os.DirFS("testdata")))
	require.NoError(t, os.CopyFS(filepath.Join(project, "proto", "agentruntime"), os.DirFS(filepath.Join(root, "messages", "agentruntime"))))
	modules := filepath.Join(root, "e2e", "testdata", "node_modules")
	require.NoError(t, os.Symlink(modules, filepath.Join(project, "node_modules")))

	for _, command := range []string{"buf generate proto", "tsc --strict --module nodenext --target es2022 --rootDir . --outDir out feed.ts"} {
		words := strings.Fields(command)
		cmd := exec.CommandContext(rig.Deadline(t), filepath.Join(modules, ".bin", words[0]), words[1:]...)
		cmd.Dir, cmd.Env = project, r.Env // Its PATH has the plugin.
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", command, out)
	}
	return project
}

func TestTheManualsClientFollowsTheFeedAcrossACrash(t *testing.T) {
	r := rig.New(t)
	r.Env = append(r.Env, "AGENTRUNTIME_TOKEN=a-token-for-this-test")
	project := build(t, r)
	r.Serve(t, "--listen", address)
	create := func(name string) { r.Run(t, "new", name, "--agent", "demo", "--cwd", r.Work) }
	create("first")

	node := exec.CommandContext(rig.Deadline(t), "node", "main.mjs", "http://"+address)
	node.Dir, node.Env, node.Stderr = project, r.Env, t.Output()
	stdout, err := node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	defer func() {
		require.NoError(t, node.Process.Kill())
		_ = node.Wait()
	}()
	lines := bufio.NewScanner(stdout)
	shows := func(want string) {
		t.Helper()
		var shown []string
		for !slices.Contains(shown, want) {
			require.True(t, lines.Scan(), "the client never showed %q, but only %q", want, shown)
			shown = append(shown, lines.Text())
		}
	}

	shows("first=READY")
	create("second")
	shows("first=READY second=READY")
	r.Run(t, "park", "first")
	shows("first=PARKED second=READY")

	// These changes are made while the client cannot connect.
	r.Crash(t)
	r.Serve(t)
	r.Run(t, "delete", "second")
	create("third")
	r.Crash(t)
	r.Serve(t, "--listen", address)
	r.Run(t, "park", "third")
	shows("first=PARKED third=PARKED")
}

func TestABrowsersOriginIsAllowedByAFlag(t *testing.T) {
	r := rig.New(t)
	r.Serve(t, "--listen", address, "--allow-origin", origin)
	for site, allowed := range map[string]string{origin: origin, "http://localhost:3000": ""} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodOptions, "http://"+address+messagesconnect.RuntimeServiceWatchSessionsProcedure, nil)
		require.NoError(t, err)
		request.Close = true
		request.Header.Set("Origin", site)
		request.Header.Set("Access-Control-Request-Method", http.MethodPost)
		request.Header.Set("Access-Control-Request-Headers", "authorization,connect-protocol-version,content-type")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, allowed, response.Header.Get("Access-Control-Allow-Origin"), site)
	}
}
