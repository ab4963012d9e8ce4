//go:build e2e && linux

package install

import (
	"context"
	"debug/elf"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

const (
	module  = "github.com/agentruntime/agentruntime"
	version = "v1.2.3"
)

func TestMain(m *testing.M) {
	// Using a module takes the go.mod files of more of its requirements than building it does.
	// This fetches them while there is a network, and finds them in the cache the second time.
	if out, err := exec.Command("go", "mod", "graph").CombinedOutput(); err != nil {
		log.Fatalf("go mod graph: %v\n%s", err, out)
	}
	rig.Main(m)
}

// machine is a user's, with nothing of ours on it.
type machine struct {
	*rig.Rig
}

func newMachine(t *testing.T) machine {
	r := rig.New(t)
	r.Env = append(r.Env, rig.GoEnv(t)...)
	return machine{r}
}

// run has no time limit of its own, as it may have all of SQLite to compile.
func (m machine) run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, m.Env
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", strings.Join(command, " "), out)
	return string(out)
}

func (m machine) assertWorks(t *testing.T, binary string) {
	t.Helper()
	assert.Equal(t, "runtime "+version+"\n", m.run(t, m.Work, binary, "version"))
	assert.Contains(t, m.run(t, m.Work, binary, "demo"), "Every check passed.")
}

func TestTheArchiveHoldsAStaticBinaryThatRunsTheDemo(t *testing.T) {
	m := newMachine(t)
	m.run(t, rig.Checkout(t), "make", "dist", "DIST="+m.Work, "VERSION="+version, "PLATFORMS=linux/"+runtime.GOARCH)

	name := "agentruntime_" + version + "_linux_" + runtime.GOARCH
	assert.Equal(t, name+".tar.gz: OK\n", m.run(t, m.Work, "sha256sum", "--check", "SHA256SUMS"))
	m.run(t, m.Work, "tar", "-xzf", name+".tar.gz")
	assert.FileExists(t, filepath.Join(m.Work, name, "LICENSE"))

	binary := filepath.Join(m.Work, name, "runtime")
	file, err := elf.Open(binary)
	require.NoError(t, err)
	assert.False(t, slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), "it needs a dynamic linker")
	require.NoError(t, file.Close())
	m.assertWorks(t, binary)
}

// publish tags a copy of the source, and has the module's address lead to it. The requirements come from
// the user's module cache, and go into a scratch one, so that the made-up version does not stay behind.
func (m machine) publish(t *testing.T) {
	t.Helper()
	repo := filepath.Join(m.Root, "repo")
	rig.CopyCheckout(t, repo)
	m.run(t, repo, "git", "init", "--quiet")
	m.run(t, repo, "git", "add", "--all")
	m.run(t, repo, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", version)
	m.run(t, repo, "git", "tag", version)
	m.run(t, repo, "git", "config", "--global", "url.file://"+repo+".insteadOf", "https://"+module)

	m.Env = append(m.Env,
		"GOPRIVATE="+module, "GOPROXY=file://"+filepath.Join(os.Getenv("GOMODCACHE"), "cache", "download"), "GOSUMDB=off",
		"GOMODCACHE="+filepath.Join(m.Root, "modules"), "GOBIN="+filepath.Join(m.Root, "bin"),
		// With -trimpath, what was compiled from the other cache still counts.
		"GOFLAGS=-modcacherw -trimpath",
	)
}

func TestFromAGitURL(t *testing.T) {
	m := newMachine(t)
	m.publish(t)
	binary := filepath.Join(m.Root, "bin", "runtime")
	m.run(t, m.Work, "go", "install", module+"/cmd/runtime@"+version)

	t.Run("the installed binary runs the demo", func(t *testing.T) { m.assertWorks(t, binary) })

	host := filepath.Join(m.Root, "host")
	require.NoError(t, os.CopyFS(host, os.DirFS("testdata/host")))
	m.run(t, host, "go", "mod", "init", "example.com/host")
	m.run(t, host, "go", "get", module+"@"+version)

	t.Run("another module runs a session", func(t *testing.T) {
		out := m.run(t, host, "go", "run", ".", m.State, binary, "demo-agent", m.Work)
		assert.Contains(t, out, "RUN_STATUS_COMPLETED in plan mode")
		assert.Contains(t, out, "MARKER-apple")
	})

	t.Run("the library links no PostgreSQL driver, gRPC or web page", func(t *testing.T) {
		packages := m.run(t, host, "go", "list", "-deps", ".")
		require.Contains(t, packages, "modernc.org/sqlite\n")
		for name := range strings.Lines(packages) {
			assert.NotRegexp(t, `jackc/|lib/pq|postgres|grpc|connectrpc|/internal/api/web`, name)
		}
	})
}
