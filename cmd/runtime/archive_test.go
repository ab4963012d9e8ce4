//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASessionMovesToAnotherHomeByExport(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "MY_API_KEY=hush-hush-hush")
	u.ok("new", "s", "--agent", "demo", "--mode", "plan")
	u.ok("prompt", "s", "MARKER-plum "+strings.Repeat("é", 60_000))
	export := u.ok("export", "s")
	assert.NotRegexp(t, "hush-hush|"+demoAgentVerb, export)
	file := u.write(filepath.Join(u.cwd, "s.jsonl"), export)
	assert.Contains(t, u.fails(exitFailed, "import", file), "--name")
	u.fails(exitNoSession, "export", "nobody")

	other := "--home=" + filepath.Join(t.TempDir(), "h")
	defer u.ok("shutdown", other)
	assert.Contains(t, u.fails(exitFailed, "import", other, "missing.jsonl"), "missing.jsonl")
	assert.Contains(t, u.fails(exitFailed, "import", other, "."), "is a directory")
	assert.Contains(t, u.fails(exitFailed, "import", other, "/dev/zero"), "not an export")
	assert.Contains(t, u.feed(strings.NewReader(export[:len(export)/2]), "import", other, "-").stderr, "cut short")
	newer := strings.Replace(export, `"version":2`, `"version":3`, 1) + strings.Repeat("\n", 4<<20)
	assert.Contains(t, u.feed(strings.NewReader(newer), "import", other, "-").stderr, "upgrade")
	assert.Empty(t, u.ok("list", other))

	require.NoError(t, os.RemoveAll(u.cwd))
	u.cwd = t.TempDir()
	assert.Contains(t, u.feed(strings.NewReader(export), "import", other, "-").stderr, "--cwd")
	require.Zero(t, u.feed(strings.NewReader(export), "import", other, "-", "--cwd", ".").status)
	assert.Equal(t, u.ok("history", "s"), u.ok("history", other, "s"))
	assert.Contains(t, u.ok("prompt", other, "s", "go on"), "mode=plan effort=low, and remember MARKER-plum.")
}

func TestAnImportIsNotSaidToHaveFailedToResume(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "hello")
	require.Zero(t, u.feed(strings.NewReader(u.ok("export", "s")), "import", "-", "--name", "copy").status)

	assert.Contains(t, u.feed(nil, "prompt", "copy", "go on").stderr, "another native session of demo: import")
	assert.Contains(t, u.ok("history", "copy"), "carried over to demo: import")
}

func TestAServerKilledDuringAnImportKeepsNothingOfIt(t *testing.T) {
	u := withSession(t)
	u.feed(strings.NewReader(strings.Repeat("x", 2<<20)), "prompt", "s", "-")
	export := u.ok("export", "s")
	client := u.command("import", "-", "--name", "copy")
	stdin, err := client.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, client.Start())
	_, err = stdin.Write([]byte(export[:len(export)-100]))
	require.NoError(t, err)

	u.crash()
	require.NoError(t, stdin.Close())

	require.Error(t, client.Wait())
	u.fails(exitNoSession, "show", "copy")
}

func TestAnExportThatIsCutOffSaysSo(t *testing.T) {
	u := withSession(t)
	u.feed(strings.NewReader(strings.Repeat("x", 4<<20)), "prompt", "s", "-")
	assert.NotContains(t, u.fails(exitNoSession, "export", "nobody"), "incomplete")
	client, stderr := u.command("export", "s"), new(strings.Builder)
	client.Stderr = stderr
	stdout, err := client.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, client.Start())
	_, err = stdout.Read(make([]byte, 1))
	require.NoError(t, err)

	u.crash()
	_, err = io.Copy(io.Discard, stdout)

	require.NoError(t, err)
	require.Error(t, client.Wait())
	assert.Equal(t, exitFailed, client.ProcessState.ExitCode())
	assert.Contains(t, stderr.String(), "the export is incomplete")
}

func TestABackupIsPrivateReplacesNothingAndRestores(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "MARKER-plum")
	working := u.working()
	restored := t.TempDir()
	file := filepath.Join(restored, "store.db")

	u.ok("backup", file)

	u.ok("delete", "s")
	working.exits(exitInterrupted)
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.Contains(t, u.fails(exitFailed, "backup", file), "exists")
	assert.Contains(t, u.fails(exitFailed, "backup", "nowhere/x.db"), "nowhere")
	left, _ := os.ReadDir(restored)
	assert.Len(t, left, 1)
	defer u.ok("shutdown", "--home", restored)
	assert.Contains(t, u.ok("prompt", "--home", restored, "s", "go on"), "remember MARKER-plum.")
}
