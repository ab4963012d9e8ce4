//go:build e2e && linux

package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// CopyCheckout copies the source, as it is now and without what git ignores, into dir.
func CopyCheckout(t testing.TB, dir string) {
	t.Helper()
	root := Checkout(t)
	list, err := exec.Command("git", "-C", root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	require.NoError(t, err, "listing the checkout's files with git")
	for name := range strings.SplitSeq(strings.TrimSuffix(string(list), "\x00"), "\x00") {
		info, err := os.Lstat(filepath.Join(root, name))
		if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
			continue
		}
		require.NoError(t, err)
		data, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		WriteFile(t, filepath.Join(dir, name), string(data))
		require.NoError(t, os.Chmod(filepath.Join(dir, name), info.Mode()))
	}
}

// GoEnv is what the go command needs to build from the user's caches, in a scratch home and with no network.
func GoEnv(t testing.TB) []string {
	t.Helper()
	env, err := goSettings()
	require.NoError(t, err)
	return append(env, "CGO_ENABLED=0", "GOPROXY=off", "GOTOOLCHAIN=local")
}

func goSettings() ([]string, error) {
	names := []string{"GOCACHE", "GOMODCACHE", "GOFLAGS"}
	out, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("reading Go's settings: %w", err)
	}
	for i, value := range strings.Split(string(out), "\n")[:len(names)] {
		names[i] += "=" + value
	}
	return names, nil
}
