//go:build e2e && linux

package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Checkout returns the folder that holds go.mod.
func Checkout(t testing.TB) string {
	t.Helper()
	root, err := checkout()
	require.NoError(t, err)
	return root
}

// Binary returns the path of the runtime, which the first call brings up to date.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return path
}

var checkout = sync.OnceValues(func() (string, error) {
	if root := os.Getenv(isolatedVariable); root != "" {
		return root, nil
	}
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
})

var binary = sync.OnceValues(func() (string, error) {
	root, err := checkout()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "runtime")
	if os.Getenv(isolatedVariable) != "" {
		return path, nil // It was built outside the namespace.
	}
	// A stamp of the checkout's state could have one package relink the binary while another runs it.
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/runtime")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the runtime: %w\n%s", err, out)
	}
	return path, nil
})
