//go:build e2e && linux

package web

import (
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// visitWorker opens the page on a session of an agent that asks questions, and works outside its turns.
func visitWorker(t *testing.T, b *browser) *page {
	t.Helper()
	script, err := filepath.Abs("../editor/testdata/worker.mjs")
	require.NoError(t, err)
	r := rig.New(t)
	login := filepath.Join(r.Root, "login")
	rig.WriteFile(t, login, "")
	r.Configure(t, fmt.Sprintf("[agents.worker]\ncommand = ['node', %q, %q]", script, login))
	r.Serve(t)
	r.Run(t, "new", "fix-ci", "--agent", "worker", "--cwd", r.Work)
	p := b.open(t, webVerb(t, r))
	p.click("#sessions a", "fix-ci")
	p.sees("#state", "ready")
	return p
}

func questionIsAnsweredOrDeclined(t *testing.T, b *browser) {
	p := visitWorker(t, b)
	p.enter("question")
	p.sees("#state", "needs an answer")
	p.click(".question label", "<b>tls</b>")
	p.click(".question button", "Answer")
	p.sees(".question .error", "store")
	p.photograph("question")
	p.click(".question label", "SQLite")
	p.click(".question input[aria-label=copies]", "")
	p.enter("3")
	p.sees(".agent", "Got accept 3 <b>tls</b> lite")
	p.sees(".notice", "store: lite")
	p.seesNo(".question", "")

	p.click("#message", "")
	p.enter("question")
	p.click(".question button", "Decline")
	p.sees(".agent", "Got decline")
}

func backgroundWorkIsShownAndStopped(t *testing.T, b *browser) {
	p := visitWorker(t, b)
	p.enter("later")
	p.sees(".moment", "completed")
	pid, err := strconv.Atoi(p.texts(".agent .text")[0])
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGUSR2))

	p.sees(".agent", "Back at work.")
	p.sees(".request", "command: make clean")
	p.click(".request button", "Always allow")
	p.sees(".agent", "Chosen: all")
	p.sees("#state", "background work")
	p.click("#stop", "")
	p.sees("#state", "parked")
}
