//go:build unix

package main

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/api/guard/certtest"
	"github.com/agentruntime/agentruntime/internal/app/home"
)

const testToken = "a-token-that-nobody-could-guess"

// listening starts a server with a port, and returns its URL.
func (u *user) listening(flags ...string) (server *running, url string) {
	server = u.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...).until("listening on ")
	line, err := server.output.ReadString('\n')
	require.NoError(u, err)
	u.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	return server, strings.Fields(line)[0]
}

// elsewhere returns a user of another machine, who has the token.
func (u *user) elsewhere(token string) *user {
	other := *u
	other.home = home.Dir(filepath.Join(u.TempDir(), "h"))
	other.env = slices.Concat(u.env, []string{home.TokenVariable + "=" + token, asVersion + "=v2"})
	return &other
}

func TestARemoteClientNeedsTheTokenAndStartsNoServer(t *testing.T) {
	u := newUser(t)
	server, url := u.listening()
	token, err := os.ReadFile(u.home.Token())
	require.NoError(t, err)
	info, err := os.Stat(u.home.Token())
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm())

	assert.Contains(t, u.elsewhere("").fails(exitFailed, "list", "--addr", url), "AGENTRUNTIME_TOKEN")
	assert.Contains(t, u.elsewhere("wrong").fails(exitFailed, "list", "--addr", url), "token is not this server's")
	remote := u.elsewhere(string(token))
	remote.ok("new", "s", "--agent", "demo", "--model", "large", "--addr", url)
	assert.Contains(t, remote.ok("prompt", "s", "hello", "--addr", url), "model=large")
	remote.fails(exitNoSession, "show", "t", "--addr", url)
	assert.Equal(t, []string{"completed"}, u.endings(), "the socket serves the same sessions")

	remote.ok("shutdown", "--addr", url)
	assert.NotContains(t, server.exits(0), strings.TrimSpace(string(token)))
	assert.Contains(t, remote.fails(exitFailed, "list", "--addr", url), "no server took the command")
	assert.NoDirExists(t, string(remote.home))

	_, url = u.listening()
	remote.ok("show", "s", "--addr", url)
}

func TestOnlyHealthAndThePageNeedNoToken(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, home.TokenVariable+"="+testToken)
	_, url := u.listening()
	assert.NoFileExists(t, u.home.Token())
	status := func(call string, header ...string) int {
		method, path, _ := strings.Cut(call, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader("{}"))
		require.NoError(t, err)
		request.Close = true
		request.Header.Set("Content-Type", "application/json")
		for pair := range slices.Chunk(header, 2) {
			request.Header.Set(pair[0], pair[1])
		}
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		_, _ = io.Copy(io.Discard, response.Body)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	const list, bearer = "POST /agentruntime.v1.RuntimeService/ListSessions", "Bearer " + testToken
	for _, call := range []string{"GET /", "POST /grpc.health.v1.Health/Check"} {
		assert.Equal(t, http.StatusOK, status(call), call)
	}
	for _, call := range []string{list, "GET /metrics", "POST /agentruntime.v1.RuntimeService/GetServer"} {
		assert.Equal(t, http.StatusUnauthorized, status(call), call)
		assert.Equal(t, http.StatusOK, status(call, "Authorization", bearer, "Origin", url), call)
		assert.Equal(t, http.StatusForbidden, status(call, "Authorization", bearer, "Origin", "https://other.example"), call)
		assert.Equal(t, http.StatusForbidden, status(call, "Authorization", bearer, "Host", "other.example"), call)
	}
	assert.Equal(t, http.StatusUnauthorized, status("POST /grpc.reflection.v1.ServerReflection/ServerReflectionInfo"))
}

func TestTLSIsNeededBeyondLoopbackAndAPrivateAuthorityCanBeTrusted(t *testing.T) {
	u := newUser(t)
	for _, address := range []string{"0.0.0.0:0", ":0"} {
		assert.Contains(t, u.fails(exitFailed, "serve", "--listen", address), "--insecure")
	}
	u.env = append(u.env, home.TokenVariable+"="+testToken)
	files := certtest.Write(t)
	assert.Contains(t, u.fails(exitFailed, "serve", "--listen", "127.0.0.1:0", "--tls-cert", files.CA, "--tls-key", files.Key), "not a certificate and its key")

	_, url := u.listening("--tls-cert", files.Cert, "--tls-key", files.Key)
	assert.Contains(t, u.fails(exitFailed, "list", "--addr", url), "--ca")
	assert.Contains(t, u.fails(exitFailed, "list", "--addr", strings.Replace(url, "https", "http", 1)), "no server took the command")
	u.ok("exec", "--agent", "demo", "hello", "--addr", url, "--ca", files.CA)
}

func TestARemoteWatchOutlivesItsServer(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, home.TokenVariable+"="+testToken)
	server, url := u.listening()
	u.ok("new", "s", "--agent", "demo")
	client := u.start("prompt", "s", "@wait", "--json", "--addr", url+","+url).until("Working")
	require.NoError(t, server.Process.Kill())
	server.exits(-1)
	u.listening("--listen", strings.TrimPrefix(url, "http://"))

	output := client.exits(exitFailed)
	assert.Contains(t, output, `"status":"RUN_STATUS_INTERRUPTED"`)
	assert.Equal(t, 1, strings.Count(output, `"userMessage"`))
}

func TestAServerWithAPortIsNotReplacedByOneWithout(t *testing.T) {
	u := newUser(t)
	u.listening()
	newer := *u
	newer.env = slices.Concat(u.env, []string{asVersion + "=v2"})
	assert.Regexp(t, "version v1, this command is version v2.*--listen", newer.fails(exitFailed, "list"))
}
