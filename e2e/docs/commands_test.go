//go:build e2e && linux

package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The pages run one after another, as two may use the same port.
func TestCommandsRunAsWritten(t *testing.T) {
	for _, p := range pages(t) {
		if script := p.script(); script != "" {
			t.Run(strings.ReplaceAll(strings.TrimPrefix(p.path, "docs/"), "/", "-"), func(t *testing.T) { follow(t, script) })
		}
	}
}

// script is what a reader types who follows the page from top to bottom.
func (p page) script() string {
	var script strings.Builder
	for _, b := range p.blocks {
		if b.notRun {
			continue
		}
		fmt.Fprintf(&script, "echo '--- %s:%d'\n", p.path, b.line)
		if b.keepsRunning {
			fmt.Fprintf(&script, "exec {output}< <(\n%s)\nread -r -u $output\ncat <&$output &\n", b.commands)
		} else {
			script.WriteString(b.commands)
		}
	}
	return script.String()
}

func follow(t *testing.T, script string) {
	r := rig.New(t)
	rig.CopyCheckout(t, r.Work)
	// A pipe would stay open for as long as the processes that the page leaves running.
	output, err := os.Create(filepath.Join(r.Root, "output"))
	require.NoError(t, err)

	// There is no time limit but the test binary's, as "go run" may have all of SQLite to compile.
	const preamble = "set -eo pipefail\nPATH=$1:$PATH\nunset AGENTRUNTIME_HOME\ntrap 'echo \"this failed: $BASH_COMMAND\"' ERR\n"
	cmd := exec.Command("bash", "-c", preamble+script, "bash", filepath.Dir(rig.Binary(t)))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.Work, slices.Concat(r.Env, rig.GoEnv(t)), output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	failure := cmd.Run()
	r.EndAll(t)

	require.NoError(t, output.Close())
	text, err := os.ReadFile(output.Name())
	require.NoError(t, err)
	assert.NoError(t, failure, "%s", text)
}
