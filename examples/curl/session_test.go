//go:build e2e && linux

package curl

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

func TestScriptRunsASessionAndStopsAtAnError(t *testing.T) {
	r := rig.New(t)
	r.Env = append(r.Env, "AGENTRUNTIME_TOKEN=the-token-of-this-test")
	server := r.Command(rig.Deadline(t), "serve", "--listen", "127.0.0.1:0")
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		assert.NoError(t, server.Process.Signal(os.Interrupt))
		assert.NoError(t, server.Wait())
	})
	ready, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address := regexp.MustCompile(`http://\S+`).FindString(ready)
	require.NotEmpty(t, address, ready)
	script := func(env ...string) (string, error) {
		cmd := exec.CommandContext(rig.Deadline(t), "bash", "session.sh", address)
		cmd.Env = slices.Concat(r.Env, env)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	output, err := script()
	require.NoError(t, err, output)
	assert.Regexp(t, `^created with model large
Remember MARKER-apple.
.*model=large.*remember MARKER-apple.*
reset, and still on model large
$`, output)

	output, err = script("AGENTRUNTIME_TOKEN=wrong")
	require.Error(t, err)
	assert.Regexp(t, "^unauthenticated: .*\n$", output)
}
