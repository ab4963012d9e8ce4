//go:build e2e && linux

package node

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/api/guard/certtest"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// begin starts a verb, and returns once it has printed a line that holds the text. All that it prints goes to output.
func begin(t *testing.T, r *rig.Rig, output io.Writer, text string, args ...string) (line string, cmd *exec.Cmd, wait func() error) {
	cmd = r.Command(rig.Deadline(t), args...)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	lines := bufio.NewReader(io.TeeReader(pipe, output))
	for !strings.Contains(line, text) {
		line, err = lines.ReadString('\n')
		require.NoError(t, err, output)
	}
	return line, cmd, func() error {
		_, _ = io.Copy(io.Discard, lines)
		return cmd.Wait()
	}
}

func TestTheStoresPasswordReachesNoAgentLogOrError(t *testing.T) {
	t.Parallel()
	const password = "hush-hush"
	database := pgtest.New(t)
	store, err := url.Parse(database.Database(t))
	require.NoError(t, err)
	require.NoError(t, pgtest.Exec(store.String(), "CREATE ROLE keeper SUPERUSER LOGIN PASSWORD '"+password+"'"))
	store.User = url.UserPassword("keeper", password)

	r := rig.New(t)
	inherited := filepath.Join(r.Root, "inherited")
	r.Configure(t, fmt.Sprintf("limits.store_retry = '100ms'\nagents.telling.command = ['sh', '-c', 'env > %s; exec %s demo-agent %s']",
		inherited, rig.Binary(t), r.Root))
	r.Env = append(r.Env, home.StoreVariable+"="+store.String(), "DATABASE_URL="+store.String(), "PGPASSWORD="+password)
	var shown strings.Builder
	fails := func(args ...string) {
		output, err := r.Command(rig.Deadline(t), args...).CombinedOutput()
		require.Error(t, err, "%v: %s", args, output)
		shown.Write(output)
	}
	for _, wrong := range []string{store.String() + "&connect_timeout=soon%", strings.Replace(store.String(), "postgres", "postgre", 1), store.JoinPath("x").String()} {
		fails("serve", "--store", wrong)
	}

	_, server, wait := begin(t, r, &shown, "listening on", "serve")
	r.Run(t, "new", "s", "--agent", "telling", "--cwd", r.Work)
	r.Run(t, "prompt", "s", "hello")
	shown.WriteString(r.Run(t, "export", "s"))
	environment, err := os.ReadFile(inherited)
	require.NoError(t, err)
	assert.Contains(t, string(environment), "PATH=")
	assert.NotContains(t, string(environment), password)
	files, err := filepath.Glob(filepath.Join(r.State, "*.db"))
	require.NoError(t, err)
	assert.Empty(t, files, "the sessions are in PostgreSQL")

	database.Down()
	fails("list")
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	_ = wait()
	fails("serve")
	require.NoError(t, database.Up())
	assert.NotContains(t, shown.String(), password)
}

func TestADrainingNodeServesCallsButIsNotHealthy(t *testing.T) {
	t.Parallel()
	store := pgtest.New(t).Database(t)
	address, err := pgtest.FreeAddr()
	require.NoError(t, err)
	r, files := rig.New(t), certtest.Write(t)
	r.Configure(t, fmt.Sprintf("[cluster]\nlease = '1 min'\ndrain_timeout = '10 min'\nca = %q\ncert = %q\nkey = %q", files.CA, files.Cert, files.Key))
	r.Env = append(r.Env, home.TokenVariable+"=a-token-that-nobody-could-guess")
	var log, reply strings.Builder
	ready, server, closed := begin(t, r, &log, "listening on", "serve", "--store", store, "--cluster", address, "--listen", "127.0.0.1:0")
	api := strings.Fields(ready)[2]
	health := func() string {
		response, err := http.Post(api+rpc.HealthPath+"Check", "application/json", strings.NewReader("{}"))
		if err != nil {
			return err.Error()
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	assert.Regexp(t, `"(SERVING_STATUS_)?SERVING"`, health())

	r.Run(t, "new", "s", "--agent", "demo", "--cwd", r.Work, "--addr", api)
	_, _, ended := begin(t, r, &reply, "permissionRequested", "prompt", "s", "@ask", "--json", "--addr", api)
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	// A health check is all that tells of a signal's arrival.
	require.Eventually(t, func() bool { return strings.Contains(health(), "NOT_SERVING") }, rig.Patience, 10*time.Millisecond)

	r.Run(t, "permit", "s", "allow", "--addr", api)
	require.NoError(t, ended(), &reply)
	assert.Contains(t, reply.String(), "RUN_STATUS_COMPLETED")
	require.NoError(t, closed(), &log)
}

func TestNoVerbStartsAnEmptyServerInPlaceOfOneOnPostgreSQL(t *testing.T) {
	t.Parallel()
	r, store := rig.New(t), pgtest.New(t).Database(t)
	r.Serve(t, "--store", store)
	r.Run(t, "new", "s", "--agent", "demo", "--cwd", r.Work)
	r.Crash(t)

	output, err := r.Command(rig.Deadline(t), "list").CombinedOutput()

	require.Error(t, err)
	require.Contains(t, string(output), "PostgreSQL")
	require.NoFileExists(t, filepath.Join(r.State, "store.db"))
	r.Serve(t, "--store", store)
	r.Run(t, "show", "s")
}
