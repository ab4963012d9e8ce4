//go:build e2e && linux

package web

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// webVerb runs "runtime web" until the test ends, and returns its address.
func webVerb(t *testing.T, r *rig.Rig) string {
	t.Helper()
	verb := r.Command(rig.Deadline(t), "web")
	stdout, err := verb.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, verb.Start())
	t.Cleanup(func() {
		assert.NoError(t, verb.Process.Signal(os.Interrupt))
		assert.NoError(t, verb.Wait())
		r.Run(t, "shutdown")
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(address)
}

// The agents take turns on one server and one page, since the fake model has one script.
func realAgentsRequestsShowWhatTheyWouldDo(t *testing.T, b *browser) {
	const command = "touch built.txt && echo built $((6*7))"
	r := rig.New(t)
	r.Serve(t)
	p := b.open(t, webVerb(t, r))
	for _, a := range []rig.Agent{rig.Claude, rig.Codex} {
		file := filepath.Join(r.Work, a.String()+".txt")
		rig.WriteFile(t, file, strings.Replace(numberedLines(500), "line 400;", "hello wrold", 1))
		r.Run(t, append([]string{"new", a.String(), "--cwd", r.Work}, a.Flags(a.AskingMode)...)...)
		r.Model.Script(fakemodel.Read(file), fakemodel.Edit(file, "hello wrold", "hello world"), fakemodel.Run(command), fakemodel.Say("It is **mended**."))
		p.click("#sessions a", a.String())
		p.sees("#name", a.String())
		p.enter("Mend the typo.")

		// Some agents ask before they read, too.
		for p.until(`shown(".card").length`); len(p.texts(".card .diffs")) == 0; p.until(`shown(".card").length`) {
			p.click(".card button.primary", "Allow")
			p.seesNo(".card:not(:has(.diffs))", "")
		}
		p.shows(".card .path", filepath.Base(file))
		p.shows(".card del", "hello wrold")
		p.shows(".card ins", "hello world")
		p.seesWhole(".card ins", "")
		p.photograph(a.String() + "-edit")
		p.click(".card button.primary", "Allow")

		p.shows(".card .command", command)
		p.photograph(a.String() + "-command")
		p.click(".card button.primary", "Allow")
		p.sees(".tool .preview", "built 42")
		p.shows(".agent strong", "mended")
		edited, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Contains(t, string(edited), "\nhello world\n")
	}
}

func questionsAndBackgroundWorkOfARealProcess(t *testing.T, b *browser) {
	script, err := filepath.Abs("../editor/testdata/worker.mjs")
	require.NoError(t, err)
	r := rig.New(t)
	login := filepath.Join(r.Root, "login")
	rig.WriteFile(t, login, "")
	r.Configure(t, fmt.Sprintf("[agents.worker]\ncommand = ['node', %q, %q]", script, login))
	r.Serve(t)
	p := b.open(t, webVerb(t, r))
	p.click("#new", "")
	p.fill("[name=cwd]", r.Work)
	p.fill("[name=agent]", "worker")
	p.press("Enter")
	p.sees("#state", "ready")

	p.enter("later")
	p.sees(".moment", "completed")
	pid, err := strconv.Atoi(p.texts(".agent .text")[0])
	require.NoError(t, err)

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
	p.sees(".notice", "store: SQLite")
	p.seesNo(".question", "")
	p.click("#message", "")
	p.enter("question")
	p.click(".question button", "Decline")
	p.sees(".agent", "Got decline")
	p.sees("#state", "ready")

	require.NoError(t, syscall.Kill(pid, syscall.SIGUSR2))
	p.sees(".agent", "Back at work.")
	p.shows(".card .command", "make clean")
	p.click(".card button", "Always allow")
	p.sees(".agent", "Chosen: all")
	p.sees("#state", "background work")
	p.click("#stop", "")
	p.sees("#state", "parked")
}

func verbOutlivesAKilledServer(t *testing.T, b *browser) {
	r := rig.New(t)
	r.Serve(t)
	r.Run(t, "new", "fix-ci", "--agent", "demo", "--cwd", r.Work, "--model", "large")

	p := b.open(t, webVerb(t, r))
	p.click("#sessions a", "fix-ci")
	p.sees("#state", "ready")
	p.enter("@wait MARKER-apple")
	p.sees(".agent", "Working until I am stopped.")
	r.Crash(t)
	p.sees(".notice", "Run interrupted")
	p.enter("What do you remember?")

	p.sees(".agent", "MARKER-apple")
	p.sees(".agent", "model=large")
	p.shows(".user .text", "@wait MARKER-apple", "What do you remember?")
	p.seesNo("#offline", "Reconnecting")
}
