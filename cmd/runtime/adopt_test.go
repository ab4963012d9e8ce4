//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdoptTakesAnIDEvenFromAnAgentThatCannotList(t *testing.T) {
	u := newUser(t)
	u.write(filepath.Join(string(u.home), "demo", "begun-elsewhere.jsonl"), `{"Role":"user","Text":"Remember MARKER-old"}{"Role":"agent","Text":"Noted."}`)
	require.Contains(t, u.fails(exitFailed, "adopt", "--agent", "demo"), "demo cannot list its conversations")
	require.Contains(t, u.fails(exitFailed, "adopt", "--agent", "demo", "unknown"), `has no conversation "unknown"`)

	u.ok("adopt", "--agent", "demo", "begun-elsewhere", "--model", "large")

	require.Regexp(t, `demo-ewhere .* large .* Remember MARKER-old\n`, u.ok("list"))
	require.Contains(t, u.ok("prompt", "demo-ewhere", "And?"), "MARKER-old")
	require.Contains(t, u.fails(exitFailed, "adopt", "--agent", "demo", "begun-elsewhere", "--name", "again"), "runtime chat demo-ewhere")
}
