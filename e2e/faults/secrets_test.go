//go:build e2e && linux

package faults

import (
	"bufio"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// Every secret here has this in it.
const secret = "hush"

func TestSecretsReachNoLogEventErrorOrExport(t *testing.T) {
	t.Parallel()
	const token = "hush-the-api-token-0123456789"
	w := newWorld(t, `env = { CONFIGURED = "hush-configured" }
mcp_servers = ["near", "far"]
[mcp_servers.near]
command = ["true"]
env = { NEAR = "hush-near-server" }
[mcp_servers.far]
url = "http://far.invalid/mcp?key=hush-in-a-query"
headers = { Authorization = "Bearer hush-far-server" }`)
	w.Env = append(w.Env, home.TokenVariable+"="+token, "COPY="+token, "INHERITED=hush-inherited")

	var shown strings.Builder
	server := w.Command(rig.Deadline(t), "serve", "--listen", "127.0.0.1:0")
	var log strings.Builder
	server.Stderr = &log
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	ready, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address := strings.Fields(ready)[2]
	run := func(args ...string) string {
		output, _ := w.try(nil, args...)
		shown.WriteString(output)
		return output
	}

	w.Env = append(w.Env, "SENT=hush-from-the-shell")
	run("new", "remote", "--agent", scripted, "--cwd", w.Work, "--addr", address)
	run("prompt", "remote", "@tell", "--addr", address)
	assert.NotContains(t, w.told(), "hush-from-the-shell", "a remote client sends no environment")
	w.create("s")
	w.prompt("@tell")
	for _, given := range []string{"configured", "near-server", "in-a-query", "far-server", "inherited", "from-the-shell"} {
		assert.Contains(t, w.told(), "hush-"+given)
	}
	assert.NotContains(t, w.told(), token, "an agent does not inherit the API's token")

	assert.Contains(t, run("prompt", "s", "@refuse"), "last words")
	assert.Contains(t, run("prompt", "s", "@die"), "last words")
	for _, verb := range []string{"events", "history", "show"} {
		run(verb, "s", "--json")
	}
	shown.WriteString(w.Run(t, "export", "s"))
	w.Env = append(w.Env, home.TokenVariable+"=hush-a-wrong-token")
	assert.Contains(t, run("list", "--addr", address), "token")
	run("shutdown")
	require.NoError(t, server.Wait())

	places := map[string]string{"the commands' output": shown.String(), "the server's output": ready + log.String()}
	require.NoError(t, filepath.WalkDir(w.State, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "config.toml" {
			places[path] = string(must(os.ReadFile(path)))
		}
		return err
	}))
	// These include the tokens for the runtime's own tools.
	secrets := []string{secret}
	for _, match := range regexp.MustCompile(`Bearer ([^"]+)`).FindAllStringSubmatch(w.told(), -1) {
		secrets = append(secrets, match[1])
	}
	for place, text := range places {
		for _, hidden := range secrets {
			assert.Empty(t, regexp.MustCompile(`.{0,80}`+regexp.QuoteMeta(hidden)+`.{0,40}`).FindString(text), place)
		}
	}
}

// told is what the scripted agents have written down.
func (w *world) told() string { return string(must(os.ReadFile(w.ledger()))) }
